"""Pairs one thread's begins and ends into nested slices, a piece at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import CUT, Edges, Ids, Ints, Mask

MAX_DEPTH = 10_000

NO_EDGES = Edges(np.empty(0, np.int64), np.empty(0, np.int32))


@dataclass
class Paired:
    """Slices by depth, then start. A slice is open if its end has not come yet."""

    edges: Edges
    begin: Ints  # Positions in `edges`.
    end: Ints  # Past the last of them while open.
    depth: Ids
    stray_ends: int  # Ends that had no begin; they are not in `edges`.

    @cached_property
    def open(self) -> Mask:
        return self.end >= len(self.edges.label)

    @property
    def still_open(self) -> Edges:
        """The begins to put before the next piece."""
        begin = self.begin[self.open]
        return Edges(self.edges.time_ns[begin], self.edges.label[begin])

    @property
    def cut(self) -> Mask:
        if self.edges.label.min(initial=0) > CUT:
            return np.zeros(len(self.end), bool)
        cut: Mask = ~self.open & (self.edges.label.take(self.end, mode="clip") == CUT)
        return cut

    def families(self) -> tuple[Ints, Ints]:
        """The slices that have children, and the first child of each. The others follow it."""
        follows_its_parent = (self.begin[1:] - self.end[:-1] != 1) & (self.depth[1:] > 0)
        return np.flatnonzero(self.end - self.begin > 1), np.flatnonzero(follows_its_parent) + 1


def pair(still_open: Edges, piece: Edges) -> Paired:
    time_ns = np.concatenate([still_open.time_ns, piece.time_ns])
    label = np.concatenate([still_open.label, piece.label])
    depth_after = depths_after(label)
    stray_ends = -int(depth_after.min(initial=0))
    if stray_ends:
        floor = np.minimum(np.minimum.accumulate(depth_after), 0)
        kept = np.flatnonzero(np.diff(floor, prepend=0) == 0)
        time_ns, label, depth_after = time_ns[kept], label[kept], (depth_after - floor)[kept]
    if (deepest := int(depth_after.max(initial=0))) > MAX_DEPTH:
        raise InputError(f"Tasks nest more than {MAX_DEPTH:,} deep. Some that begin probably never end.")

    # With an end for each open slice, begins and ends take turns on every level. Narrow numbers sort fastest.
    left_open = np.arange(depth_after[-1] if len(label) else 0)[::-1]
    level = np.concatenate([depth_after, left_open], dtype=np.min_scalar_type(deepest), casting="unsafe")
    level[: len(label)] -= label >= 0
    order = np.argsort(level, kind="stable")
    begin, end = order[::2].copy(), order[1::2].copy()
    return Paired(Edges(time_ns, label), begin, end, level.take(begin).astype(np.int32), stray_ends)


def depths_after(label: Ids) -> Ids:
    steps: Ids = label >> 31 | 1
    return np.cumsum(steps, out=steps)


def outline(piece: Edges, wanted: Mask) -> Edges:
    """Without the slices that begin and end in the piece below all wanted labels. END and CUT index `wanted` too."""
    if not len(piece.label):
        return piece
    depth_after = depths_after(piece.label)
    level = depth_after - (piece.label >= 0)
    kept = np.flatnonzero(level <= level[wanted.take(piece.label)].max(initial=level.min()))
    # Before those come the ends of what began earlier, and after them the begins of what ends later.
    lowest_so_far = np.minimum.accumulate(np.append(0, depth_after[: kept[0]]))
    lowest_to_come = np.minimum.accumulate(depth_after[: kept[-1] : -1])[::-1]
    begins = kept[-1] + 1 + np.flatnonzero(level[kept[-1] + 1 :] < lowest_to_come)
    kept = np.concatenate([np.flatnonzero(np.diff(lowest_so_far)), kept, begins])
    return Edges(piece.time_ns[kept], piece.label[kept])
