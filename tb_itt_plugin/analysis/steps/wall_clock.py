"""Splits a selection's elapsed time, on one rank's stepping thread, into parts that add up to it.

Time in steps is split as the steps are. The rest is cut into stretches, each before the first step, between two, or
after the last. Compiling and waiting for data are parts of their own wherever they happen.
"""

from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict, get_args

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, changes, column, concatenate, length, take
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import Floats, Ints, Mask
from tb_itt_plugin.model.tables import COMPUTE_PARTS, ComputePart
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import EpochSpan, epoch_spans, rank_time
from tb_itt_plugin.runs.steps.rank_time import Asides, Recorded, ThreadSteps
from tb_itt_plugin.store.remembering import RESULTS

ClockPart = Literal["startup", "compile", "data_wait", ComputePart, "other", "between_steps", "shutdown"]
CLOCK_PARTS: tuple[ClockPart, ...] = get_args(ClockPart)
Activity = Literal["checkpoint", "recorder", "described"]
_MARKED: tuple[Activity, ...] = ("checkpoint", "recorder")
_OUTSIDE_STEPS: tuple[ClockPart, ...] = ("startup", "between_steps", "shutdown")


@dataclass
class NamedTime:
    """Some of a part's time. The recorder's is what tb-itt took for itself, as when it noted shapes.

    "described" is the described steps' `other` above a usual step's: starting torch's profiler, and warm-up.
    """

    activity: Activity
    part: ClockPart
    time_s: float


@dataclass
class PhaseClock:
    """A phase's steps, each with the gap after it."""

    phase: str
    steps: int
    elapsed_s: float
    parts_s: dict[ClockPart, float | None]


@dataclass
class WallClock:
    elapsed_s: float | None
    parts_s: dict[ClockPart, float | None]
    """Those that are known add up to `elapsed_s`. The time of one that is not is in `other`."""
    rank: int | None = None
    phases: list[PhaseClock] = field(default_factory=list)
    """With what comes before the first step and after the last, they add up to `elapsed_s`."""
    named: list[NamedTime] = field(default_factory=list)
    estimated: bool = False
    """Steps without op detail were split like those with, or several threads' steps were scaled to the clock."""
    from_process_start: bool = False
    """Otherwise start-up counts from where the recording began."""
    notices: list[Notice] = field(default_factory=list)


class _Stretches(TypedDict):
    """Time outside steps."""

    time_s: Floats
    part: Ints  # Its place in CLOCK_PARTS.
    activity: Ints  # Its place in _MARKED, or -1.
    epoch: Floats
    after: Ints  # The row of the step whose gap it is in, or -1.


@RESULTS
def wall_clock(selection: Selection) -> WallClock:
    """Of the selected rank, or else the first that has steps. A phase or a step comes with its gaps."""
    run, spans = selection.run, rank_time.recorded_spans(selection.run)
    if not spans:
        reported_s = run.summary["elapsed_s"]
        elapsed_s = None if isinstance(reported_s, str) else reported_s
        return WallClock(elapsed_s, dict.fromkeys(CLOCK_PARTS) | {"other": elapsed_s})
    ranks = (selection.rank, rank_time.first_stepping_rank(selection), min(span.rank for span in spans))
    rank = next(rank for rank in ranks if rank is not None)
    all_steps = rank_time.rank_steps(run, rank)
    spans = _one_at_a_time(spans, rank, all_steps)
    phase = selection.main_phase if selection.main_phase in all_steps["phase"] else None
    steps = _on_stepping_threads(all_steps, spans, phase)
    asides = rank_time.rank_asides(run, rank)
    asides = take(asides, asides["on_main_thread"] | np.isin(asides["track"], steps["thread_track"]))

    busy = _Busy(steps)
    # A recording with only counters has no thread, and so no rank to select.
    known_rank = rank if rank in run.ranks else None
    epochs = epoch_spans(Selection(run, rank=known_rank))
    stretches = concatenate([_stretches(span, busy, asides, epochs) for span in spans])
    split = _Split(steps, busy.scale, stretches, rank_time.knows_compiling(run))
    chosen = _chosen(selection, steps)
    outside = _chosen_stretches(selection, steps, stretches)

    parts_s = split.parts_s(chosen, outside)
    if spans[-1].info.growing and selection.epoch is None and selection.phase is None:
        parts_s["shutdown"] = parts_s["shutdown"] or None
    result = WallClock(
        _sum(parts_s), parts_s, known_rank, from_process_start=spans[0].info.from_process_start
    )
    result.phases = split.by_phase(run.phases, chosen, outside)
    result.named = split.named(chosen, outside, asides)
    if selection.epoch is None and selection.phase is None:
        _name_closing(result, spans)
    detailed = steps["has_ops"][chosen]
    result.estimated = busy.scale < 0.999 or (parts_s["forward"] is not None and not detailed.all())
    result.notices = _notices(spans, steps, length(all_steps) - length(steps), busy.scale)
    if parts_s["backward"] and parts_s["optimizer"] is None:
        text = (
            "There are backward passes but no call of a torch.optim optimizer, so the time of updates is unknown. "
            'If weights are updated by hand, that is in "other".'
        )
        result.notices.append(Notice("no-optimizer", text, "info"))
    return result


