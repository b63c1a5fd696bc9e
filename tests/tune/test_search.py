"""The search and its statistics, on synthetic trials."""

import math
import random

import numpy as np
import pytest

from tb_itt_plugin.tune.bench import OutOfTimeError, Trial
from tb_itt_plugin.tune.changes import BASELINE, Candidate, Change, Program
from tb_itt_plugin.tune.outcome import outcome_of
from tb_itt_plugin.tune.search import Search
from tb_itt_plugin.tune.statistics import Noise, interval, paired_interval
from tb_itt_plugin.tune.timing import iteration_s, steps_for_a_trial
from tests.tune.simulation import BAD, GOOD, Machine, won_back

PROGRAM = Program.of(["python", "train.py"])
TRIAL_S = 5


def candidate(knob, value=1, promise=0.1, after=None, **fields):
    return Candidate((Change(knob, f"{knob}={value}", {knob: str(value)}, **fields),), promise, after)


class FakeBench:
    def __init__(self, time_s, noise=0.01, budget_s=300, seed=0, **fields):
        self.time_s, self.noise, self.left_s, self.fields = time_s, noise, budget_s, fields
        self.random, self.log = random.Random(seed), []

    def run(self, setup, rival, stage, kept_s=0):
        self.left_s -= TRIAL_S
        if self.left_s < 0:
            raise OutOfTimeError
        self.log.append((stage, setup.text))
        time_s, times_s = self.time_s(setup.variables, stage), (TRIAL_S, TRIAL_S * len(self.log))
        if time_s is None:
            return Trial(setup, None, *times_s, "failed with status 1")
        fields = {name: value(setup) for name, value in self.fields.items()}
        return Trial(setup, time_s * math.exp(self.random.gauss(0, self.noise)), *times_s, **fields)


def tuned(bench, *candidates, propose=None):
    search = Search(bench, propose or (lambda base: candidates))
    search.run()
    return outcome_of(search, PROGRAM)


def notices(outcome):
    return {notice.code: notice.text for notice in outcome.notices}


def test_gains_combine_and_a_loser_is_tried_again_beside_a_winner():
    def time_s(own, stage):
        # Fewer threads help only once there are workers.
        cores = {(False, False): 1, (True, False): 1.3, (False, True): 0.7, (True, True): 0.5}
        return cores["T" in own, "W" in own] * (0.8 if "M" in own else 1)

    outcome = tuned(
        FakeBench(time_s),
        candidate("T", promise=0.9, shares_cores=True),
        candidate("W", promise=0.5, shares_cores=True),
        candidate("M"),
        candidate("IDLE"),
    )
    assert outcome.best.command == "M=1 T=1 W=1 python train.py"
    assert outcome.best.interval[0] < 2.5 < outcome.best.interval[1]
    assert outcome.baseline_step_s == pytest.approx(1, rel=0.03)
    assert outcome.trials[-1].change == "T=1" and outcome.trials[-1].interval[1] < 1


def test_a_cost_that_another_hid_is_tried_again_once_that_has_gone():
    def time_s(own, stage):
        return max(1 if "W" in own else 20, 1 if "A" in own else 10)

    bench = FakeBench(time_s, budget_s=12 * TRIAL_S)
    idle = [candidate(f"K{number}") for number in range(8)]
    outcome = tuned(bench, candidate("A", promise=0.6), candidate("W", promise=0.4), *idle)
    assert bench.log[1] == ("trying", "A=1") and outcome.best.change == "A=1 + W=1"


def test_the_candidates_come_from_the_best_set_up_so_far():
    def propose(base):
        return [candidate("W" if base.of("M") else "M")]

    bench = FakeBench(lambda own, stage: 0.5 ** len(own))
    assert tuned(bench, propose=propose).best.change == "M=1 + W=1"


@pytest.mark.parametrize("name", BAD)
def test_most_of_the_best_saving_is_won_back_on_a_noisy_machine(name):
    shares = [won_back(BAD[name], Machine(BAD[name], seed).tuned()) for seed in range(20)]
    assert sum(share >= 0.9 for share in shares) >= 16
    assert won_back(BAD[name], Machine(BAD[name], 0, is_noisy=False).tuned()) >= 0.9


def test_a_noisy_machine_gives_no_claim_for_a_good_program():
    assert {Machine(GOOD, seed).tuned() for seed in range(40)} == {BASELINE}


