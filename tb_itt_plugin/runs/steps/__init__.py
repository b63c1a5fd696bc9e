"""A run's steps and epochs."""

from dataclasses import dataclass
from typing import TypedDict, cast

import numpy as np

from tb_itt_plugin.model.arrays.columns import (
    Array,
    Columns,
    Groups,
    Typed,
    concatenate,
    lazily,
    length,
    nullable,
    take,
)
from tb_itt_plugin.model.metrics.catalogue import STEP_READINGS
from tb_itt_plugin.model.recording import Floats, Ids, Ints, Mask
from tb_itt_plugin.model.spans import SliceRef, Span
from tb_itt_plugin.runs.run import Run, records
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.step_table import medians, step_table
from tb_itt_plugin.store.remembering import RESULTS, TABLES

_LEAST_PLAIN_STEPS = 3


class StepPlaces(TypedDict):
    rank: Ids
    number: Ints  # From 0 within a phase and rank, over all epochs.
    start_ns: Ints  # A step starts with its wait.
    end_ns: Ints


class StepTimes(StepPlaces):
    """What was not measured is NaN, and so is the epoch of a step outside any."""

    epoch: Floats
    has_ops: Mask
    timed: Mask
    is_described: Mask
    total_s: Floats  # Without compiling.
    compile_s: Floats  # NaN for a step that did not compile.
    gap_s: Floats  # As it was, until the next step on its thread.
    usual_gap_s: (
        Floats  # Without the recorder's time. NaN if it tells nothing of the loop: see step_table.py.
    )
    between_s: Floats  # Its usual gap, or else the median of its phase.
    iteration_s: Floats  # `total_s` and `between_s`.
    wait_s: Floats
    forward_s: Floats
    backward_s: Floats
    optimizer_s: Floats  # NaN if the run has backward passes and no optimizer: see `hides_updates`.
    communication_s: Floats


class Steps(StepTimes):
    step: Ids
    track: Ids
    phase: Array
    has_calls: Mask  # Whether its calls were kept.
    blocked_s: Floats  # The communication in which no op was running.
    cpu_s: Floats
    core_wait_s: Floats


@dataclass
class Step:
    step: int
    number: int
    rank: int
    epoch: int | None
    phase: str
    own_slice: SliceRef  # It begins after the wait.
    total_s: float
    wait_s: float | None
    cpu_s: float | None
    compile_ns: int | None
    gap_s: float
    is_described: bool
    unfinished: bool
    readings: dict[str, float | None]


@dataclass(frozen=True)
class Period:
    epoch: int | None
    phase: str | None


@dataclass(frozen=True)
class EpochSpan(Span):
    epoch: int


@dataclass(frozen=True)
class DescribedSteps:
    """Among the steps with op detail."""

    count: int
    excess_ns: float  # Over the usual step of their phase and rank.
    all_ns: int  # In all steps with op detail.


def selected_steps(selection: Selection, table: type[Typed], *others: str) -> Typed:
    """In time order. A long run has many, so ask for the narrowest of the three tables that serves."""
    return cast(Typed, selection.steps(*table.__annotations__, *others))


def slowest_steps(selection: Selection) -> list[Step]:
    """All of them, the slowest first, compiling included."""
    steps = selection.steps(*step_table(selection.run), "cpu_s", *STEP_READINGS)
    steps = take(steps, np.argsort(-_elapsed_ns(steps), kind="stable"))
    places = (steps[name].tolist() for name in ("begin_ns", "end_ns", "track", "depth"))
    readings = zip(*(nullable(steps[key]) for key in STEP_READINGS), strict=True)
    columns = (
        *(steps[name].tolist() for name in ("step", "number", "rank")),
        whole_numbers(steps["epoch"]),
        steps["phase"].tolist(),
        map(SliceRef, *places),
        *(nullable(steps[name]) for name in ("total_s", "wait_s", "cpu_s")),
        whole_numbers(steps["compile_ns"]),
        *(steps[name].tolist() for name in ("gap_s", "is_described", "unfinished")),
        [dict(zip(STEP_READINGS, own, strict=True)) for own in readings],
    )
    return list(map(Step, *columns))


def whole_numbers(values: Floats) -> list[int | None]:
    return [None if own is None else int(own) for own in nullable(values)]


def _elapsed_ns(steps: Columns) -> Ints:
    return steps["total_ns"] + np.nan_to_num(steps["compile_ns"]).astype(np.int64)


