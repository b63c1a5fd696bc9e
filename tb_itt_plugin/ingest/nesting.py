"""Turns intervals into begins and ends. Those that do not nest are set aside, never dropped."""

import heapq
from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.ingest.pairing import NO_EDGES, pair
from tb_itt_plugin.model.recording import CUT, END, Edges, Ids, Intervals, Ints, Mask

# Pairing takes many times the room of its edges, so it goes a piece at a time.
_PIECE_EDGES = 1 << 16


@dataclass
class EdgesInMemory:
    edges: Edges

    def __len__(self) -> int:
        return len(self.edges.label)

    def time_at(self, position: int) -> int:
        return int(self.edges.time_ns[position])

    def read(self, start: int, stop: int) -> Edges:
        return Edges(self.edges.time_ns[start:stop], self.edges.label[start:stop])


def nest(intervals: Intervals, priority: Ids) -> tuple[Edges, Intervals]:
    """The edges of the intervals that nest, and the rest.

    Of two that cross, the one whose label has less `priority` gives way, or else the later.
    """
    kept = _outer_first(intervals)
    crossing = [kept[:0]]
    while True:
        nested = _subset(intervals, kept)
        edges, end_positions = _as_if_nested(nested)
        # Counting begins and ends gives a slice another's end exactly where some cross.
        candidates = np.flatnonzero(edges.time_ns[end_positions] != nested.end_ns)
        if not len(candidates):
            if nested.unfinished is not None:
                edges.label[end_positions[nested.unfinished]] = CUT
            return edges, _subset(intervals, np.concatenate(crossing))
        evicted = candidates[_giving_way(_subset(nested, candidates), priority)]
        crossing.append(kept[evicted])
        kept = np.delete(kept, evicted)


def pack_into_rows(intervals: Intervals) -> list[Edges]:
    """Spreads intervals over as few rows as hold them without overlap."""
    ordered = _subset(intervals, _outer_first(intervals))
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    rows: list[list[int]] = []
    for index, (start_ns, end_ns) in enumerate(
        zip(ordered.start_ns.tolist(), ordered.end_ns.tolist(), strict=True)
    ):
        while busy and busy[0][0] <= start_ns:
            heapq.heappush(free, heapq.heappop(busy)[1])
        if not free:
            free.append(len(rows))
            rows.append([])
        row = heapq.heappop(free)
        rows[row].append(index)
        heapq.heappush(busy, (end_ns, row))
    return [_one_after_another(_subset(ordered, np.array(row))) for row in rows]


def _one_after_another(intervals: Intervals) -> Edges:
    label = np.full((len(intervals.label), 2), END, np.int32)
    label[:, 0] = intervals.label
    if intervals.unfinished is not None:
        label[intervals.unfinished, 1] = CUT
    return Edges(np.column_stack([intervals.start_ns, intervals.end_ns]).ravel(), label.ravel())


def _outer_first(intervals: Intervals) -> Ints:
    # Starts are nearly in order and seldom equal, so this is much faster than sorting all by both times.
    order = np.argsort(intervals.start_ns, kind="stable")
    is_equal = np.diff(intervals.start_ns[order]) == 0
    tied = np.flatnonzero(np.append(is_equal, False) | np.insert(is_equal, 0, False))
    rows = order[tied]
    order[tied] = rows[np.lexsort((-intervals.end_ns[rows], intervals.start_ns[rows]))]
    return order


def _subset(intervals: Intervals, rows: Ints) -> Intervals:
    unfinished = None if intervals.unfinished is None else intervals.unfinished[rows]
    return Intervals(intervals.start_ns[rows], intervals.end_ns[rows], intervals.label[rows], unfinished)


def _as_if_nested(intervals: Intervals) -> tuple[Edges, Ints]:
    """The edges of intervals that come outer first, and the position of the end that pairs with each."""
    count = len(intervals.label)
    instant = intervals.end_ns == intervals.start_ns
    # They are nearly in order, which only the stable sort gains by.
    ends_ns = np.sort(intervals.end_ns, kind="stable")
    begin = np.searchsorted(ends_ns, intervals.start_ns, side="right")
    begin -= np.searchsorted(intervals.start_ns[instant], intervals.start_ns, side="right")
    begin += np.arange(count)
    begin[1:] += np.cumsum(instant[:-1])
    # While they are paired, begins carry their interval's number in place of its label.
    label = np.full(2 * count, END, np.int32)
    label[begin] = np.arange(count, dtype=np.int32)
    time_ns = np.empty(2 * count, np.int64)
    time_ns[begin] = intervals.start_ns
    time_ns[label == END] = ends_ns
    del ends_ns

    end_of = np.empty(count, np.int64)
    still_open = NO_EDGES
    for start in range(0, 2 * count, _PIECE_EDGES):
        piece = slice(start, start + _PIECE_EDGES)
        paired = pair(still_open, Edges(time_ns[piece], label[piece]))
        end_of[paired.edges.label[paired.begin]] = paired.end + start - len(still_open.label)
        still_open = paired.still_open
    label[begin] = intervals.label
    return Edges(time_ns, label), end_of


def _giving_way(intervals: Intervals, priority: Ids) -> Mask:
    ends, priorities = intervals.end_ns.tolist(), priority[intervals.label].tolist()
    evicted = np.zeros(len(ends), bool)
    stack: list[int] = []
    for index, start_ns in enumerate(intervals.start_ns.tolist()):
        while stack and ends[stack[-1]] <= start_ns:
            stack.pop()
        crossed = len(stack)
        while (
            crossed
            and ends[stack[crossed - 1]] < ends[index]
            and priorities[stack[crossed - 1]] < priorities[index]
        ):
            crossed -= 1
        if crossed and ends[stack[crossed - 1]] < ends[index]:
            evicted[index] = True
        else:
            evicted[stack[crossed:]] = True
            stack[crossed:] = [index]
    return evicted