def test_a_remedy_is_dropped_once_its_cause_has_gone():
    def time_s(own, stage):
        return 0.2 if "T" in own else 0.5 if "PASSIVE" in own else 1

    outcome = tuned(
        FakeBench(time_s, noise=0.002),
        candidate("PASSIVE", promise=0.9, shares_cores=True),
        candidate("T", shares_cores=True),
    )
    assert outcome.best.change == "T=1"


def test_changes_that_help_only_together_are_found_without_their_idle_company():
    bench = FakeBench(lambda own, stage: 0.8 if "A" in own and "B" in own else 1, noise=0.002)
    assert tuned(bench, *map(candidate, ("A", "IDLE", "B"))).best.change == "A=1 + B=1"


def test_a_gain_that_one_unlucky_trial_hid_gets_another_look():
    bench = FakeBench(lambda own, stage: 0.85 if own and len(bench.log) > 2 else 1, noise=0.002)
    assert tuned(bench, candidate("BIND")).best.change == "BIND=1"


def test_a_small_gain_is_found_by_repeating():
    outcome = tuned(FakeBench(lambda own, stage: 0.94 if own else 1), candidate("M"))
    assert outcome.best.speedup == pytest.approx(1.064, abs=0.02)


def test_the_figure_is_of_fresh_trials_alone():
    bench = FakeBench(lambda own, stage: 1 if not own else 0.5 if stage == "trying" else 0.8)
    assert tuned(bench, candidate("M")).best.speedup == pytest.approx(1.25, rel=0.03)
    assert [text for stage, text in bench.log if stage == "confirming"][:4] == [
        "M=1",
        "baseline",
        "baseline",
        "M=1",
    ]


def test_luck_in_the_search_is_not_claimed():
    outcome = tuned(FakeBench(lambda own, stage: 0.5 if own and stage == "trying" else 1), candidate("M"))
    assert outcome.best is None
    assert "did not confirm" in notices(outcome)["unconfirmed"]


@pytest.mark.parametrize("noise", [0.03, 0.15])
def test_noise_alone_is_seldom_a_gain(noise):
    idle = [candidate(f"K{number}") for number in range(6)]
    claims = sum(bool(tuned(FakeBench(lambda *_: 1, noise, seed=seed), *idle).best) for seed in range(200))
    assert claims <= 6


def test_an_interval_holds_the_truth_19_times_in_20():
    draw, held = random.Random(0), 0
    for _ in range(2000):
        before, after = ([time_s * draw.lognormvariate(0, 0.1) for _ in range(3)] for time_s in (2, 1))
        low, high = interval(before, after, Noise().with_groups([before, after]))
        held += low < 2 < high
    assert 1870 < held < 1930
    assert interval([2], [1], Noise().with_groups([[2], [1]])) is None


def test_a_paired_interval_holds_the_truth_19_times_in_20_however_the_machine_drifts():
    draw, held = random.Random(0), 0
    for _ in range(2000):
        slowness = [draw.choice((1, 2)) for _ in range(5)]
        low, high = paired_interval(
            *([time_s * own * draw.lognormvariate(0, 0.02) for own in slowness] for time_s in (2, 1))
        )
        held += 1.7 < low < 2 < high
    assert 1870 < held < 1930


def test_a_crash_is_reported_and_the_search_goes_on():
    bench = FakeBench(lambda own, stage: None if "BAD" in own else 0.5 if own else 1)
    outcome = tuned(bench, candidate("BAD", promise=1), candidate("M"))
    assert outcome.best.change == "M=1"
    assert notices(outcome)["trial-failed"] == "With BAD=1, the program failed with status 1."
    assert sum("BAD" in text for _, text in bench.log) == 1


def test_a_winner_that_crashes_later_is_not_offered():
    bench = FakeBench(lambda own, stage: 1 if not own else None if len(bench.log) > 6 else 0.5)
    outcome = tuned(bench, candidate("M"))
    assert outcome.best is None and "not work every time" in notices(outcome)["unconfirmed"]


def test_a_set_up_that_crashes_later_gives_way_to_the_next_best():
    def time_s(own, stage):
        if "FLAKY" not in own:
            return 0.5 if own else 1
        return None if sum("FLAKY" in text for _, text in bench.log) > 1 else 0.47

    bench = FakeBench(time_s)
    assert tuned(bench, candidate("M", promise=0.5), candidate("FLAKY")).best.change == "M=1"


