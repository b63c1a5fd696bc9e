"""Sorts batches of events into columns. Complete events, nearly all of a big trace, go a batch at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from operator import attrgetter
from typing import Any, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from tb_itt_plugin.importers.chrome.counters import Counters
from tb_itt_plugin.importers.chrome.events import Autograd, Batch, Event, PlainEvent, Times, args_of, times_of
from tb_itt_plugin.importers.chrome.labels import BOOKKEEPING, LabelTable, Lane, classify
from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.importers.chrome.pairing import UNNAMED, Group, Pairing
from tb_itt_plugin.importers.chrome.ranges import NO_SEQUENCE, OPEN, GrowingRanges, Ranges, ranges_of, without
from tb_itt_plugin.importers.chrome.tracks import Tracks, text_of
from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.model.recording import Ints, Mask

_INSTANT = {"i", "I", "R"}
_ASYNC_BEGIN, _ASYNC_END, _ASYNC_INSTANT = {"b", "S"}, {"e", "F"}, {"n", "T", "p"}
_ASYNC = _ASYNC_BEGIN | _ASYNC_END | _ASYNC_INSTANT
_USED = {"X", "B", "E", "C", "M"} | _INSTANT | _ASYNC
_IS_USED = np.array([chr(code) in _USED for code in range(128)])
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

_ID = rb'"(?:%b)": ?(?:-?\d++|null),? ?' % "|".join(BOOKKEEPING).encode()
_IDS = re.compile(rb"%b(?:%b)*+" % (_ID, _ID))
_MAX_REMEMBERED = 1 << 16
_MAX_REMEMBERED_BYTES = 32 << 20


_decode_autograd = msgspec.json.Decoder(list[Autograd]).decode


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
        self._remembered: dict[tuple[Any, ...], int] = {}
        self._remembered_bytes = 0

    def add(self, batch: Batch) -> None:
        if len(self._remembered) > _MAX_REMEMBERED or self._remembered_bytes > _MAX_REMEMBERED_BYTES:
            self._remembered.clear()
            self._remembered_bytes = 0
        times = times_of(batch)
        phases = _phases(batch.events)
        complete = (phases == ord("X")) & times.valid
        if complete.any():
            self._add_complete(list(compress(batch.events, complete.tolist())), times, complete)
        used = _IS_USED[phases]
        for phase, count in zip(*np.unique(phases[~used], return_counts=True), strict=True):
            if kind := _NOT_SHOWN.get(chr(phase)):
                self._losses.not_shown(kind, int(count))
            else:
                self._losses.add(Loss.UNKNOWN_PHASE, int(count))
        rows = np.flatnonzero(used & ~complete)
        marks: list[tuple[int, int, int, int]] = []
        for row, time_ns, valid in zip(
            rows.tolist(), times.start_ns[rows].tolist(), times.valid[rows].tolist(), strict=True
        ):
            event = batch.events[row]
            if event.ph == "M":
                self.tracks.add_metadata(event)
            elif not valid:
                self._losses.add(Loss.BAD_TIME)
            elif mark := self._add_other(event, time_ns):
                marks.append((time_ns, time_ns, *mark))
        if marks:
            self._ranges.add(ranges_of(marks))

    def ranges(self) -> Ranges:
        self._ranges.add(self._pairing.ranges())
        return self._ranges.take()

    def _add_complete(self, events: list[Event], times: Times, rows: Mask) -> None:
        plain_args: list[bytes] = []
        links: Sequence[Autograd]
        if isinstance(events[0], PlainEvent):
            links = [event.ids for event in cast(list[PlainEvent], events)]
        else:
            # JSON holds no NUL, so it can part the events' args while one pass takes the ids out of them all.
            args = b"\0".join([event.args for event in events])
            plain_args = _IDS.sub(b"", args).split(b"\0")
            links = _links_in(args)
        try:
            found = map(self._remembered.__getitem__, _keys(events, plain_args))
            codes = np.fromiter(found, np.int64, len(events))
        except KeyError:
            codes = np.fromiter(map(self._recall, events, _keys(events, plain_args)), np.int64, len(events))
        ranges = Ranges(
            times.start_ns[rows],
            np.where(times.open_ended, OPEN, times.end_ns)[rows],
            (codes >> 32).astype(np.int32),
            codes.astype(np.int32),
            _sequences(links, len(events)),
        )
        if (span := codes == _SPAN).any():
            self.span_ns += times.start_ns[rows][span].tolist() + times.end_ns[rows][span].tolist()
            self._losses.not_shown(_PROFILER_SPAN, int(span.sum()))
            ranges = without(ranges, span)
        self._ranges.add(ranges)

    def _add_other(self, event: Event, time_ns: int) -> tuple[int, int] | None:
        """Gives the label and track of an instant."""
        phase = event.ph
        if phase == "C":
            self.counters.add_counter(event, time_ns)
        elif phase in _INSTANT and event.name == "[memory]":
            self.counters.add_memory(event, time_ns, self.tracks.id_of(event.pid, event.tid, Lane.THREAD))
        elif phase in _INSTANT and event.name in _PROFILER_MARKS:
            self._losses.not_shown(_PROFILER_SPAN)
        else:
            key = (phase, event.name, event.cat, event.pid, event.tid, bytes(event.args))
            label, track = divmod(self._recall(event, key), 1 << 32)
            if phase in _INSTANT or phase in _ASYNC_INSTANT:
                return label, track
            pid, tid, _ = self.tracks.places[track]
            group = _async_group(event) if phase in _ASYNC else Group(tid, pid)
            self._pairing.add(group, time_ns, phase == "B" or phase in _ASYNC_BEGIN, label, track)
        return None

    def _recall(self, event: Event, key: tuple[Any, ...]) -> int:
        if key not in self._remembered:
            self._remembered[key] = self._describe(event)
            self._remembered_bytes += len(event.args) + len(str(event.name))
        return self._remembered[key]

    def _describe(self, event: Event) -> int:
        name, category = text_of(event.name) or UNNAMED, text_of(event.cat)
        if event.ph == "X" and category == "Trace" and name.startswith("PyTorch Profiler"):
            return _SPAN
        label, lane = classify(category, name)
        if event.ph in _INSTANT or event.ph in _ASYNC_INSTANT:
            label = replace(label, role=Role.MARK)
        if event.ph in _ASYNC:
            track = self.tracks.id_of(event.pid, category, Lane.ASYNC)
        else:
            track = self.tracks.id_of(event.pid, event.tid, lane)
        return self.table.add(label, args_of(event)) << 32 | track


def _keys(events: list[Event], plain_args: list[bytes]) -> Iterator[tuple[Any, ...]]:
    """One at a time: a list of so many tuples would keep the garbage collector busy."""
    keys = map(attrgetter("name", "cat", "pid", "tid"), events)
    return zip(keys, plain_args, strict=True) if plain_args else keys


def _async_group(event: Event) -> Group:
    ids = event.id2 or {"global": event.id}
    key = (event.cat, event.scope, text_of(ids.get("local", ids.get("global"))))
    return Group(key, text_of(event.pid), crosses_processes="local" not in ids)


def _phases(events: Sequence[Event]) -> NDArray[np.uint8]:
    """Each event's letter, or "?"."""
    phases = [event.ph for event in events]
    letters = "".join(phases)
    if len(letters) != len(phases) or "" in phases:
        letters = "".join(phase if len(phase) == 1 else "?" for phase in phases)
    return np.frombuffer(letters.encode("ascii", "replace"), np.uint8)


def _links_in(args: bytes) -> Sequence[Autograd]:
    try:
        return _decode_autograd(b"[%b]" % args.replace(b"\0", b",")) if b'"Sequence number"' in args else ()
    except msgspec.ValidationError:  # Some other tool's use of the key.
        return ()


def _sequences(links: Sequence[Autograd], count: int) -> Ints:
    if not links:
        return np.full(count, NO_SEQUENCE, np.int64)
    codes = np.fromiter([link.number for link in links], np.int64, count) * 2
    numbered = codes >= 0
    codes[numbered] += np.array(
        [link.forward_thread > 0 for link in compress(links, numbered.tolist())], bool
    )
    return np.maximum(codes, NO_SEQUENCE)