def step_counts(selection: Selection, span: Span | None = None) -> tuple[int, int]:
    """How many steps there are, or how many touch a span, and how many of those have op detail."""
    has_ops = selection.steps("has_ops")["has_ops"]
    if span:
        steps = selection.steps("start_ns", "end_ns")
        has_ops = has_ops[(steps["start_ns"] < span.end_ns) & (steps["end_ns"] > span.start_ns)]
    return len(has_ops), int(has_ops.sum())


def step_at(selection: Selection, time_ns: int) -> int | None:
    """The number of the innermost step that holds a moment."""
    steps = selection.steps("start_ns", "end_ns", "number")
    numbers = steps["number"][(steps["start_ns"] <= time_ns) & (time_ns <= steps["end_ns"])]
    return int(numbers[-1]) if len(numbers) else None


def of_usual_kind(steps: Columns | StepTimes) -> Mask:
    """The timed steps without op detail, if they are at least half, or else those with. Detail slows a step."""
    plain = steps["timed"] & ~steps["has_ops"]
    return (
        plain if 2 * np.count_nonzero(plain) >= np.count_nonzero(steps["timed"]) else steps["timed"] & ~plain
    )


def undistorted(steps: Columns | StepTimes) -> Mask:
    """The steps that tell the pace: the usual kind if it is without op detail, and not very few. Else all timed."""
    plain = of_usual_kind(steps) & ~steps["has_ops"]
    return plain if np.count_nonzero(plain) >= _LEAST_PLAIN_STEPS else steps["timed"]


@RESULTS
def described_steps(selection: Selection) -> DescribedSteps | None:
    steps = selection.steps("has_ops", "is_described", "total_ns", "rank", "phase_id")
    steps = take(lazily(steps), steps["has_ops"])
    if not (described := steps["is_described"]).any():
        return None
    usual_ns = np.nan_to_num(medians(Groups(steps["rank"], steps["phase_id"]), steps["total_ns"], ~described))
    excess_ns = float((steps["total_ns"] - usual_ns)[described].sum())
    return DescribedSteps(int(described.sum()), excess_ns, int(steps["total_ns"].sum()))


@TABLES
def epoch_table(run: Run) -> Columns:
    """The epochs that have a task, with their ranks."""
    epochs = run.database.table("epochs")
    return epochs | {
        "epoch": epochs["epoch"].astype(float),
        "rank": run.database.table("tracks")["rank"][epochs["track"]],
    }


def selected_epochs(selection: Selection) -> Columns:
    """Of `epoch_table`. An epoch's task belongs to no phase."""
    epochs = epoch_table(selection.run)
    chosen = selection.on_rank(epochs["rank"]) & (selection.phase is None)
    return take(epochs, chosen if selection.epoch is None else chosen & (epochs["epoch"] == selection.epoch))


def elapsed_s(selection: Selection) -> float | None:
    """An epoch's length, or the time in the selected steps; with several ranks, the slowest's."""
    own = selected_epochs(selection)
    own["total_ns"] = own["end_ns"] - own["start_ns"]
    if not length(own) and not length(own := selection.steps("rank", "total_ns")):
        return None
    return int(Groups(own["rank"]).sum(own["total_ns"]).max()) / 1e9


def selected_span(selection: Selection) -> Span:
    """That of the selected epoch and phase, or else the whole run."""
    if selection.epoch is not None or selection.phase is not None:
        own = concatenate([selection.steps("start_ns", "end_ns"), selected_epochs(selection)])
        if length(own):
            return Span(int(own["start_ns"].min()), int(own["end_ns"].max()))
    return Span(0, selection.run.duration_ns)


def epoch_spans(selection: Selection) -> list[EpochSpan]:
    """Of the selected rank, in time order."""
    return _epoch_spans(
        Selection(selection.run, rank=selection.rank) if selection.step is None else selection
    )


@RESULTS
def _epoch_spans(selection: Selection) -> list[EpochSpan]:
    """Epochs that were inferred have no task, but they have steps."""
    marked = selected_epochs(Selection(selection.run, rank=selection.rank))
    own = concatenate([selection.steps("start_ns", "end_ns", "epoch"), marked])
    own = take(own, np.isfinite(own["epoch"]))
    epochs = Groups(number := own["epoch"].astype(np.int64))
    columns = (epochs.min(own["start_ns"]), epochs.max(own["end_ns"]), number[epochs.rows])
    return sorted(map(EpochSpan, *(values.tolist() for values in columns)), key=lambda span: span.start_ns)


def periods(run: Run) -> list[Period]:
    """Indexed by a slice's `period`."""
    return records(Period, run.database.table("periods"))
