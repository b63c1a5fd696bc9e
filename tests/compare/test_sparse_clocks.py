"""Runs in which the clocks were read in only some steps. All is synthetic."""

from dataclasses import replace

import pytest

from tb_itt_plugin.analysis.advice.profile import RULES, StepProfile
from tb_itt_plugin.analysis.compare import compare
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps.calls import mean_readings
from tb_itt_plugin.runs.steps.clocks import clock_totals
from tests.compare.loops import IO, RUNNING, loop

STEPS, BUSY_S = 200, 0.0295


def sparse(plant, **options):
    def with_clocks(step, epoch):
        own = plant(step)
        clocks = {"user_s": BUSY_S, "kernel_s": 0, "core_wait_s": 0} | own.get("readings", {})
        return own | {"readings": clocks if step < 3 or step % 10 == 0 else {}}

    return loop(with_clocks, steps=STEPS, every=1000, with_stacks=False, **options)


def test_a_long_first_step_does_not_stand_for_those_that_were_not_read(run_of):
    selection = Selection(run_of(sparse(lambda step: {"wait": [("", 5000 * (step == 0), IO)]})))
    assert clock_totals(selection)["cpu_s"] == pytest.approx(STEPS * BUSY_S, rel=0.03)
    assert clock_totals(replace(selection, phase="train", step=5)) == {}


def test_long_steps_that_were_not_read_are_not_taken_for_blocked(run_of):
    run = run_of(sparse(lambda step: {"code": [("update", 300 * (step % 10 == 5), RUNNING)]}))
    profile = StepProfile(Selection(run, phase="train"))
    assert profile.cpu_s == pytest.approx(profile.step_s, rel=0.05)
    assert mean_readings(profile.selection)["user_s"] == pytest.approx(profile.step_s, rel=0.05)
    assert RULES["blocked"](profile) is None


def test_a_step_that_waited_for_a_core_is_told_though_others_were_not_read(run_of):
    waiting = {"ops": {"aten::op0": 200}, "readings": {"core_wait_s": 0.2}}
    selection = Selection(run_of(sparse(lambda step: waiting if step == 100 else {})), phase="train")
    cause = compare(selection, replace(selection, step=100)).causes[0]
    assert (cause.kind, cause.delta_s) == ("machine", pytest.approx(0.2, rel=0.05))
