"""A first pass that finds epochs, steps and waits, so that the second knows where every slice belongs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.ingest.call_tree import CallTree
from tb_itt_plugin.ingest.lanes import Lane, Lanes
from tb_itt_plugin.ingest.pairing import NO_EDGES, pair
from tb_itt_plugin.ingest.roles import LOOP_ROLES, Meaning
from tb_itt_plugin.model.recording import Edges

_PIECE = 1 << 18


class LoopRange(NamedTuple):
    """An epoch, a step or a wait."""

    start_ns: int
    end_ns: int
    meaning: Meaning
    thread: str  # A track's key.
    unfinished: bool
    # Where it is drawn, which is another track if it did not nest on its thread.
    track: str
    depth: int


@dataclass(frozen=True)
class _Scanned:
    position: int = 0
    still_open: Edges = NO_EDGES
    found: list[LoopRange] = field(default_factory=list)


@dataclass
class LoopScan:
    """Remembers how far each lane was read, so that a grown recording costs only what is new."""

    _lanes: dict[tuple[str, int], _Scanned] = field(default_factory=dict)

    def forget(self, is_done: Callable[[LoopRange], bool]) -> None:
        self._lanes = {
            key: replace(own, found=[each for each in own.found if not is_done(each)])
            for key, own in self._lanes.items()
        }

    def scan(
        self, lanes: Lanes, tree: CallTree, end_ns: int, advance: Callable[[int], None]
    ) -> list[LoopRange]:
        """Outer first, in time order."""
        ranges = []
        for lane in lanes.all:
            # A device's copy of a step is not another step.
            if lane.track.kind == "device":
                continue
            scanned = _scan_lane(lanes, lane, tree, self._lanes.get(lane.key, _Scanned()), advance)
            if lane.append_only:
                self._lanes[lane.key] = scanned
            ranges += scanned.found
            starts, labels = (column.tolist() for column in scanned.still_open)
            ranges += [
                LoopRange(
                    starts[depth], end_ns, tree.meanings[label], lane.origin, True, lane.track.key, depth
                )
                for depth, label in enumerate(labels)
                if tree.meanings[label].role in LOOP_ROLES
            ]
        return sorted(ranges, key=lambda each: (each.start_ns, -each.end_ns))


def _scan_lane(
    lanes: Lanes, lane: Lane, tree: CallTree, scanned: _Scanned, advance: Callable[[int], None]
) -> _Scanned:
    still_open, found, size = scanned.still_open, scanned.found.copy(), len(lane.stream)
    for start in range(scanned.position, size, _PIECE):
        stop = min(start + _PIECE, size)
        piece = lanes.read(lane, start, stop)
        # END and CUT index from the back.
        is_wanted = np.array([*(meaning.role in LOOP_ROLES for meaning in tree.meanings), False, False])
        paired = pair(still_open, piece, is_wanted)
        time_ns, label = paired.edges
        rows = np.flatnonzero(is_wanted[label[paired.begin]] & ~paired.open)
        begin = paired.begin[rows]
        found += map(
            LoopRange,
            time_ns[begin].tolist(),
            time_ns[paired.end[rows]].tolist(),
            [tree.meanings[index] for index in label[begin].tolist()],
            [lane.origin] * len(rows),
            paired.cut[rows].tolist(),
            [lane.track.key] * len(rows),
            (paired.depth[rows] + lane.row).tolist(),
        )
        still_open = paired.still_open
        advance(stop - start)
    return _Scanned(size, still_open, found)
