"""A process's side files: what does not nest, counters, step readings and thread names."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.importers.capture.labels import ProcessLabels
from tb_itt_plugin.importers.capture.losses import Losses
from tb_itt_plugin.importers.capture.records import StreamFile, Words, label_ids_of, tags_of, times_of, whole
from tb_itt_plugin.model.arrays.columns import Columns, Groups, concatenate, take
from tb_itt_plugin.model.recording import INPUTS, Counter, Intervals, Ints, StepReadings
from tb_itt_plugin.model.settings import SETTINGS

# Where several threads serve requests, each has its own.
_OF_EACH_THREAD = (SETTINGS, INPUTS, "compile_s", "untimed")


class _Kind(IntEnum):
    BEGIN = 1
    END = 2
    SPAN = 3
    VALUE = 4
    THREAD_NAME = 5
    PAUSE = 6
    RESUME = 7
    IGNORED = 8
    PYTHON_THREAD = 9
    READINGS = 10


class Place(NamedTuple):
    """Where a range is drawn: beside its thread, or on a lane that the program named."""

    tid: int
    lane: str | None = None


class _Record(NamedTuple):
    time_ns: int
    value: int
    label: int
    kind: int
    tid: int


class SideRecords:
    def __init__(
        self, files: list[StreamFile], labels: ProcessLabels, origin_ns: int, losses: Losses
    ) -> None:
        self._labels = labels
        self._origin_ns = origin_ns
        self._losses = losses
        records = concatenate([*map(self._load, files)] or [self._columns(np.empty((0, 4), np.uint64), 0)])
        is_in_order = (records["time_ns"][:-1] <= records["time_ns"][1:]).all()
        self._records = (
            records if is_in_order else take(records, np.argsort(records["time_ns"], kind="stable"))
        )
        losses.nameless_records += labels.count_lost(records["label"])
        losses.pauses += len(self._rows(_Kind.PAUSE))
        losses.ignored |= {labels.entry(own.label).name for own in self._of_kind(_Kind.IGNORED)}

    @property
    def last_ns(self) -> int:
        return int(self._records["time_ns"].max(initial=0))

    def thread_names(self) -> dict[int, str]:
        return {own.tid: self._labels.entry(own.label).name for own in self._of_kind(_Kind.THREAD_NAME)}

    def python_threads(self) -> dict[int, str]:
        return {own.value: self._labels.entry(own.label).name for own in self._of_kind(_Kind.PYTHON_THREAD)}

    def ranges(self, last_ns: int) -> dict[Place, Intervals]:
        """Those that never ended are known up to `last_ns`."""
        rows: dict[Place, list[tuple[int, int, int, bool]]] = defaultdict(list)
        begun: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for time_ns, value, label, kind, tid in self._of_kind(_Kind.BEGIN, _Kind.END, _Kind.SPAN):
            if kind == _Kind.BEGIN:
                begun[value].append((time_ns, label, tid))
            elif kind == _Kind.SPAN:
                entry, end_ns = self._labels.entry(label), value - self._origin_ns
                self._losses.early_spans += time_ns < 0
                if end_ns >= max(0, time_ns):
                    place = Place(0, entry.description) if entry.kind == "span" else Place(tid)
                    rows[place].append((max(0, time_ns), end_ns, label, False))
            elif value in begun:
                start_ns, label, tid = begun[value].pop()
                rows[Place(tid)].append((start_ns, time_ns, label, False))
                if not begun[value]:
                    del begun[value]
            else:
                self._losses.unmatched_ends += 1
        for start_ns, label, tid in (begin for begins in begun.values() for begin in begins):
            # In ITT an event needs no end: without one it marks a moment.
            lasts = self._labels.entry(label).kind != "event"
            rows[Place(tid)].append((start_ns, last_ns if lasts else start_ns, label, lasts))
        return {place: self._intervals(rows[place]) for place in rows}

    def series(self, pid: int) -> tuple[list[Counter], list[StepReadings]]:
        counters, readings = [], []
        records, values = self._records, self._rows(_Kind.VALUE, _Kind.READINGS)
        for rows in (values[own] for own in Groups(records["label"][values]).members()):
            entry = self._labels.entry(int(records["label"][rows[0]]))
            threads = [rows[own] for own in Groups(records["tid"][rows]).members()]
            if entry.kind == "reading" and entry.name in _OF_EACH_THREAD:
                for own in threads:
                    value, tid = records["value"][own].view(np.float64), int(records["tid"][own[0]])
                    readings.append(StepReadings(pid, entry.name, records["time_ns"][own], value, tid))
                continue
            # Readings are the whole process's, and ingest gives them to the thread with the most steps.
            own = max(threads, key=len) if entry.kind == "reading" else rows
            time_ns, value = records["time_ns"][own], records["value"][own].view(np.float64)
            if records["kind"][own[0]] == _Kind.READINGS:
                columns = np.column_stack([value.view(np.int64), records["second"][own]]).view(np.float32).T
                # Without its label, there is no telling what they are.
                for key, column in zip(
                    entry.name.split() if entry.kind == "reading" else (), columns, strict=False
                ):
                    known = np.isfinite(column)
                    readings.append(StepReadings(pid, key, time_ns[known], column[known].astype(np.float64)))
            elif entry.kind == "reading":
                readings.append(StepReadings(pid, entry.name, time_ns, value))
            else:
                name = f"{entry.domain}: {entry.name}" if entry.domain else entry.name
                counters.append(Counter(name, "", time_ns, value, pid))
        return counters, readings

    def _load(self, file: StreamFile) -> Columns:
        words = file.read(0, file.count)
        is_whole = whole(words, 0)
        # Without a header, there is no telling damage from space that was never used.
        self._losses.damaged_records += int((~is_whole).sum()) if file.header_is_whole else 0
        return self._columns(words if is_whole.all() else words[is_whole], file.tid)

    def _columns(self, words: Words, tid: int) -> Columns:
        return {
            "time_ns": times_of(words) - self._origin_ns,
            "value": words.view(np.int64)[:, 1],
            "second": words.view(np.int64)[:, 2],
            "label": label_ids_of(words).copy(),
            "kind": tags_of(words).copy(),
            "tid": np.full(len(words), tid),
        }

    def _rows(self, *kinds: _Kind) -> Ints:
        return np.flatnonzero(np.any([self._records["kind"] == int(kind) for kind in kinds], axis=0))

    def _of_kind(self, *kinds: _Kind) -> Iterator[_Record]:
        rows = self._rows(*kinds)
        return map(_Record, *(self._records[name][rows].tolist() for name in _Record._fields))

    def _intervals(self, rows: list[tuple[int, int, int, bool]]) -> Intervals:
        start_ns, end_ns, ids, unfinished = np.array(rows, np.int64).T
        return Intervals(
            start_ns, end_ns, self._labels.numbers_of(ids.astype(np.int32)), unfinished.astype(bool)
        )