def _one_at_a_time(spans: list[Recorded], rank: int, steps: ThreadSteps) -> list[Recorded]:
    """A resumed training has several captures in a row. Of those that ran side by side, the one with most steps."""
    counts = dict(
        zip(*(each.tolist() for each in np.unique(steps["origin_ns"], return_counts=True)), strict=True)
    )
    own = [span for span in spans if span.rank == rank or span.start_ns in counts] or spans
    kept: list[Recorded] = []
    for span in sorted(own, key=lambda span: (-counts.get(span.start_ns, 0), span.rank != rank)):
        if not any(span.start_ns < other.end_ns and other.start_ns < span.end_ns for other in kept):
            kept.append(span)
    return sorted(kept, key=lambda span: span.start_ns)


def _on_stepping_threads(steps: ThreadSteps, spans: list[Recorded], phase: str | None) -> ThreadSteps:
    """Those threads that have steps of the phase. A server has many."""
    kept, threads = np.isin(steps["origin_ns"], [span.start_ns for span in spans]), steps["thread_track"]
    if phase:
        kept &= np.isin(threads, threads[kept & (steps["phase"] == phase)])
    return steps if kept.all() else take(steps, kept)


class _Busy:
    """The stretches in which at least one step was under way."""

    def __init__(self, steps: ThreadSteps) -> None:
        rows = np.flatnonzero(~steps["is_nested"])
        start_ns, end_ns = steps["start_ns"][rows], steps["end_ns"][rows]
        until_ns = np.maximum.accumulate(end_ns)
        first = np.flatnonzero(start_ns >= np.append(-1, until_ns)[:-1])
        last = np.append(first, len(rows))[1:] - 1
        self.start_ns, self.end_ns = start_ns[first], until_ns[last]
        self.last_step = rows[last]
        in_steps_ns = int((end_ns - start_ns).sum())
        # Below 1 where steps ran side by side.
        self.scale = int((self.end_ns - self.start_ns).sum()) / in_steps_ns if in_steps_ns else 1.0


def _holding(start_ns: Ints, end_ns: Ints, time_ns: Ints) -> Ints:
    """For each time, the last interval to have begun, or -1 if that has ended."""
    row = np.searchsorted(start_ns, time_ns, side="right") - 1
    return np.where(time_ns < np.append(end_ns, -1)[row], row, -1)


def _stretches(span: Recorded, busy: _Busy, asides: Asides, epochs: list[EpochSpan]) -> _Stretches:
    asides = take(asides, asides["step"] < 0)
    epoch_ns = np.array([(own.start_ns, own.end_ns) for own in epochs], np.int64).reshape(-1, 2).T
    inside = slice(*np.searchsorted(busy.start_ns, [span.start_ns, span.end_ns]))
    start_ns, end_ns = busy.start_ns[inside], busy.end_ns[inside]
    ends_ns = np.array([span.start_ns, span.end_ns])
    edges = [ends_ns, start_ns, end_ns, asides["start_ns"], asides["end_ns"], *epoch_ns]
    cuts_ns = np.sort(np.concatenate(edges).clip(span.start_ns, span.end_ns))
    cuts_ns = cuts_ns[changes(cuts_ns)]
    free = _holding(start_ns, end_ns, cuts_ns[:-1]) < 0
    at_ns = cuts_ns[:-1][free]

    begun = np.searchsorted(start_ns, at_ns, side="right")
    is_between = (begun > 0) & ((begun < len(start_ns)) | span.info.growing)
    aside = _holding(asides["start_ns"], asides["end_ns"], at_ns)
    is_aside = {
        name: np.append(asides["aside"] == name, False)[aside] for name in ("compile", "wait", *_MARKED)
    }
    # Without a step, nothing tells start-up from the work.
    places: dict[ClockPart, Mask] = {
        "compile": is_aside["compile"],
        "data_wait": is_aside["wait"],
        "other": np.full(len(at_ns), not len(start_ns)),
        "between_steps": is_between,
        "shutdown": begun > 0,
    }
    part = np.select([*places.values()], [*map(CLOCK_PARTS.index, places)], CLOCK_PARTS.index("startup"))
    # The wait that ends the last loader is still the loop's.
    in_loop = is_between | ((begun > 0) & is_aside["wait"])
    return {
        "time_s": np.diff(cuts_ns)[free] / 1e9,
        "part": part,
        "activity": np.select([is_aside[name] for name in _MARKED], range(len(_MARKED)), -1),
        "epoch": np.array([*(own.epoch for own in epochs), np.nan])[
            _holding(epoch_ns[0], epoch_ns[1], at_ns)
        ],
        "after": np.where(in_loop, np.append(busy.last_step[inside], -1)[begun - 1], -1),
    }


