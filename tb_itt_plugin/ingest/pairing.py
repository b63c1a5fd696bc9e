"""Pairs one thread's begins and ends into nested slices, a piece at a time."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import CUT, Edges, Ints, Mask

MAX_DEPTH = 10_000

NO_EDGES = Edges(np.empty(0, np.int64), np.empty(0, np.int32))


@dataclass
class Paired:
    """Slices by depth, then start. A slice is open if its end has not come yet."""

    edges: Edges
    begin: Ints  # Positions in `edges`.
    end: Ints  # -1 while open.
    depth: Ints
    stray_ends: int  # Ends that had no begin; they are not in `edges`.

    @property
    def open(self) -> Mask:
        return self.end < 0

    @property
    def still_open(self) -> Edges:
        """The begins to put before the next piece."""
        begin = self.begin[self.open]
        return Edges(self.edges.time_ns[begin], self.edges.label[begin])

    @property
    def cut(self) -> Mask:
        cut: Mask = ~self.open & (self.edges.label[self.end] == CUT)
        return cut

    def parents(self) -> Ints:
        """Each slice's parent, or -1: the last to begin before it, one level up."""
        stride = len(self.edges.label)
        key = self.depth * stride + self.begin
        return np.searchsorted(key, key - stride) - 1


def pair(still_open: Edges, piece: Edges, wanted: Mask | None = None) -> Paired:
    """With `wanted`, which END and CUT must index too, slices below all of those labels are given only if open."""
    time_ns = np.concatenate([still_open.time_ns, piece.time_ns])
    label = np.concatenate([still_open.label, piece.label])
    depth_after = np.cumsum(np.where(label >= 0, 1, -1))
    stray_ends = -int(depth_after.min(initial=0))
    if stray_ends:
        floor = np.minimum(np.minimum.accumulate(depth_after), 0)
        kept = np.flatnonzero(np.diff(floor, prepend=0) == 0)
        time_ns, label, depth_after = time_ns[kept], label[kept], (depth_after - floor)[kept]
    if depth_after.max(initial=0) > MAX_DEPTH:
        raise InputError(f"Tasks nest more than {MAX_DEPTH:,} deep. Some that begin probably never end.")

    # On one level, begins and ends take turns, so sorting by level puts each end right after its begin.
    begins = label >= 0
    level = depth_after - begins
    if wanted is not None:
        deepest = level[wanted[label]].max(initial=-1)
        kept = np.flatnonzero((level <= deepest) | (level < np.minimum.accumulate(depth_after[::-1])[::-1]))
        time_ns, label, begins, level = time_ns[kept], label[kept], begins[kept], level[kept]
    order = np.argsort(level.astype(np.uint16), kind="stable")
    is_begin = np.append(begins[order], True)
    at = np.flatnonzero(is_begin[:-1])
    end = np.where(is_begin[at + 1], -1, np.append(order, -1)[at + 1])
    return Paired(Edges(time_ns, label), order[at], end, level[order[at]], stray_ends)
