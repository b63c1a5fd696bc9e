"""Every range of a trace as columns, on the trace's own clock."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.model.arrays.columns import last_holding
from tb_itt_plugin.model.recording import Ids, Ints, Mask

# As an end: the range never finished.
OPEN = np.iinfo(np.int64).max
NO_SEQUENCE = -1
NOT_INSIDE = -1


class Ranges(NamedTuple):
    start_ns: Ints
    end_ns: Ints
    label: Ids
    track: Ids
    # Autograd's number for the op, times two, plus one for a backward op. For a kernel and the call that
    # launched it, their correlation, times two.
    sequence: Ints


def ranges_of(rows: Iterable[tuple[int, int, int, int]]) -> Ranges:
    """From rows of start, end, label and track."""
    start_ns, end_ns, label, track = np.fromiter(rows, np.dtype((np.int64, 4))).T
    sequence = np.full(len(label), NO_SEQUENCE, np.int64)
    return Ranges(start_ns, end_ns, label.astype(np.int32), track.astype(np.int32), sequence)


class GrowingRanges:
    """Its buffers grow in place, so no range ever exists twice."""

    def __init__(self) -> None:
        self._buffers = [bytearray() for _ in Ranges._fields]

    def add(self, ranges: Ranges) -> None:
        for buffer, column in zip(self._buffers, ranges, strict=True):
            buffer += np.asarray(column).tobytes()

    def take(self) -> Ranges:
        buffers, self._buffers = self._buffers, []
        return Ranges._make(map(np.frombuffer, buffers, (np.int64, np.int64, np.int32, np.int32, np.int64)))


def without(ranges: Ranges, unwanted: Mask) -> Ranges:
    return Ranges._make(column[~unwanted] for column in ranges)


def rows_by_track(track: Ids) -> dict[int, Ints]:
    order = np.argsort(track, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(track[order])) + 1)
    return {int(track[rows[0]]): rows for rows in groups if len(rows)}


def innermost(ranges: Ranges, rows: Ints, times_ns: Ints) -> Ints:
    """For each time, which of these nested ranges is the innermost to hold it."""
    rows = rows[np.lexsort((-ranges.end_ns[rows], ranges.start_ns[rows]))]
    return np.append(rows, NOT_INSIDE)[last_holding(ranges.start_ns[rows], ranges.end_ns[rows], times_ns)]
