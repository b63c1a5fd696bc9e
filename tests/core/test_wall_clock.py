"""Gaps, iterations and the split of the wall clock, on synthetic recordings. Times are nanoseconds."""

import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tb_itt_plugin.analysis.advice import advice
from tb_itt_plugin.analysis.steps.overview import main_statistics
from tb_itt_plugin.analysis.steps.wall_clock import wall_clock
from tb_itt_plugin.model.recording import StepReadings
from tb_itt_plugin.runs.selection import Selection
from tests.core.synthetic import edges_of, frames, recording, streamed, training


def in_ns(parts_s):
    """Without the zeros."""
    found = {part: None if time_s is None else round(time_s * 1e9) for part, time_s in parts_s.items()}
    return {part: time_ns for part, time_ns in found.items() if time_ns != 0}


def step(start_ns, phase="train"):
    """1,000 ns, split as `training` does."""
    return [(name.replace("train", phase), *times) for name, *times in training([0], 1, start_ns)[1:]]


def readings(key, *times_ns, value=1.0):
    return StepReadings(1, key, np.array(times_ns), np.full(len(times_ns), value))


def whole_training():
    """Two epochs of four steps, 200 ns apart. Each ends with its loader, a test step and a checkpoint."""
    tasks = [("torch.compile", 1000, 3000)]
    for epoch, start_ns in enumerate((5000, 15000)):
        tasks.append((f"epoch_{epoch}", start_ns, start_ns + 10000))
        tasks += [task for index in range(4) for task in step(start_ns + 1200 * index)]
        tasks.append(("train_data_wait", start_ns + 4700, start_ns + 4750))
        tasks.append(("test_step", start_ns + 6000, start_ns + 6500))
        tasks.append(("torch.save", start_ns + 7000, start_ns + 9000))
    tasks.append(("tb-itt: noting shapes", 6010, 6110))
    return recording(tasks, end_ns=26000, step_readings=[readings("untimed", 5500)])


def test_without_an_optimizer_the_time_of_updates_is_unknown_and_the_rest_adds_up(folder_of):
    by_hand = [(name.replace("Optimizer.step#SGD.step", "aten::sub_"), *at) for name, *at in training([0], 4)]
    selection = Selection(folder_of(recording(by_hand)).run())

    clock, step = wall_clock(selection), main_statistics(selection)

    expected = {"data_wait": 400, "forward": 1200, "backward": 1600, "optimizer": None, "other": 800}
    assert in_ns(clock.parts_s).items() >= expected.items() and clock.elapsed_s == pytest.approx(4000e-9)
    assert in_ns(step.parts) == {
        "wait": 100,
        "forward": 300,
        "backward": 400,
        "optimizer": None,
        "other": 200,
    }
    assert [notice.code for notice in clock.notices] == ["no-optimizer"]


def test_a_whole_training_adds_up(folder_of):
    run = folder_of(whole_training()).run()

    clock = wall_clock(Selection(run))

    assert clock.elapsed_s == pytest.approx(26000e-9)
    assert in_ns(clock.parts_s) == {
        "startup": 3000,
        "compile": 2000,
        "data_wait": 8 * 100 + 2 * 50,
        "forward": 8 * 300,
        "backward": 8 * 400,
        "optimizer": 8 * 100,
        "other": 8 * 100 + 2 * 500,
        "between_steps": 6 * 200 + 2 * 1350 + 3500,
        "shutdown": 4500,
    }
    assert {
        (own.activity, own.part): round(own.time_s * 1e9) for own in clock.named if own.time_s > 1e-12
    } == {
        ("checkpoint", "between_steps"): 2000,
        ("checkpoint", "shutdown"): 2000,
        ("recorder", "between_steps"): 100,
    }
    phases = [(own.phase, own.steps, round(own.elapsed_s * 1e9)) for own in clock.phases]
    assert phases == [("train", 8, 12000), ("test", 2, 4500)]
    for keys, elapsed_ns in [({"epoch": 1}, 10000), ({"phase": "test"}, 4500), ({"step": 3}, 2400)]:
        assert wall_clock(Selection(run, **keys)).elapsed_s == pytest.approx(elapsed_ns / 1e9)


def test_an_evaluation_a_checkpoint_and_describing_are_no_usual_gap(folder_of):
    run = folder_of(whole_training()).run()

    steps, statistics = frames(run).steps(), main_statistics(Selection(run))

    assert list((steps.gap_s * 1e9).round()) == [200, 200, 200, 1400, 3500, 200, 200, 200, 1400, 0]
    assert list(steps.described) == [True] + [False] * 9
    assert statistics.between_s == pytest.approx(200e-9)
    assert statistics.iteration_s == statistics.iteration_p99_s == pytest.approx(1200e-9)


@pytest.mark.parametrize(("saved", "between_ns"), [([3], 100), (range(8), 900)])
def test_a_checkpoint_is_usual_only_if_it_follows_nearly_every_step(folder_of, saved, between_ns):
    tasks, at_ns = [], 0
    for index in range(8):
        tasks += step(at_ns) + [("torch.save", at_ns + 1050, at_ns + 1850)] * (index in saved)
        at_ns += 1900 if index in saved else 1100

    statistics = main_statistics(Selection(folder_of(recording(tasks)).run()))

    assert statistics.between_s == pytest.approx(between_ns / 1e9)


