"""Where the wall clock went, and how long a step takes, as lines of text."""

from tb_itt_plugin.analysis.python.parts import OpenedPart, python_parts
from tb_itt_plugin.analysis.steps.overview import StepStatistics, main_statistics
from tb_itt_plugin.analysis.steps.wall_clock import Activity, ClockPart, WallClock, wall_clock
from tb_itt_plugin.api.summary import share_text
from tb_itt_plugin.cli.terminal import print_wrapped
from tb_itt_plugin.model.labels import SERVING_PHASE
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps.inputs import samples_per_s

_TELLING_SHARE = 0.03
_PARTS: dict[ClockPart, str] = {"startup": "start-up", "compile": "compiling"}
_ACTIVITIES: dict[Activity, str] = {
    "checkpoint": "checkpoints",
    "recorder": "tb-itt's own work",
    "described": "describing steps, and warm-up",
}


def print_wall_clock(selection: Selection) -> None:
    """Nothing for a run without steps, whose time cannot be split."""
    if (phase := selection.main_phase) is None:
        return
    clock = wall_clock(selection)
    lines = [_clock_line(clock, len(selection.run.ranks) > 1), *(notice.text for notice in clock.notices)]
    least_s = _TELLING_SHARE * (clock.elapsed_s or 0)
    lines += [_opened_line(own) for own in python_parts(selection, clock).parts if own.time_s >= least_s]
    if selection.step is None:
        steps = main_statistics(selection)
        lines += [_step_line(phase, steps), _speed_line(steps, samples_per_s(selection))]
    print()
    for line in filter(None, lines):
        print_wrapped(line)


def _clock_line(clock: WallClock, has_ranks: bool) -> str:
    if not (elapsed_s := clock.elapsed_s):
        return ""
    parts = []
    for part, time_s in clock.parts_s.items():
        if time_s:
            named = [own for own in clock.named if own.part == part]
            inside = "".join(f"; {quantity(own.time_s, 's')} in {_ACTIVITIES[own.activity]}" for own in named)
            parts.append(f"{_label(part)} {quantity(time_s, 's')} ({share_text(time_s / elapsed_s)}{inside})")
    how = (f" on rank {clock.rank}" if has_ranks else "") + (", partly estimated" if clock.estimated else "")
    return f"Of {quantity(elapsed_s, 's')}{how}: {', '.join(parts)}."


def _label(part: ClockPart) -> str:
    return _PARTS.get(part, part.replace("_", " "))


def _opened_line(own: OpenedPart) -> str:
    """The clock's own figure: a mean over the steps of all phases would differ from the advice's."""
    if not own.lead:
        return ""
    return f"{_label(own.part).capitalize()}: {quantity(own.time_s, 's')}, {own.lead.text}."


def _speed_line(steps: StepStatistics, rate: float | None) -> str:
    mean = quantity((steps.mean_s or 0) + (steps.between_s or 0), "s")
    return f"The mean is {mean}, gap included: {quantity(rate)} samples a second." if rate else ""


def _step_line(phase: str, steps: StepStatistics) -> str:
    if steps.median_s is None:
        return ""
    median, p95, p99 = (quantity(time_s, "s") for time_s in (steps.median_s, steps.p95_s, steps.p99_s))
    if phase == SERVING_PHASE:
        line = f"A request takes {median} at p50, {p95} at p95 and {p99} at p99."
    else:
        line = (
            f"A typical {phase} iteration takes {quantity(steps.iteration_s, 's')}, gap included. "
            f"The step alone takes {median}, with p95 {p95} and p99 {p99}."
        )
    if steps.compiling_steps:
        line += (
            f" Besides that, {steps.compiling_steps:,} step(s) compiled for {quantity(steps.compile_s, 's')}."
        )
    return line