def _chosen(selection: Selection, steps: ThreadSteps) -> Mask:
    chosen = np.ones(length(steps), bool)
    for name, value in (("epoch", selection.epoch), ("phase", selection.phase), ("number", selection.step)):
        if value is not None:
            chosen &= column(steps, name) == value
    return chosen


def _chosen_stretches(selection: Selection, steps: ThreadSteps, stretches: _Stretches) -> Mask:
    chosen = np.ones(length(stretches), bool)
    if selection.phase is not None:
        chosen &= np.append(_chosen(selection, steps), False)[stretches["after"]]
    if selection.epoch is not None and selection.step is None:
        chosen &= stretches["epoch"] == selection.epoch
    return chosen


class _Split:
    """Adds up chosen steps and chosen stretches."""

    def __init__(
        self, steps: ThreadSteps, scale: float, stretches: _Stretches, knows_compiling: bool
    ) -> None:
        self._steps, self._scale, self._stretches = steps, scale, stretches
        self._knows_compiling = knows_compiling
        wait_s = np.minimum(steps["wait_s"], steps["total_s"])
        compute_s = steps["total_s"] - np.nan_to_num(wait_s)
        computed_s = _computed_s(steps, compute_s)
        self._in_steps: dict[ClockPart, Array] = {
            "compile": steps["compile_s"],
            "data_wait": wait_s,
            **computed_s,
            "other": compute_s - np.nansum(list(computed_s.values()), axis=0),
            "between_steps": np.where(steps["is_nested"], 0, steps["idle_ns"]) / 1e9,
        }

    def parts_s(self, chosen: Mask, outside: Mask) -> dict[ClockPart, float | None]:
        parts_s: dict[ClockPart, float | None] = {}
        outside_s, stretches = self._outside_s(outside)
        rows = np.flatnonzero(chosen)
        for part in CLOCK_PARTS:
            in_steps_s = self._in_steps[part][rows] if part in self._in_steps else np.empty(0)
            in_steps_s = in_steps_s[np.isfinite(in_steps_s)]
            is_known = (
                len(in_steps_s)
                or stretches[part]
                or (part in _OUTSIDE_STEPS and len(chosen) > 0)
                or (part == "compile" and self._knows_compiling)
                or part == "other"
            )
            parts_s[part] = (
                max(float(in_steps_s.sum()) * self._scale + outside_s[part], 0) if is_known else None
            )
        return parts_s

    def _outside_s(self, chosen: Mask) -> tuple[dict[ClockPart, float], dict[ClockPart, int]]:
        """The time of these stretches by part, and their number."""
        parts = self._stretches["part"][chosen]
        times_s, counts = (
            dict(zip(CLOCK_PARTS, np.bincount(parts, weights, len(CLOCK_PARTS)).tolist(), strict=True))
            for weights in (self._stretches["time_s"][chosen], None)
        )
        return times_s, counts

    def by_phase(self, phases: list[str], chosen: Mask, outside: Mask) -> list[PhaseClock]:
        found = []
        for phase in phases:
            own = self._steps["phase"] == phase
            if count := int((own & chosen).sum()):
                parts_s = self.parts_s(
                    own & chosen, outside & np.append(own, False)[self._stretches["after"]]
                )
                found.append(PhaseClock(phase, count, _sum(parts_s), parts_s))
        return found

    def named(self, chosen: Mask, outside: Mask, asides: Asides) -> list[NamedTime]:
        found = []
        in_steps = take(asides, np.isin(asides["step"], self._steps["step"][chosen]))
        for activity in _MARKED:
            times_s = self._outside_s(outside & (self._stretches["activity"] == _MARKED.index(activity)))[0]
            own_ns = (in_steps["end_ns"] - in_steps["start_ns"])[in_steps["aside"] == activity]
            times_s["other"] += self._scale * int(own_ns.sum()) / 1e9
            found += [NamedTime(activity, part, times_s[part]) for part in CLOCK_PARTS if times_s[part]]
        if described_s := self._described_s(chosen, in_steps):
            found.append(NamedTime("described", "other", described_s))
        return found

    def _described_s(self, chosen: Mask, in_steps: Asides) -> float:
        steps, other_s, excess_s = self._steps, self._in_steps["other"], 0.0
        marked, described = (
            take(in_steps, np.isin(in_steps["aside"], _MARKED)),
            chosen & steps["is_described"],
        )
        marked_ns = np.bincount(
            marked["step"], marked["end_ns"] - marked["start_ns"], steps["step"].max(initial=0) + 1
        )
        for phase in dict.fromkeys(steps["phase"][described]):
            own = steps["phase"] == phase
            if (usual := own & steps["has_ops"] & ~steps["is_described"]).any():
                unmarked_s = other_s[own & described] - marked_ns[steps["step"][own & described]] / 1e9
                excess_s += float((unmarked_s - np.median(other_s[usual])).clip(0).sum())
        return excess_s * self._scale


