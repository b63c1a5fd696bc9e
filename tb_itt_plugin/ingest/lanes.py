"""A recording's tracks as lanes: streams of edges that nest, under the call tree's label numbers."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from tb_itt_plugin.ingest.call_tree import CallTree
from tb_itt_plugin.ingest.nesting import EdgesInMemory, nest, pack_into_rows
from tb_itt_plugin.ingest.pairing import NO_EDGES
from tb_itt_plugin.ingest.roles import LOOP_ROLES, Certainty, Meaning, with_custom_functions
from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import CUT, END, Edges, EdgeStream, Intervals, Recording, Track


@dataclass
class Lane:
    track: Track
    stream: EdgeStream
    # The track of the thread that it came from, which differs for ranges that did not nest there.
    origin: str
    row: int = 0
    # Whether a later reading of a growing source starts with the same edges.
    append_only: bool = False

    @property
    def key(self) -> tuple[str, int]:
        return self.track.key, self.row

    def position_at(self, time_ns: int, start: int) -> int:
        size = len(self.stream)
        if start >= size or self.stream.time_at(start) >= time_ns:
            return start
        # From the first edge, so that all searches begin with the same few pages.
        return max(start, bisect_left(range(size), time_ns, key=self.stream.time_at))


class Lanes:
    def __init__(self, recording: Recording, tree: CallTree) -> None:
        self._tree = tree
        # From the importer's label numbers to the tree's. END and CUT index from the back, onto themselves.
        has_slices = any(track.slices is not None for track in recording.tracks)
        labels = with_custom_functions(recording.labels) if has_slices else []
        self._label_ids = np.array([*map(tree.label_id, labels), CUT, END], np.int32)
        self._crossing = 0
        self.all = [lane for track in recording.tracks for lane in self._split(track)]
        self.tracks = {lane.track.key: lane.track for lane in self.all}
        last_times = [lane.stream.time_at(len(lane.stream) - 1) for lane in self.all if len(lane.stream)]
        self.last_edge_ns = max(last_times, default=0)

    def read(self, lane: Lane, start: int, stop: int) -> Edges:
        if start >= stop:
            return NO_EDGES
        edges = lane.stream.read(start, stop)
        return Edges(edges.time_ns, self._label_ids.take(edges.label))

    def notices(self) -> list[Notice]:
        if not self._crossing:
            return []
        text = (
            f"{self._crossing:,} ranges overlap others on their thread without nesting. They keep their times, "
            "on a lane of their own, and have no self time."
        )
        return [Notice("ranges-do-not-nest", text, "info")]

    def _split(self, track: Track) -> list[Lane]:
        if track.slices is None:
            return [Lane(track, EdgesInMemory(NO_EDGES), track.key, append_only=True)]
        if not isinstance(track.slices, Intervals):
            return [Lane(track, track.slices, track.key, append_only=True)]
        # A kernel that runs within the time of another is not its child.
        if track.kind in ("async", "device"):
            return _rows(track, track.slices, track.key)
        meanings = [self._tree.meanings[index] for index in self._label_ids[:-2].tolist()]
        edges, crossing = nest(track.slices, np.array([_priority(meaning) for meaning in meanings], np.int32))
        self._crossing += len(crossing.label)
        extra = replace(
            track,
            key=f"{track.key}+overlapping",
            name=f"{track.name} (overlapping)",
            kind="async",
            samples=None,
        )
        return [Lane(track, EdgesInMemory(edges), track.key), *_rows(extra, crossing, track.key)]


def _rows(track: Track, intervals: Intervals, origin: str) -> list[Lane]:
    return [
        Lane(track, EdgesInMemory(edges), origin, row) for row, edges in enumerate(pack_into_rows(intervals))
    ]


def _priority(meaning: Meaning) -> int:
    """Ops stay in the call tree at all costs. torch's ProfilerStep, which straddles users' ranges, goes first."""
    if meaning.role in (Role.OP, Role.PRIMITIVE, Role.MODULE):
        return 3
    if meaning.certainty is Certainty.NUMBERED:
        return 0
    return 2 if meaning.role in LOOP_ROLES else 1
