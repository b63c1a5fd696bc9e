"""Every range of a trace as columns, on the trace's own clock."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.model.recording import Ids, Ints

# As an end: the range never finished.
OPEN = np.iinfo(np.int64).max
NO_SEQUENCE = -1


class Ranges(NamedTuple):
    start_ns: Ints
    end_ns: Ints
    label: Ids
    track: Ids
    # Autograd's number for the op, times two, plus one for a backward op.
    sequence: Ints


def ranges_of(rows: Iterable[tuple[int, int, int, int]]) -> Ranges:
    """From rows of start, end, label and track."""
    start_ns, end_ns, label, track = np.fromiter(rows, np.dtype((np.int64, 4))).T
    sequence = np.full(len(label), NO_SEQUENCE, np.int64)
    return Ranges(start_ns, end_ns, label.astype(np.int32), track.astype(np.int32), sequence)


def joined(parts: list[Ranges]) -> Ranges:
    """Empties `parts`, so that only one column at a time exists twice."""
    columns = [list(column) for column in zip(ranges_of([]), *parts, strict=True)]
    parts.clear()
    return Ranges(*(np.concatenate(columns.pop(0)) for _ in Ranges._fields))


def rows_by_track(track: Ids) -> dict[int, Ints]:
    order = np.argsort(track, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(track[order])) + 1)
    return {int(track[rows[0]]): rows for rows in groups if len(rows)}
