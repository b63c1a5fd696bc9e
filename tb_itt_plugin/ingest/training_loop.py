"""Which epoch, phase and step each thread was in at any moment."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.ingest.loop_ranges import LoopRanges
from tb_itt_plugin.ingest.roles import Certainty, Meaning
from tb_itt_plugin.ingest.steps import NO_PHASE, find_steps
from tb_itt_plugin.model.arrays.columns import Columns, changes, concatenate, last_holding, length, take
from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.model.recording import Ids, Ints, Mask, StepReadings, Track

_NO_EPOCH = np.iinfo(np.int64).min

# An epoch and a phase, numbered in order of appearance. Rollups are kept by period.
Periods = dict[tuple[int | None, str | None], int]


@dataclass
class StepLookup:
    """Each step and period holds from its time until the next."""

    time_ns: Ints
    step: Ids
    period: Ids

    def at(self, time_ns: Ints) -> tuple[Ids, Ids]:
        span_ns = (time_ns.min(), time_ns.max()) if len(time_ns) else (0, 0)
        first, last = np.searchsorted(self.time_ns, span_ns, "right")
        index = np.searchsorted(self.time_ns[first:last], time_ns, "right") + (first - 1)
        return self.step.take(index), self.period.take(index)

    def followed_by(self, later: "StepLookup", from_ns: int) -> "StepLookup":
        stop, start = (
            np.searchsorted(self.time_ns, from_ns),
            np.searchsorted(later.time_ns, from_ns, "right") - 1,
        )
        return StepLookup(
            np.concatenate([self.time_ns[:stop], np.maximum(later.time_ns[start:], from_ns)]),
            np.concatenate([self.step[:stop], later.step[start:]]),
            np.concatenate([self.period[:stop], later.period[start:]]),
        )


@dataclass(frozen=True)
class SettledSteps:
    """The first steps of a growing recording, which need not be worked out again."""

    until_ns: int = 0
    certainty: dict[Role, Certainty] = field(default_factory=dict)
    # By thread: how many there are, when the last one ended, and a lookup that is right until then.
    steps: Counter[str] = field(default_factory=Counter)
    ends_ns: dict[str, int] = field(default_factory=dict)
    lookups: dict[str, StepLookup] = field(default_factory=dict)


class Epoch(NamedTuple):
    """A row of `epochs`."""

    number: int | None
    track: int
    start_ns: int
    end_ns: int
    unfinished: bool


class TrainingLoop:
    def __init__(
        self,
        found: LoopRanges,
        meanings: Sequence[Meaning],
        tracks: dict[str, Track],
        track_ids: Mapping[str, int],
        periods: Periods,
        past: SettledSteps,
    ) -> None:
        """`steps` holds those after the past, and their numbers count on from `first_step`."""
        self._meanings, self._tracks, self._keys, self._past = meanings, tracks, list(track_ids), past
        self.periods = periods
        self.first_step = past.steps.total()
        labels, which = np.unique(found["label"], return_inverse=True)
        kinds = [meanings[label] for label in labels.tolist()]
        certainties = {(kind.role, kind.certainty) for kind in kinds if kind.role is not Role.WAIT}
        self.certainty = dict(sorted(certainties | past.certainty.items()))
        self._phases = list(dict.fromkeys([None, *(kind.phase for kind in kinds)]))

        of_kinds = {
            "is_certain": np.array([own.certainty >= self.certainty.get(own.role, 0) for own in kinds], bool),
            "is_epoch": np.array([own.role is Role.EPOCH for own in kinds], bool),
            "is_wait": np.array([own.role is Role.WAIT for own in kinds], bool),
            "phase": np.array([self._phases.index(own.phase) for own in kinds], np.int32),
            "epoch": np.array([_NO_EPOCH if own.number is None else own.number for own in kinds], np.int64),
        }
        ranges: Columns = {**found, **take(of_kinds, which)}  # type: ignore[dict-item]
        ranges = take(ranges, ranges["is_certain"] & ~self.is_settled(found, past))
        self._epochs, others = take(ranges, ranges["is_epoch"]), take(ranges, ~ranges["is_epoch"])
        rows = (self._epochs[name].tolist() for name in ("label", "thread_track", *Epoch._fields[2:]))
        self.epochs = [Epoch(meanings[label].number, *rest) for label, *rest in zip(*rows, strict=True)]
        self._find_steps(others, track_ids)

    def _find_steps(self, ranges: Columns, track_ids: Mapping[str, int]) -> None:
        past, tracks, nothing = self._past, self._tracks, take(ranges, slice(0))
        by_thread = {
            self._keys[track]: take(ranges, ranges["thread_track"] == track)
            for track in dict.fromkeys(ranges["thread_track"].tolist())
        }
        for thread, own in by_thread.items():
            own["epoch"] = _epochs_holding(own, self._epochs_of(thread))
        found, no_steps = {thread: find_steps(own) for thread, own in by_thread.items()}, find_steps(nothing)
        steps = concatenate([no_steps[0], *(own for own, _ in found.values())])
        order = np.argsort(steps["begin_ns"], kind="stable")
        self.steps: Columns = take(steps, order) | {
            "step": self.first_step + np.arange(len(order), dtype=np.int32),
            "period": np.zeros(len(order), np.int32),
        }

        # A process follows its thread with the most steps or, without steps, the one with its epochs.
        self._leaders = {tracks[self._keys[own.track]].pid: self._keys[own.track] for own in self.epochs}
        counts = past.steps + Counter({thread: length(own) for thread, (own, _) in found.items()})
        stepping = sorted(counts, key=counts.__getitem__)
        self._leaders |= {tracks[thread].pid: thread for thread in stepping}
        self._lookups = {
            thread: self._thread_lookup(
                thread, track_ids[thread], by_thread.get(thread, nothing), found.get(thread, no_steps)[1]
            )
            for thread in dict.fromkeys([*self._leaders.values(), *stepping])
        }
        self._outside = _lookup([], self.period(None, None))

    def is_settled(self, ranges: LoopRanges, past: SettledSteps) -> Mask:
        ends_ns = np.array([past.ends_ns.get(key, -1) for key in self._keys], np.int64)
        is_early: Mask = ranges["start_ns"] < past.until_ns
        epochs = [
            own for own in np.unique(ranges["label"]).tolist() if self._meanings[own].role is Role.EPOCH
        ]
        return (
            is_early
            & (ranges["end_ns"] <= ends_ns[ranges["thread_track"]])
            & ~np.isin(ranges["label"], epochs)
        )

    def past_at(self, time_ns: int) -> SettledSteps:
        """Takes one of the `boundaries`, or a time before all steps."""
        early = take(self.steps, self.steps["begin_ns"] < time_ns)
        steps, ends_ns = self._past.steps.copy(), self._past.ends_ns.copy()
        for track in dict.fromkeys(early["thread_track"].tolist()):
            own_ends_ns = early["end_ns"][early["thread_track"] == track]
            steps[self._keys[track]] += len(own_ends_ns)
            ends_ns[self._keys[track]] = int(own_ends_ns.max())
        return SettledSteps(
            time_ns, self.certainty, steps, ends_ns, {thread: self._lookups[thread] for thread in steps}
        )

    def period(self, epoch: int | None, phase: str | None) -> int:
        return self.periods.setdefault((epoch, phase), len(self.periods))

    def host(self, track: Track) -> str | None:
        """The thread whose steps this track's slices fall into."""
        if track.key in self._lookups:
            return track.key
        for pid in (track.pid, track.parent_pid):
            if pid in self._leaders:
                return self._leaders[pid]
        return next(iter(self._leaders.values())) if len(self._leaders) == 1 else None

    def lookup(self, track: Track) -> StepLookup:
        return self._lookups.get(self.host(track) or "", self._outside)

    def rank(self, track: Track) -> int | None:
        """Where one recording holds several training processes, they are numbered by process ID."""
        host = self.host(track)
        if host is None or len(self._leaders) == 1:
            return None
        return sorted(self._leaders).index(self._tracks[host].pid)

    def steps_of(self, readings: StepReadings) -> Ids:
        if readings.tid is None:
            lookup = self._lookups.get(self._leaders.get(readings.pid, ""), self._outside)
            return lookup.at(readings.time_ns)[0]
        # A thread's ID may come round again, but never while it is in a step.
        steps = np.full(len(readings.time_ns), -1, np.int32)
        for thread, lookup in self._lookups.items():
            if (self._tracks[thread].pid, self._tracks[thread].tid) == (readings.pid, readings.tid):
                steps = np.maximum(steps, lookup.at(readings.time_ns)[0])
        return steps

    def boundaries(self) -> Ints:
        """The starts of the outermost steps: cutting a recording there leaves its steps whole."""
        start_ns = self.steps["start_ns"]
        busy_until_ns = np.maximum.accumulate(np.append(-1, self.steps["end_ns"]))[:-1]
        starts_ns: Ints = start_ns[start_ns >= busy_until_ns]
        return starts_ns

    def _epochs_of(self, thread: str) -> Columns:
        pid = self._tracks[thread].pid
        is_own = np.array([self._tracks[self._keys[epoch.track]].pid == pid for epoch in self.epochs], bool)
        return take(self._epochs, is_own)

    def _thread_lookup(self, thread: str, track: int, ranges: Columns, waits_before: Columns) -> StepLookup:
        """Also gives the thread's steps their periods."""
        # The wait that finds a loader exhausted belongs to its phase, though to no step.
        layers = [self._epochs_of(thread), take(ranges, ranges["is_wait"] & (ranges["phase"] != NO_PHASE))]
        layers = [own | {"period": self._periods(own), "step": np.full(length(own), -1)} for own in layers]
        is_own = self.steps["thread_track"] == track
        steps = take(self.steps, is_own)
        self.steps["period"][is_own] = steps["period"] = self._periods(steps)
        waits = waits_before | {name: steps[name][waits_before["row"]] for name in ("step", "period")}
        del waits["row"]
        layers.append(concatenate([waits, steps | {"start_ns": steps["begin_ns"]}]))
        lookup, past = _lookup(layers, self.period(None, None)), self._past
        return (
            past.lookups[thread].followed_by(lookup, past.ends_ns[thread]) if thread in past.steps else lookup
        )

    def _periods(self, ranges: Columns) -> Ids:
        turns = np.flatnonzero(changes(ranges["epoch"], ranges["phase"]))
        periods = [
            self.period(None if epoch == _NO_EPOCH else epoch, self._phases[phase])
            for epoch, phase in zip(
                ranges["epoch"][turns].tolist(), ranges["phase"][turns].tolist(), strict=True
            )
        ]
        return np.repeat(np.array(periods, np.int32), np.diff(turns, append=length(ranges)))


