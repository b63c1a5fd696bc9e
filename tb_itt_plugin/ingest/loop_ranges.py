"""A first pass that finds epochs, steps and waits, so that the second knows where every slice belongs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypedDict

import numpy as np

from tb_itt_plugin.ingest.call_tree import CallTree
from tb_itt_plugin.ingest.lanes import Lane, Lanes
from tb_itt_plugin.ingest.pairing import NO_EDGES, outline, pair
from tb_itt_plugin.ingest.roles import LOOP_ROLES
from tb_itt_plugin.model.arrays.columns import concatenate, take
from tb_itt_plugin.model.arrays.parallel import in_order
from tb_itt_plugin.model.recording import Edges, Ids, Ints, Mask

# So many edges are outlined at once, in about that time.
_PIECE, _PIECE_S = 1 << 18, 0.003


class LoopRanges(TypedDict):
    """Epochs, steps and waits."""

    start_ns: Ints
    end_ns: Ints
    unfinished: Mask
    label: Ids
    thread_track: Ids
    # Where it is drawn, which is another track if it did not nest on its thread.
    track: Ids
    depth: Ids


_NO_RANGES = LoopRanges(
    start_ns=NO_EDGES.time_ns,
    end_ns=NO_EDGES.time_ns,
    unfinished=np.empty(0, bool),
    label=NO_EDGES.label,
    thread_track=NO_EDGES.label,
    track=NO_EDGES.label,
    depth=NO_EDGES.label,
)


@dataclass(frozen=True)
class _Scanned:
    position: int = 0
    still_open: Edges = NO_EDGES
    ended: LoopRanges = field(default_factory=_NO_RANGES.copy)


@dataclass
class LoopScan:
    """Remembers how far each lane was read, so that a grown recording costs only what is new."""

    _lanes: dict[tuple[str, int], _Scanned] = field(default_factory=dict)

    def forget(self, is_done: Callable[[LoopRanges], Mask]) -> None:
        self._lanes = {
            key: replace(own, ended=take(own.ended, ~is_done(own.ended))) for key, own in self._lanes.items()
        }

    def scan(
        self,
        lanes: Lanes,
        tree: CallTree,
        track_ids: Mapping[str, int],
        end_ns: int,
        advance: Callable[[int], None],
    ) -> LoopRanges:
        """Outer first, in time order."""
        found = [_NO_RANGES]
        # END and CUT index from the back.
        is_wanted = np.array([*(meaning.role in LOOP_ROLES for meaning in tree.meanings), False, False])
        for lane in lanes.all:
            # A device's copy of a step is not another step.
            if lane.track.kind == "device":
                continue
            scanned, size = self._lanes.get(lane.key, _Scanned()), len(lane.stream)
            still_open, ended = scanned.still_open, [scanned.ended]
            starts = range(scanned.position, size, _PIECE)
            outlined = partial(_outline, lanes, lane, is_wanted)
            for start, edges in zip(starts, in_order(outlined, starts, len(starts) * _PIECE_S), strict=True):
                paired = pair(still_open, edges)
                time_ns, label = paired.edges
                rows = np.flatnonzero(is_wanted[label[paired.begin]] & ~paired.open)
                begins = Edges(time_ns[paired.begin[rows]], label[paired.begin[rows]])
                ends_ns = time_ns[paired.end[rows]]
                ended.append(_ranges(lane, track_ids, begins, ends_ns, paired.cut[rows], paired.depth[rows]))
                still_open = paired.still_open
                advance(min(_PIECE, size - start))
            scanned = _Scanned(size, still_open, concatenate(ended))
            if lane.append_only:
                self._lanes[lane.key] = scanned
            depth = np.arange(len(still_open.label), dtype=np.int32)
            cut = _ranges(lane, track_ids, still_open, np.full(len(depth), end_ns), depth >= 0, depth)
            found += [scanned.ended, take(cut, is_wanted[cut["label"]])]
        ranges = concatenate(found)
        return take(ranges, np.lexsort((-ranges["end_ns"], ranges["start_ns"])))


def _outline(lanes: Lanes, lane: Lane, is_wanted: Mask, start: int) -> Edges:
    return outline(lanes.read(lane, start, min(start + _PIECE, len(lane.stream))), is_wanted)


def _ranges(
    lane: Lane, track_ids: Mapping[str, int], begins: Edges, end_ns: Ints, unfinished: Mask, depth: Ids
) -> LoopRanges:
    return LoopRanges(
        start_ns=begins.time_ns,
        end_ns=end_ns,
        unfinished=unfinished,
        label=begins.label,
        thread_track=np.full(len(depth), track_ids[lane.origin], np.int32),
        track=np.full(len(depth), track_ids[lane.track.key], np.int32),
        depth=depth + lane.row,
    )