def test_a_baseline_that_crashes_once_does_not_end_the_confirming():
    def time_s(own, stage):
        return 0.5 if own else None if bench.log.count(("confirming", "baseline")) == 1 else 1

    bench = FakeBench(time_s)
    outcome = tuned(bench, candidate("M"))
    assert outcome.best.change == "M=1" and "With baseline" in notices(outcome)["trial-failed"]


def test_no_larger_move_follows_one_that_was_slower():
    half = candidate("T", 8)
    bench = FakeBench(lambda own, stage: 2 if own else 1)
    outcome = tuned(bench, half, candidate("T", 4, promise=0, after=half))
    assert {text for _, text in bench.log} == {"baseline", "T=8"} and not outcome.notices


def test_a_short_budget_keeps_time_to_confirm_and_names_what_was_not_tried():
    bench = FakeBench(lambda own, stage: 0.5 if "M" in own else 1, budget_s=8 * TRIAL_S)
    outcome = tuned(bench, candidate("M", promise=1), *(candidate(f"K{number}") for number in range(4)))
    assert outcome.best.change == "M=1" and bench.left_s >= 0
    assert "K2=1; K3=1" in notices(outcome)["untried"]


def test_a_slow_baseline_leaves_time_to_try_something():
    bench = FakeBench(lambda own, stage: 0.5 if own else 1, budget_s=5 * TRIAL_S)
    outcome = tuned(bench, candidate("M"))
    assert ("trying", "M=1") in bench.log and bench.left_s >= 0
    assert "unconfirmed" in notices(outcome)


def test_the_loss_and_other_programs_are_reported():
    bench = FakeBench(
        lambda own, stage: 0.5 if own else 1,
        losses=lambda setup: [2.02 if setup.is_numeric else 2] * 8,
        other_cores=lambda setup: 1.0,
    )
    said = notices(tuned(bench, candidate("BF16", is_numeric=True)))
    assert (
        "1.00% apart on average over 8 steps, and ends 1.00% higher. Two baselines are 0% apart"
        in said["loss-effect"]
    )
    assert "kept 1.0 CPUs busy" in said["busy-machine"]


def test_an_interrupted_search_has_an_outcome():
    def time_s(own, stage):
        if stage == "confirming":
            raise KeyboardInterrupt
        return 0.5 if own else 1

    search = Search(FakeBench(time_s, noise=0), lambda base: [candidate("M")])
    with pytest.raises(KeyboardInterrupt):
        search.run()
    outcome = outcome_of(search, PROGRAM)
    assert outcome.best is None and outcome.trials[0].speedup == pytest.approx(2)
    assert search.times_s(BASELINE) == [1]


def steps(times_s, epoch_steps, first_wait_s=0):
    count = len(times_s)
    return {
        "end_ns": np.cumsum(times_s) * 1e9,
        "epoch": np.arange(count) // epoch_steps * 1.0,
        "compile_s": np.full(count, np.nan),
        "wait_s": np.append(first_wait_s, np.zeros(count - 1)),
    }


@pytest.mark.parametrize("count", [11, 19, 20, 21, 45])
def test_an_epochs_start_counts_once_an_epoch_wherever_a_trial_stops(count):
    times_s = [9, 3, *(6 if number % 10 == 0 else 1 for number in range(2, count))]
    assert iteration_s(steps(times_s, 10)) == pytest.approx(1.5)


def test_the_start_of_workers_counts_in_a_trial_that_sees_one_epoch():
    own = steps([9, *[1] * 9], 100, first_wait_s=5)
    assert iteration_s(own) == pytest.approx(1)
    assert iteration_s(own, restart_every=100) == pytest.approx(1.05)


def test_batches_that_were_read_ahead_are_warm_up():
    assert iteration_s(steps([9, *[0.1] * 7, *[1] * 12], 100), queued=8) == pytest.approx(1)


def test_a_trial_sees_an_epochs_end_if_it_can_afford_to():
    assert steps_for_a_trial(0.1, 4, 50, 300) == 54
    assert steps_for_a_trial(0.1, 4, 5000, 300) == 24
    assert steps_for_a_trial(5, 4, 50, 300) == 8