def _epochs_holding(ranges: Columns, epochs: Columns) -> Ints:
    # By their middles, since ProfilerStep ranges start in one epoch and do their work in the next.
    middle_ns = (ranges["start_ns"] + ranges["end_ns"]) // 2
    latest = np.searchsorted(epochs["start_ns"], middle_ns, side="right") - 1
    latest[np.append(epochs["end_ns"], -1)[latest] < middle_ns] = -1
    numbers: Ints = np.append(epochs["epoch"], _NO_EPOCH)[latest]
    return numbers


def _lookup(layers: list[Columns], outside_period: int) -> StepLookup:
    """Later layers cover earlier ones, and in a layer the later start covers the earlier."""
    layers = [take(own, np.lexsort((own["step"], -own["end_ns"], own["start_ns"]))) for own in layers]
    # What is unfinished also holds at its last moment, when the last slices begin.
    bounds_ns = [(own["start_ns"], own["end_ns"] + own["unfinished"]) for own in layers]
    time_ns = np.sort(np.concatenate([[-1], *(each for own in bounds_ns for each in own)]), kind="stable")
    time_ns = time_ns[changes(time_ns)]
    step, period = np.full(len(time_ns), -1, np.int32), np.full(len(time_ns), outside_period, np.int32)
    for own, (start_ns, end_ns) in zip(layers, bounds_ns, strict=True):
        holder = last_holding(start_ns, end_ns, time_ns)
        held = np.flatnonzero(holder >= 0)
        step[held], period[held] = own["step"][holder[held]], own["period"][holder[held]]
    return StepLookup(time_ns, step, period)