def _computed_s(steps: ThreadSteps, compute_s: Floats) -> dict[ClockPart, Array]:
    """A step without op detail is split like those of its phase that have it. NaN if none has."""
    measured_s = np.array([column(steps, f"{part}_s") for part in COMPUTE_PARTS])
    shares = measured_s / np.maximum(np.maximum(compute_s, np.nansum(measured_s, axis=0)), 1e-9)
    for phase in set(steps["phase"][~steps["has_ops"]]):
        own = steps["phase"] == phase
        detailed = own & steps["has_ops"]
        like = detailed & steps["timed"] if (detailed & steps["timed"]).any() else detailed
        weights = compute_s[like]
        usual = shares[:, like] @ weights / weights.sum() if weights.sum() else np.full(len(shares), np.nan)
        shares[:, own & ~detailed] = usual[:, None]
    return dict(zip(COMPUTE_PARTS, shares * compute_s, strict=True))


def _sum(parts_s: dict[ClockPart, float | None]) -> float:
    return sum(time_s or 0 for time_s in parts_s.values())


def _name_closing(clock: WallClock, spans: list[Recorded]) -> None:
    """Closing a capture comes after its last task, so it has none of its own."""
    if closing_s := sum(span.info.closing_ns for span in spans) / 1e9:
        part: ClockPart = "other" if clock.parts_s["shutdown"] is None else "shutdown"
        earlier = [own for own in clock.named if (own.activity, own.part) == ("recorder", part)]
        named = earlier[0] if earlier else NamedTime("recorder", part, 0)
        clock.named = [own for own in clock.named if own is not named]
        clock.named.append(replace(named, time_s=named.time_s + closing_s))


def _notices(spans: list[Recorded], steps: ThreadSteps, left_out: int, scale: float) -> list[Notice]:
    notices = []
    if scale < 0.999:
        text = (
            f"Steps ran side by side on {len(np.unique(steps['thread_track'])):,} threads, {1 / scale:.1f} at a time. "
            "The time in which any ran is split in the proportions of all."
        )
        notices.append(Notice("parallel-steps", text, "info"))
    if left_out:
        text = f"{left_out:,} steps on other threads or processes are not in the split of the wall clock."
        notices.append(Notice("steps-beside", text, "info"))
    if (
        unrecorded_ns := spans[-1].end_ns
        - spans[0].start_ns
        - sum(own.end_ns - own.start_ns for own in spans)
    ):
        text = (
            f"Nothing was recorded for {quantity(unrecorded_ns / 1e9, 's')} between this run's {len(spans):,} "
            "files or starts. The split of the wall clock leaves that out."
        )
        notices.append(Notice("time-not-recorded", text, "info"))
    return notices