def test_the_time_between_nested_steps_is_the_outer_ones(folder_of):
    tasks = [
        ("train_step", 0, 1000),
        ("test_step", 100, 200),
        ("test_step", 300, 400),
        ("train_step", 1500, 2000),
    ]
    run = folder_of(recording(tasks)).run()

    steps = frames(run).steps()

    assert (steps[["total_s", "gap_s"]] * 1e9).round().to_numpy().tolist() == [
        [800, 500],
        [100, 0],
        [100, 0],
        [500, 0],
    ]
    assert wall_clock(Selection(run)).elapsed_s == pytest.approx(2000e-9)


def test_a_request_that_compiled_shows_it(folder_of):
    tasks = [("inference_step", 0, 10), ("inference_step", 20, 260), ("torch.compile", 25, 255)]

    steps = frames(folder_of(recording(tasks)).run()).steps()

    assert (steps[["total_s", "compile_s"]] * 1e9).round().to_numpy().tolist() == [[10, 0], [10, 230]]


def test_steps_without_ops_are_split_like_those_with(folder_of):
    tasks = [*step(0), *step(1000)[:2], *step(2000)[:2]]

    clock = wall_clock(Selection(folder_of(recording(tasks)).run()))

    assert clock.estimated
    assert in_ns(clock.parts_s) == {
        "data_wait": 300,
        "forward": 900,
        "backward": 1200,
        "optimizer": 300,
        "other": 300,
    }


def test_requests_side_by_side_are_not_added_up(folder_of):
    first = [("inference_step", 100, 500), ("inference_step", 800, 900)]
    run = folder_of(recording(first, [("inference_step", 200, 600)], end_ns=1000)).run()

    clock = wall_clock(Selection(run))

    known = {part: time_ns for part, time_ns in in_ns(clock.parts_s).items() if time_ns}
    assert known == {"startup": 100, "other": 600, "between_steps": 200, "shutdown": 100}
    assert [notice.code for notice in clock.notices] == ["parallel-steps"]
    assert list((frames(run).steps().gap_s * 1e9).round()) == [300, 0, 0]


def test_ranks_have_their_own_gaps_and_clocks(folder_of):
    ranks = [
        recording([*step(0), *step(1000 + 500 * rank)], rank=rank, start_unix_ns=10**9) for rank in (0, 1)
    ]
    run = folder_of(*ranks).run()

    assert list((frames(run).steps().sort_values(["rank", "step"]).gap_s * 1e9).round()) == [0, 0, 500, 0]
    assert wall_clock(Selection(run)).elapsed_s == pytest.approx(2000e-9)
    assert wall_clock(Selection(run, rank=1)).elapsed_s == pytest.approx(2500e-9)


def test_the_time_until_a_training_is_resumed_is_no_gap(folder_of):
    starts = [recording(training([epoch]), start_unix_ns=10**9 * (epoch + 1)) for epoch in (0, 1)]
    run = folder_of(*starts, launches=["first", "second"]).run()

    clock = wall_clock(Selection(run))

    assert not frames(run).steps().gap_s.any()
    assert clock.elapsed_s == pytest.approx(6000e-9)
    assert [notice.code for notice in clock.notices] == ["time-not-recorded"]


def test_without_steps_nothing_is_called_start_up(folder_of):
    clock = wall_clock(Selection(folder_of(recording([("aten::mm", 10, 20)], end_ns=50)).run()))

    assert {part for part, time_s in clock.parts_s.items() if time_s is not None} == {"compile", "other"}
    assert clock.parts_s["other"] == clock.elapsed_s == pytest.approx(50e-9)


def test_a_growing_run_has_no_shutdown_yet(folder_of):
    clock = wall_clock(Selection(folder_of(streamed(edges_of(step(100)), end_ns=1500, growing=True)).run()))

    assert (clock.parts_s["shutdown"], in_ns(clock.parts_s)["between_steps"]) == (None, 400)


_NAMES = [
    "epoch_0",
    "train_step",
    "test_step",
    "train_data_wait",
    "net",
    "aten::mm",
    "torch.compile",
    "torch.save",
]


def test_any_nesting_adds_up_even_if_it_is_cut_off(folder_of):
    @seed(0)
    @settings(max_examples=12, deadline=None, database=None)
    @given(st.randoms(use_true_random=True))
    def check(chance):
        edges, depth, time_ns = [], 0, 0
        for _ in range(60):
            time_ns += chance.choice([0, 1, 30, 500])
            name = chance.choice(_NAMES) if chance.random() > depth / (depth + 1.5) else None
            edges.append((time_ns, name))
            depth += 1 if name else -1

        clock = wall_clock(Selection(folder_of(streamed(edges, end_ns=time_ns + 9)).run()))

        assert clock.elapsed_s == pytest.approx((time_ns + 9) / 1e9, rel=1e-6)

    check()


@pytest.mark.parametrize(
    ("phase", "gaps_ns", "saving_pct"),
    [
        ("train", [3000] * 9, 75),
        ("train", [10] * 4 + [90000] + [10] * 4, None),
        ("inference", [3000] * 9, None),
    ],
)
def test_advice_is_given_for_habitual_gaps_in_training(folder_of, phase, gaps_ns, saving_pct):
    starts_ns = np.cumsum([0, *(1000 + gap_ns for gap_ns in gaps_ns)])
    run = folder_of(recording([task for start_ns in starts_ns for task in step(start_ns, phase)])).run()

    savings = {finding.code: round(finding.saving_pct) for finding in advice(Selection(run))}

    assert savings.get("between-steps") == saving_pct
