"""Says what the whole amounts to, and what would settle it if that is not clear."""

import math
from statistics import median

from tb_itt_plugin.analysis.compare.clock import UNMEASURED, Clock
from tb_itt_plugin.analysis.compare.result import Comparison
from tb_itt_plugin.model.notices import Notice

# Shares of an iteration.
LEAST_CHANGE = 0.02
_UNCHANGED = 0.10
_WITH_SIDE_EFFECTS = 2  # Times the causes.


def conclude(result: Comparison, clock: Clock, pace: float, steps_are_alike: bool) -> None:
    """`pace` is how long the ops that did not change took in the second selection, where the first's is 1."""
    step_s, machine = clock.step_s, clock.main.machine
    code_s = sum(cause.delta_s for cause in result.causes if cause.kind == "code")
    programs_s = clock.programs_s
    is_certain = steps_are_alike and clock.is_sure
    # A cause that stands out is the program's, even where the machine could have excused as much.
    of_causes_s = _bounded(code_s, clock, pace)
    if not is_certain and machine.is_measured:
        # A cause has side effects, such as cold caches, which are too thinly spread to be found.
        programs_s = median((0, programs_s, _WITH_SIDE_EFFECTS * of_causes_s))
    elif not is_certain or programs_s * code_s < 0:
        programs_s = 0
    programs_s = max(programs_s, of_causes_s, key=abs)
    low_s, high_s = sorted((programs_s, result.delta_s or 0))
    result.interval_s = low_s - clock.margin_s, high_s + clock.margin_s
    result.programs_s = programs_s
    if abs(programs_s) >= LEAST_CHANGE * step_s > 0:
        result.verdict = "slower" if programs_s > 0 else "faster"
        return

    held_s, delta_s = max(map(abs, machine.held_s)), clock.after_s - clock.before_s
    machine_s = machine.fitting_s(delta_s)
    own_s, least_s = delta_s - machine_s, _UNCHANGED * (step_s + abs(machine_s))
    # How far the machine's speed leaves the program's share open.
    open_s = machine.speed_bounds_s[1] - machine.speed_bounds_s[0]
    if not steps_are_alike:
        doubt = (
            "only one side's steps have op detail",
            "Recording ops slows a step, so only the wait for data was judged. Record both in the same way.",
        )
    elif held_s > 2 * _UNCHANGED * step_s:
        doubt = (
            "the machine was busy",
            "That can hide a change of the code. Record both again on an idle machine.",
        )
    elif abs(own_s) <= least_s and abs(own_s) + clock.margin_s <= 2 * least_s:
        result.verdict = "unchanged"
        result.notices += _unsteady_notices(clock)
        return
    elif clock.margin_s > max(least_s, abs(own_s) / 2):
        doubt = "the steps vary too much for so few", _more_steps(clock)
    elif 2 * clock.extra_faults_s * own_s > own_s**2:
        doubt = (
            "it is mostly page faults, which vary between runs of one program",
            "Record both with `MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=4000000000`, which keeps freed memory.",
        )
    elif not machine.is_measured:
        doubt = (
            "the machine was not measured",
            f"Without that, a change of under {UNMEASURED:.0%} in all ops alike may be the machine's. "
            "Record both with `tb-itt run`.",
        )
    elif open_s > 2 * abs(own_s):
        doubt = (
            "the machine's speed wavered",
            "Others on the host share its cores. Record both again when it is calmer, or on cores of your own.",
        )
    else:
        doubt = (
            "nothing in particular changed, and two runs of one program can differ by that much",
            "Record both once more: a difference that comes back is real.",
        )
    result.doubt = doubt[0]
    result.notices.append(Notice("inconclusive", f"Inconclusive, as {doubt[0]}. {doubt[1]}"))


def _unsteady_notices(clock: Clock) -> list[Notice]:
    """Says how much of the change is the program's if the machine was as kind to the second as it can have been."""
    hidden = clock.after_s / (clock.before_s + clock.main.machine.speed_bounds_s[0]) - 1
    if not hidden > 2 * _UNCHANGED:
        return []
    text = (
        f"The machine's speed wavered. That could hide a slowdown of up to {hidden:.0%}, if it is spread over all ops. "
        "To rule it out, record both on a calmer machine."
    )
    return [Notice("unsteady-machine", text)]


def _bounded(code_s: float, clock: Clock, pace: float) -> float:
    """Savings too thinly spread to be found can cancel a cause. A machine that went the other way cannot."""
    delta_s, (low_s, high_s) = clock.after_s - clock.before_s, clock.main.machine.bounds_s
    drift_s = (pace - 1) * clock.before_s
    if code_s > 0:
        return min(code_s, max(delta_s - min(low_s, drift_s), 0))
    return max(code_s, min(delta_s - max(high_s, drift_s), 0))


def _more_steps(clock: Clock) -> str:
    figures = clock.main.figures
    have = min(figures.before_steps, figures.after_steps)
    # With room to spare, since the spread is itself an estimate.
    needed = 2 * have * (clock.margin_s / (_UNCHANGED * clock.step_s or 1)) ** 2
    rounding = 10 ** max(int(math.log10(max(needed, 1))) - 1, 0)
    needed = math.ceil(needed / rounding) * rounding
    return f"About {needed:,} {figures.phase} steps on each side would settle it, where there are {have:,}."
