"""Gives the events of one batch after another their labels and tracks."""

import sys
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as replace_fields

from tb_itt_plugin.importers.chrome.counters import Counters
from tb_itt_plugin.importers.chrome.decoding.batches import (
    ASYNC,
    ASYNC_BEGIN,
    ASYNC_INSTANT,
    INSTANT,
    Batch,
    Complete,
    Key,
)
from tb_itt_plugin.importers.chrome.decoding.events import Event, args_of
from tb_itt_plugin.importers.chrome.labels import LabelTable, Lane, classify
from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.importers.chrome.pairing import UNNAMED, Group, Pairing
from tb_itt_plugin.importers.chrome.ranges import OPEN, GrowingRanges, Ranges, ranges_of, without
from tb_itt_plugin.importers.chrome.tracks import Tracks, text_of
from tb_itt_plugin.model.labels import STACK_CATEGORY, Role
from tb_itt_plugin.model.recording import Ints

_NOT_SHOWN = {
    **dict.fromkeys("stf", "flow arrows' ends"),
    **dict.fromkeys("NOD", "object events"),
    **dict.fromkeys("Vv", "memory dumps"),
    "P": "samples",
    **dict.fromkeys("()=", "contexts and links"),
    "c": "clock syncs",
}
_PROFILER_SPAN = "the profiler's own span and marks"
_PROFILER_MARKS = ("Iteration Start: PyTorch Profiler", "Record Window End")
# In place of a label and a track.
_SPAN = -1
# The exporter of torch 2.13 that is written in Python gives these a duration, up to the end of the trace.
_INSTANT_CATEGORY = "cpu_instant_event"
_INSTANT = -2
_SAMPLED = -3

_MAX_REMEMBERED = 1 << 16
_MAX_REMEMBERED_BYTES = 32 << 20


class Collector:
    def __init__(self, losses: Losses) -> None:
        self.table = LabelTable(losses)
        self.tracks = Tracks()
        self.counters = Counters(losses)
        # When torch's profiler started and stopped.
        self.span_ns: list[int] = []
        self._losses = losses
        self._pairing = Pairing(self.table, losses)
        self._ranges = GrowingRanges()
        # Events mostly repeat, so each distinct one is described once, as `label << 32 | track`.
        self._remembered: dict[Key, int] = {}
        self._remembered_bytes = 0

    def add(self, batch: Batch) -> None:
        if len(self._remembered) > _MAX_REMEMBERED or self._remembered_bytes > _MAX_REMEMBERED_BYTES:
            self._remembered.clear()
            self._remembered_bytes = 0
        if batch.complete:
            self._add_complete(batch.complete, batch.start_ns, batch.end_ns)
        for phase, count in batch.unused.items():
            if kind := _NOT_SHOWN.get(phase):
                self._losses.not_shown(kind, count)
            else:
                self._losses.add(Loss.UNKNOWN_PHASE, count)
        self._add_others(batch.others)

    def ranges(self) -> Ranges:
        self._ranges.add(self._pairing.ranges())
        return self._ranges.take()

    def _add_others(self, events: list[tuple[Event, int | None]]) -> None:
        marks: list[tuple[int, int, int, int]] = []
        for event, time_ns in events:
            if event.ph == "M":
                self.tracks.add_metadata(event)
            elif time_ns is None:
                self._losses.add(Loss.BAD_TIME)
            elif mark := self._add_other(event, time_ns):
                marks.append((time_ns, time_ns, *mark))
        if marks:
            self._ranges.add(ranges_of(marks))

    def _add_complete(self, events: Complete, start_ns: Ints, end_ns: Ints) -> None:
        codes = np.array([self._recall(event, key) for key, event in events.examples.items()])[events.example]
        ranges = Ranges(
            start_ns, end_ns, (codes >> 32).astype(np.int32), codes.astype(np.int32), events.sequence
        )
        if (instant := codes == _INSTANT).any():
            examples = [replace_fields(event, ph="i") for event in events.examples.values()]
            timed = zip(events.example[instant].tolist(), start_ns[instant].tolist(), strict=True)
            self._add_others([(examples[example], time_ns) for example, time_ns in timed])
        if (span := codes == _SPAN).any():
            self.span_ns += (
                start_ns[span].tolist() + np.where(end_ns == OPEN, start_ns, end_ns)[span].tolist()
            )
            self._losses.not_shown(_PROFILER_SPAN, int(span.sum()))
        if sampled := int((codes == _SAMPLED).sum()):
            self._losses.not_shown("slices made from samples of Python stacks", sampled)
        self._ranges.add(without(ranges, codes < 0) if (codes < 0).any() else ranges)

    def _add_other(self, event: Event, time_ns: int) -> tuple[int, int] | None:
        """Gives the label and track of an instant."""
        phase = event.ph
        if phase == "C":
            self.counters.add_counter(event, time_ns)
        elif phase in INSTANT and event.name == "[memory]":
            self.counters.add_memory(event, time_ns, self.tracks.id_of(event.pid, event.tid, Lane.THREAD))
        elif phase in INSTANT and event.name in _PROFILER_MARKS:
            self._losses.not_shown(_PROFILER_SPAN)
        else:
            key = (phase, event.name, event.cat, event.pid, event.tid, bytes(event.args))
            label, track = divmod(self._recall(event, key), 1 << 32)
            if phase in INSTANT or phase in ASYNC_INSTANT:
                return label, track
            pid, tid, _ = self.tracks.places[track]
            group = _async_group(event) if phase in ASYNC else Group(tid, pid)
            self._pairing.add(group, time_ns, phase == "B" or phase in ASYNC_BEGIN, label, track)
        return None

    def _recall(self, event: Event, key: Key) -> int:
        if key not in self._remembered:
            self._remembered[key] = self._describe(event)
            self._remembered_bytes += len(event.args) + len(str(event.name))
        return self._remembered[key]

    def _describe(self, event: Event) -> int:
        name, category = text_of(event.name) or UNNAMED, sys.intern(text_of(event.cat))
        if event.ph == "X" and category == "Trace" and name.startswith("PyTorch Profiler"):
            return _SPAN
        if event.ph == "X" and category == _INSTANT_CATEGORY:
            return _INSTANT
        if event.ph == "X" and category == STACK_CATEGORY:
            return _SAMPLED
        label, lane = classify(category, name)
        if event.ph in INSTANT or event.ph in ASYNC_INSTANT:
            label = replace(label, role=Role.MARK)
        if event.ph in ASYNC:
            track = self.tracks.id_of(event.pid, category, Lane.ASYNC)
        else:
            track = self.tracks.id_of(event.pid, event.tid, lane)
        return self.table.add(label, args_of(event)) << 32 | track


def _async_group(event: Event) -> Group:
    ids = event.id2 or {"global": event.id}
    key = (event.cat, event.scope, text_of(ids.get("local", ids.get("global"))))
    return Group(key, text_of(event.pid), crosses_processes="local" not in ids)
