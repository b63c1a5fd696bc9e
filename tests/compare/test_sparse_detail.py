"""Runs in which few steps have op detail. All is synthetic."""

import pytest

from tests.compare.loops import IO, RUNNING, SLEEP, always, loop, named

SPARSE = {"every": 30, "steps": 100}


def test_the_verdict_rests_on_the_steps_without_detail(on_machines):
    result = on_machines(
        loop(**SPARSE), loop(lambda step, epoch: {"speed": 1.3 if step % 30 else 1}, **SPARSE)
    )

    assert (result.verdict, result.phases[0].after_steps) == ("slower", 99)
    assert result.delta_pct == pytest.approx(29, abs=2) and result.is_slower_by(10)


def test_more_steps_with_detail_are_no_change_though_the_long_waits_fall_on_those(on_machines):
    def starting_workers(step, epoch):
        return {"wait": [("", 300, IO)]} if step % 20 == 0 else {}

    result = on_machines(*(loop(starting_workers, every=every, steps=20, epochs=5) for every in (20, 4)))
    assert (result.verdict, result.delta_pct) == ("unchanged", pytest.approx(0, abs=1))


@pytest.mark.parametrize(("period", "time_ms"), [(10, 100), (15, 200)])
def test_a_sleep_that_no_step_with_detail_has_is_named(on_machines, period, time_ms):
    def plant(step, epoch):
        return {"code": [("report", time_ms, SLEEP)]} if step % period == 5 else {}

    result = on_machines(loop(**SPARSE), loop(plant, seed=1, **SPARSE))
    assert named(result) == [("python", "report", "train.py:10")]
    assert result.causes[0].delta_s == pytest.approx(time_ms / period / 1e3, rel=0.1)


def test_a_function_with_new_ops_is_found_in_the_samples_of_all_steps(on_machines):
    plant = always(ops={"aten::norm": 8}, calls={"aten::norm": "log_norms"}, code=[("log_norms", 4, RUNNING)])
    result = on_machines(loop(**SPARSE), loop(plant, seed=1, **SPARSE))
    assert named(result) == [("python", "log_norms", "train.py:10")]


def test_a_late_change_keeps_its_size_where_the_first_epoch_has_most_of_the_detail(on_machines):
    def run(time_ms):
        def plant(step, epoch):
            return {"has_ops": step < 12, "ops": {"aten::new": time_ms} if epoch >= 2 and time_ms else {}}

        return loop(plant, every=20, steps=40, epochs=4, with_stacks=False)

    result = on_machines(run(0), run(20))
    assert named(result) == [("op", "aten::new", None)] and " from epoch 2: " in result.sentence
    # Half of the steps have it, and those with detail show it half as long again.
    assert result.causes[0].delta_s == pytest.approx(0.015, rel=0.05)
