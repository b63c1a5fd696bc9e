"""Which steps every="auto" picks, on synthetic times."""

import pytest

from tb_itt._core.schedule import Schedule

MS = 10**6


def picked(epochs, steps, plain_ns=lambda number: 10 * MS, excess=0.2, light=True):
    """The numbers of the steps with ops, and the share of time that those added."""
    schedule, chosen, number, added_ns, all_ns = Schedule("auto", 2**40), [], 0, 0, 0
    for _ in range(epochs):
        schedule.start_epoch(None)
        end = number + steps
        while number < end:
            has_ops, time_ns = schedule.is_due("train"), plain_ns(number)
            schedule.start_step("train", has_ops, has_ops)
            schedule.pacing.took("train", round(time_ns * (1 + excess * has_ops)), has_ops)
            chosen += [number] * has_ops
            number, added_ns, all_ns = number + 1, added_ns + time_ns * excess * has_ops, all_ns + time_ns
            if light and not has_ops and (allowed := schedule.light_steps("train", time_ns)):
                times_ns = [plain_ns(own) for own in range(number, min(number + allowed.steps, end))]
                if times_ns:
                    schedule.count_steps("train", len(times_ns))
                    schedule.pacing.took_plain("train", len(times_ns), sum(times_ns), 0)
                    number, all_ns = number + len(times_ns), all_ns + sum(times_ns)
    return chosen, added_ns / all_ns


@pytest.mark.parametrize("excess", [0.06, 0.2, 1.5])
def test_ops_take_their_share_whatever_they_cost(excess):
    assert 0.0015 < picked(2, 50_000, excess=excess)[1] < 0.003


def test_light_steps_pass_over_no_step_that_is_due():
    assert picked(3, 2000)[0] == picked(3, 2000, light=False)[0]


def test_every_epoch_has_a_step_with_ops_and_the_others_pay_for_it():
    chosen, share = picked(200, 150)
    assert {number // 150 for number in chosen} == set(range(200))
    assert share < 0.003


def test_epochs_that_are_too_short_do_not_break_the_budget():
    chosen, share = picked(100_000, 1)
    assert share < 0.003
    assert chosen[-1] > 99_000


@pytest.mark.parametrize("period", [2, 4, 5, 8, 10])
def test_no_rhythm_of_the_program_is_missed(period):
    later = [number for number in picked(1, 50_000)[0] if number > 100]
    assert {number % period for number in later} == set(range(period))


def test_ranks_whose_ops_cost_more_pick_among_the_same_steps():
    cheap, dear = (
        {own for own in picked(1, 20_000, excess=excess)[0] if own > 1000} for excess in (0.1, 0.4)
    )
    assert dear and dear < cheap


def test_steps_after_slow_ones_are_paid_for_by_the_others():
    def plain_ns(number):
        return 20 * MS if number % 50 < 3 else 10 * MS

    noisy, calm = (picked(1, 3000, own, excess=0.5, light=False)[0] for own in (plain_ns, lambda _: 10 * MS))
    by_lot = {number for number in calm if number > 40}
    assert len(by_lot - set(noisy)) >= len(set(noisy) - set(calm)) / 2 > 0


def test_a_lasting_slowdown_earns_ops_though_spikes_came_before():
    def plain_ns(number):
        return 20 * MS if number >= 5003 or number % 10 == 7 else 10 * MS

    chosen, share = picked(1, 10_000, plain_ns, light=False)
    assert len([number for number in chosen if 5003 < number < 5012]) >= 3
    assert share < 0.004
