"""Step times by phase and epoch, and where a step's time goes."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from tb_itt_plugin.analysis.steps.percentiles import percentiles
from tb_itt_plugin.analysis.steps.wall_clock import WallClock, wall_clock
from tb_itt_plugin.analysis.tables.table import elapsed_s
from tb_itt_plugin.model.arrays.columns import Array, Groups, column, first_maximum, lazily, length, take
from tb_itt_plugin.model.labels import SERVING_PHASE
from tb_itt_plugin.model.recording import Ints
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.model.tables import COMPUTE_PARTS, ComputePart
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import StepTimes, selected_steps, undistorted, whole_numbers
from tb_itt_plugin.runs.steps.inputs import samples_per_s, usual_batch_size

Part = Literal["wait", ComputePart, "other"]
PARTS: tuple[Part, ...] = get_args(Part)

_MAX_POINTS = 2000
_SLOW_STEPS = 3


@dataclass(kw_only=True)
class StepStatistics:
    """Times leave out unfinished and untimed steps, and are null if that leaves none."""

    steps: int
    steps_with_ops: int
    parts: dict[Part, float | None]
    """Mean seconds a step, adding up to `mean_s`. Without op detail only `wait` and `other` are known."""
    parts_estimated: bool = False
    """The split comes from the steps with op detail, and is scaled to all of them."""
    mean_s: float | None = None
    median_s: float | None = None
    p10_s: float | None = None
    p90_s: float | None = None
    p95_s: float | None = None
    p99_s: float | None = None
    between_s: float | None = None
    """The mean usual gap. With `mean_s` it makes a mean iteration."""
    iteration_s: float | None = None
    """A typical iteration: the median of steps with their usual gaps."""
    iteration_p99_s: float | None = None
    timed_steps: int = 0
    described_steps: int = 0
    compiling_steps: int = 0
    compile_s: float = 0
    """In all the compiling steps together."""
    typical: Span | None = None
    slowest: Span | None = None


@dataclass
class EpochStatistics(StepStatistics):
    epoch: int | None


@dataclass
class StepSeries:
    """Columns of equal length, in time order. `step` counts from 0 within a phase and rank, over all epochs."""

    step: list[int]
    epoch: list[int | None]
    rank: list[int]
    start_ns: list[int]
    end_ns: list[int]
    total_s: list[float]
    compile_s: list[float | None]
    gap_s: list[float]
    described: list[bool]
    has_ops: list[bool]
    parts: dict[Part, list[float | None]]
    stride: int
    """Each point is the slowest of this many steps; 1 when all are here."""


@dataclass
class SlowStep:
    step: int
    rank: int
    time_s: float
    """Compiling included."""
    compile_s: float | None
    described: bool


@dataclass
class PhaseOverview(StepStatistics):
    phase: str
    epochs: list[EpochStatistics]
    series: StepSeries
    slowest_steps: list[SlowStep]
    """Of all steps, timed or not."""
    is_serving: bool
    samples_per_s: float | None = None
    batch_size: int | None = None
    """Of most steps, on one rank."""


@dataclass
class Overview:
    elapsed_s: float | None
    phases: list[PhaseOverview]
    clock: WallClock


def overview(selection: Selection) -> Overview:
    phases = []
    for phase in [selection.phase] if selection.phase else selection.run.phases:
        own = selected_steps(replace(selection, phase=phase), StepTimes)
        if selection.step is not None:
            # Whatever slowed it, it is the one that was asked for.
            own["timed"], own["between_s"] = np.ones(length(own), bool), own["gap_s"]
            own["iteration_s"] = own["total_s"] + own["gap_s"]
        if length(own):
            epochs = [EpochStatistics(epoch, **vars(step_statistics(rows))) for epoch, rows in by_epoch(own)]
            is_serving = phase == SERVING_PHASE
            shown = (_series(own, with_gaps=not is_serving), _slowest_steps(own), is_serving)
            in_phase = replace(selection, phase=phase)
            pace = samples_per_s(in_phase), usual_batch_size(in_phase)
            phases.append(PhaseOverview(phase, epochs, *shown, *pace, **vars(step_statistics(own))))
    return Overview(elapsed_s(selection), phases, wall_clock(selection))


def main_statistics(selection: Selection) -> StepStatistics:
    """Of the selected phase, or else of training, or else of the first phase."""
    return step_statistics(selected_steps(replace(selection, phase=selection.main_phase), StepTimes))


def by_epoch(steps: StepTimes) -> list[tuple[int | None, StepTimes]]:
    """Steps outside any epoch come last."""
    epochs, index = np.unique(steps["epoch"], return_inverse=True)
    rows = np.split(np.argsort(index, kind="stable"), np.cumsum(Groups(index).sizes)[:-1])
    return [(epoch, take(lazily(steps), own)) for epoch, own in zip(whole_numbers(epochs), rows, strict=True)]


def step_statistics(steps: StepTimes) -> StepStatistics:
    result = StepStatistics(
        steps=length(steps), steps_with_ops=int(steps["has_ops"].sum()), parts=dict.fromkeys(PARTS)
    )
    result.described_steps = int(steps["is_described"].sum())
    result.compiling_steps = int(np.isfinite(steps["compile_s"]).sum())
    result.compile_s = float(np.nansum(steps["compile_s"]))
    steps = lazily(steps)
    timed = take(steps, steps["timed"])
    result.timed_steps = length(timed)
    if not length(timed):
        return result
    paced = take(steps, undistorted(steps))
    total_s = paced["total_s"]
    result.mean_s = float(total_s.mean())
    own_s, iteration_s = percentiles(
        np.array([total_s, paced["iteration_s"]]), [10, 50, 90, 95, 99]
    ).T.tolist()
    result.p10_s, result.median_s, result.p90_s, result.p95_s, result.p99_s = own_s
    result.between_s = float(paced["between_s"].mean())
    result.iteration_s, result.iteration_p99_s = iteration_s[1], iteration_s[-1]
    result.parts = _mean_parts(paced, take(timed, timed["has_ops"]))
    result.parts_estimated = bool(timed["has_ops"].any() and not timed["has_ops"].all())
    result.typical, result.slowest = typical_and_slowest(timed, np.arange(length(timed)))
    return result


def typical_and_slowest(steps: StepTimes, rows: Ints) -> tuple[Span | None, Span | None]:
    """Among these rows. A typical step is there to be looked into, so it has ops if any has."""
    if not len(rows):
        return None, None
    detailed = rows[steps["has_ops"][rows]] if steps["has_ops"][rows].any() else rows
    typical = detailed[np.argsort(steps["total_s"][detailed])[(len(detailed) - 1) // 2]]
    return _span(steps, typical), _span(steps, rows[steps["total_s"][rows].argmax()])


def _mean_parts(steps: StepTimes, detailed: StepTimes) -> dict[Part, float | None]:
    """The wait is known for all steps. The rest is split as it was in the steps with op detail."""
    wait_s = np.nan_to_num(steps["wait_s"])
    compute_s = steps["total_s"] - wait_s
    split: dict[Part, float] = {}
    if detailed_s := (detailed["total_s"] - np.nan_to_num(detailed["wait_s"])).sum():
        scale = compute_s.mean() / detailed_s
        sums_s = {part: column(detailed, f"{part}_s").sum() for part in COMPUTE_PARTS}
        split = {part: float(scale * sum_s) for part, sum_s in sums_s.items() if not np.isnan(sum_s)}
    parts: dict[Part, float | None] = dict.fromkeys(PARTS) | split
    parts["wait"] = None if np.isnan(steps["wait_s"]).all() else float(wait_s.mean())
    parts["other"] = max(float(compute_s.mean()) - sum(split.values()), 0)
    return parts


def parts_s(steps: StepTimes) -> dict[Part, Array]:
    """Of each step. Without op detail, all but the wait is "other"."""
    parts: dict[Part, Array] = {"wait": steps["wait_s"]}
    parts |= {part: np.where(steps["has_ops"], column(steps, f"{part}_s"), np.nan) for part in COMPUTE_PARTS}
    parts["other"] = np.maximum(steps["total_s"] - np.nansum(list(parts.values()), axis=0), 0)
    return parts


def _slowest_steps(steps: StepTimes) -> list[SlowStep]:
    time_s = steps["total_s"] + np.nan_to_num(steps["compile_s"])
    rows = np.flatnonzero(time_s >= np.sort(time_s)[-_SLOW_STEPS:][0])
    rows = rows[np.argsort(-time_s[rows], kind="stable")[:_SLOW_STEPS]]
    columns = (steps["number"], steps["rank"], time_s, steps["compile_s"], steps["is_described"])
    return list(map(SlowStep, *(values[rows].tolist() for values in columns)))


def _series(steps: StepTimes, with_gaps: bool) -> StepSeries:
    time_s = steps["total_s"] + np.nan_to_num(steps["compile_s"]) + with_gaps * steps["gap_s"]
    stride = -(-length(steps) // _MAX_POINTS)
    steps = take(steps, first_maximum(time_s, np.arange(0, length(steps), stride)))
    return StepSeries(
        step=steps["number"].tolist(),
        epoch=whole_numbers(steps["epoch"]),
        **{
            name: column(steps, name).tolist()
            for name in ("rank", "start_ns", "end_ns", "total_s", "compile_s", "gap_s", "has_ops")
        },
        described=steps["is_described"].tolist(),
        parts={part: time_s.tolist() for part, time_s in parts_s(steps).items()},
        stride=stride,
    )


def _span(steps: StepTimes, row: int) -> Span:
    return Span(int(steps["start_ns"][row]), int(steps["end_ns"][row]))
