"""Carries a lane's open slices from one chunk into the next."""

from dataclasses import dataclass, field

import numpy as np

from tb_itt_plugin.ingest.call_tree import CallTree
from tb_itt_plugin.ingest.pairing import NO_EDGES, pair
from tb_itt_plugin.model.arrays.columns import Columns, take
from tb_itt_plugin.model.recording import Edges, Ids, Ints


@dataclass(frozen=True)
class LaneState:
    position: int = 0
    still_open: Edges = NO_EDGES
    # For each open slice, the time of its children that have ended.
    child_ns: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    stray_ends: int = 0


@dataclass
class Running:
    """The innermost call path from each time until the next; -1 outside any."""

    time_ns: Ints
    node: Ids

    def at(self, time_ns: Ints) -> Ids:
        return self.node[np.searchsorted(self.time_ns, time_ns, side="right") - 1]


def advance(
    state: LaneState, piece: Edges, position: int, tree: CallTree
) -> tuple[LaneState, Columns, Running]:
    """The new state, the slices that ended in the piece (by depth, then start), and what ran when."""
    paired = pair(state.still_open, piece)
    time_ns, label = paired.edges
    (parents, first_children), is_open = paired.families(), paired.open
    parent = np.repeat(np.append(-1, parents), np.diff(first_children, prepend=0, append=len(is_open)))
    node = tree.nodes_of(label.take(paired.begin), paired.depth, parent)

    start_ns = time_ns.take(paired.begin)
    duration_ns = time_ns.take(paired.end, mode="clip") - start_ns
    duration_ns[is_open] = 0
    child_ns = np.zeros(len(node), np.int64)
    child_ns[parents] = np.add.reduceat(duration_ns, first_children)
    carried = paired.begin < len(state.child_ns)
    child_ns[carried] += state.child_ns

    running = np.full(2 * len(node) + 1, -1, np.int32)
    running[1:][paired.begin] = node
    running[1:][paired.end] = np.append(node, np.int32(-1)).take(parent)

    slices: Columns = {
        "depth": paired.depth,
        "start_ns": start_ns,
        "duration_ns": duration_ns,
        "child_ns": child_ns,
        "node": node,
        "label": tree.labels_of(node),
        "unfinished": paired.cut,
        "carried": carried,
    }
    return (
        LaneState(position, paired.still_open, child_ns[is_open], state.stray_ends + paired.stray_ends),
        take(slices, ~is_open),
        Running(np.append(-1, time_ns), running[: len(label) + 1]),
    )
