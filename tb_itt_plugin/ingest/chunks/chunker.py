"""Cuts a recording into chunks, and writes each."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.ingest.call_tree import CallTree
from tb_itt_plugin.ingest.chunks.asides import find_asides
from tb_itt_plugin.ingest.chunks.lane_state import LaneState, Running, advance
from tb_itt_plugin.ingest.chunks.node_kinds import NodeKinds
from tb_itt_plugin.ingest.chunks.rollups import thinned
from tb_itt_plugin.ingest.chunks.run_sums import RunSums
from tb_itt_plugin.ingest.chunks.samples import attribute
from tb_itt_plugin.ingest.chunks.stacks import StackPlacer
from tb_itt_plugin.ingest.chunks.step_parts import StepPieces, split_steps, with_blocking
from tb_itt_plugin.ingest.chunks.tables import chunk_tables, step_counts, step_parts
from tb_itt_plugin.ingest.lanes import Lane, Lanes
from tb_itt_plugin.ingest.pairing import depths_after
from tb_itt_plugin.ingest.training_loop import TrainingLoop
from tb_itt_plugin.model.arrays.columns import Columns, concatenate, length
from tb_itt_plugin.model.arrays.parallel import MOST_FORKS, in_turns
from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.model.recording import CUT, Edges, Recording, Track
from tb_itt_plugin.model.sites import SiteKind
from tb_itt_plugin.store.cache import StoredFile
from tb_itt_plugin.store.writer import Writer

# Twice as many are no faster, and leave a long run's heap scattered over more than 512 MB.
CHUNK_EDGES = 1 << 18
_EDGE_S = 8e-8  # About, on a fast core.
_MOST_COLLECTIVES = 300
_NOTHING_RUNNING = Running(np.array([-1]), np.array([-1], np.int32))


@dataclass
class Position:
    """How far the second pass has come."""

    time_ns: int = 0
    chunks: int = 0
    unfinished: int = 0
    unfinished_in_workers: int = 0  # Among those.
    collectives_ns: tuple[int, ...] = ()
    lanes: dict[tuple[str, int], LaneState] = field(default_factory=dict)
    track_ids: dict[str, int] = field(default_factory=dict)
    track_slices: Counter[int] = field(default_factory=Counter)
    track_rows: Counter[int] = field(default_factory=Counter)

    def of(self, lane: Lane) -> LaneState:
        return self.lanes.get(lane.key, LaneState())


class _Chunk(NamedTuple):
    """A stretch of time whose edges are paired. The rest of the work on it changes nothing, so any fork may do it."""

    number: int
    span_ns: tuple[int, int]
    edges: int
    lanes: list[Lane]
    slices: list[Columns]
    running: dict[str, Running]  # By track.
    kinds: Columns


class _Turn(NamedTuple):
    """What pairing one chunk leaves for the next."""

    position: Position
    # The paths that each of the last chunks added to the call tree: all that a fork has missed since its own turn.
    paths: tuple[list[int], ...] = ()


class _Done(NamedTuple):
    number: int
    edges: int
    file: StoredFile | None
    tables: list[tuple[str, Columns | None]]


_Tables = Iterator[tuple[str, Columns | None]]


class Chunker:
    def __init__(
        self,
        recording: Recording,
        lanes: Lanes,
        tree: CallTree,
        loop: TrainingLoop,
        position: Position,
        sums: RunSums,
        writer: Writer,
    ) -> None:
        self._lanes = lanes
        self._tree = tree
        self._loop = loop
        self._position = position
        self._sums = sums
        self._writer = writer
        self._boundaries = loop.boundaries()
        self._spins = np.array([site.kind is SiteKind.SPIN for site in recording.sites], bool)
        self._kinds = NodeKinds(tree, loop.certainty.get(Role.EPOCH))
        self._stacks = recording.python_stacks and StackPlacer(recording.python_stacks, lanes.tracks, loop)
        # One entry for each step, and one for the step -1.
        self._untimed = np.zeros(loop.first_step + length(loop.steps) + 1, bool)
        for readings in recording.step_readings:
            if readings.key == "untimed":
                self._untimed[loop.steps_of(readings)[readings.value > 0]] = True
        self._untimed[-1] = False

    def edges_before(self, lanes: list[Lane], time_ns: int) -> int:
        positions = [self._position.of(lane).position for lane in lanes]
        return sum(lane.position_at(time_ns, at) - at for lane, at in zip(lanes, positions, strict=True))

    def write_until(
        self, lanes: list[Lane], limit_ns: int, is_last: bool, advance: Callable[[int], None]
    ) -> None:
        """`is_last` ends what is still open then. `advance` is told how many edges each chunk took."""

        def take(last: _Turn) -> tuple[_Turn, _Chunk] | None:
            self._catch_up(last)
            if self._position.time_ns >= limit_ns:
                return None
            cut_ns, known = self._next_cut(lanes, limit_ns), len(self._tree.paths)
            chunk = self._paired(lanes, cut_ns, is_last and cut_ns == limit_ns)
            return _Turn(self._position, (*last.paths, self._tree.paths[known:])[-MOST_FORKS:]), chunk

        work_s = self.edges_before(lanes, limit_ns) * _EDGE_S
        for turn, done in in_turns(take, self._finished, _Turn(self._position), work_s):
            self._catch_up(turn)
            if done.file:
                self._writer.add_chunk(done.number, done.file)
            for table, rows in done.tables:
                if rows:
                    self._append(table, rows)
            advance(done.edges)

    def stack_lookups(self) -> dict[str, list[tuple[object, ...]]]:
        return self._stacks.lookups(self._position.track_ids) if self._stacks else {}

    def _catch_up(self, turn: _Turn) -> None:
        if turn.position is not self._position:
            vars(self._position).update(vars(turn.position))
            for keys in turn.paths:
                self._tree.learn(keys)

    def _next_cut(self, lanes: list[Lane], limit_ns: int) -> int:
        """Where the next chunk ends: before it grows too large, and between steps if that can be."""
        start_ns = self._position.time_ns
        cut_ns = limit_ns
        for lane in lanes:
            position = self._position.of(lane).position + CHUNK_EDGES
            if position < len(lane.stream):
                cut_ns = min(cut_ns, max(lane.stream.time_at(position), start_ns + 1))
        while (edges := self.edges_before(lanes, cut_ns)) > 2 * CHUNK_EDGES and cut_ns > start_ns + 1:
            cut_ns = start_ns + max((cut_ns - start_ns) * CHUNK_EDGES // edges, 1)
        if cut_ns == limit_ns:
            return cut_ns
        between = self._boundaries[slice(*np.searchsorted(self._boundaries, (start_ns, cut_ns), "right"))]
        return int(between[-1]) if len(between) else cut_ns

    def _paired(self, lanes: list[Lane], cut_ns: int, closing: bool) -> _Chunk:
        """Takes the edges before `cut_ns`."""
        position = self._position
        taken = 0
        ended: list[tuple[Columns, Lane]] = []
        running: dict[str, Running] = {}
        for lane in sorted(lanes, key=lambda lane: (position.track_ids[lane.track.key], lane.row)):
            state = position.of(lane)
            stop = lane.position_at(cut_ns, state.position)
            if stop == state.position and not len(state.child_ns):
                continue
            taken += stop - state.position
            piece = self._lanes.read(lane, state.position, stop)
            if closing:
                piece = _closed(state.still_open, piece, cut_ns - 1)
            position.lanes[lane.key], slices, running[lane.track.key] = advance(
                state, piece, stop, self._tree
            )
            if length(slices):
                ended.append((slices, lane))

        kinds = self._kinds.so_far()
        placed = [self._placed(slices, lane, kinds) for slices, lane in ended]
        self._note_collectives(placed, kinds)
        chunk = _Chunk(position.chunks, (position.time_ns, cut_ns), taken, lanes, placed, running, kinds)
        position.chunks += not all(slices["carried"].all() for slices in placed)
        position.time_ns = cut_ns
        return chunk

    def _placed(self, slices: Columns, lane: Lane, kinds: Columns) -> Columns:
        position, track = self._position, self._position.track_ids[lane.track.key]
        slices["track"] = np.full(length(slices), track, np.int32)
        slices["depth"] += lane.row
        step, period = self._loop.lookup(lane.track).at(slices["start_ns"])

        meanings, label, periods = self._tree.meanings, slices["label"], self._loop.periods
        # An epoch can start in the very nanosecond of its first step.
        for row in np.flatnonzero(kinds["is_epoch"].take(slices["node"])):
            step[row], period[row] = -1, periods.get((meanings[label[row]].number, None), period[row])

        slices["step"], slices["period"] = step, period
        slices["timed"] = ~(slices["unfinished"] | self._untimed.take(step))
        slices["is_op"] = kinds["is_op"].take(slices["node"])
        position.track_slices[track] += length(slices)
        position.track_rows[track] = max(position.track_rows[track], int(slices["depth"][-1]) + 1)
        unfinished = int(np.count_nonzero(slices["unfinished"]))
        position.unfinished += unfinished
        position.unfinished_in_workers += unfinished * lane.track.in_loader_worker
        return slices

    def _note_collectives(self, placed: list[Columns], kinds: Columns) -> None:
        position, is_collective = self._position, kinds["is_collective"]
        if placed and len(position.collectives_ns) < _MOST_COLLECTIVES and is_collective.any():
            ends_ns = [(own["start_ns"] + own["duration_ns"])[is_collective[own["node"]]] for own in placed]
            in_turn = np.sort(np.concatenate(ends_ns)).tolist()
            position.collectives_ns = (*position.collectives_ns, *in_turn)[:_MOST_COLLECTIVES]

    def _append(self, table: str, rows: Columns) -> None:
        if table == "step_calls":
            all_rows, rows = rows, thinned(rows, self._sums.step_call_rows)
            self._sums.step_call_rows += length(rows)
            self._writer.append("step_parts", step_counts(all_rows, rows))
        elif table == "durations" and not length(rows := self._sums.ended_durations(rows)):
            return
        self._writer.append(table, rows)
        self._sums.add(table, rows, self._loop.periods)

    def _finished(self, chunk: _Chunk) -> _Done:
        """Writes the chunk's slices, and gives its rows of the other tables."""
        slices, tables = chunk_tables(concatenate(chunk.slices), chunk.number) if chunk.slices else (None, {})
        file = self._writer.write_chunk(chunk.number, slices) if slices else None
        return _Done(chunk.number, chunk.edges, file, [*self._tables_in_time(chunk), *tables.items()])

    def _tables_in_time(self, chunk: _Chunk) -> _Tables:
        """Those that go by what ran when."""
        pieces: dict[str, StepPieces | None] = {}
        for track in (lane.track for lane in chunk.lanes if lane.row == 0):
            if self._loop.host(track) == track.key:
                own = pieces[track.key] = self._step_pieces(track, chunk)
                yield "step_parts", step_parts(**own.totals()) if own else None
            if track.key in chunk.running:
                yield from self._asides(track, chunk)
            yield from self._samples(track, chunk)
        if self._stacks:
            yield from self._stacks.tables(chunk.span_ns, chunk.running, pieces, chunk.kinds)

    def _step_pieces(self, track: Track, chunk: _Chunk) -> StepPieces | None:
        own, tracks = chunk.running.get(track.key, _NOTHING_RUNNING), self._lanes.tracks
        others = [
            each for key, each in chunk.running.items() if each is not own and tracks[key].pid == track.pid
        ]
        time_ns, part = with_blocking(own, others, chunk.kinds)
        return split_steps(time_ns, part, self._loop.lookup(track), *chunk.span_ns)

    def _asides(self, track: Track, chunk: _Chunk) -> _Tables:
        # What a helper thread does meanwhile takes nothing from the steps.
        host = self._loop.host(track)
        if track.kind == "thread" and not track.in_loader_worker and host in (None, track.key):
            rows = find_asides(
                chunk.running[track.key], chunk.kinds, self._loop.lookup(track), *chunk.span_ns
            )
            yield "asides", rows | {"track": np.full(length(rows), self._position.track_ids[track.key])}

    def _samples(self, track: Track, chunk: _Chunk) -> _Tables:
        if not track.samples:
            return
        host, track_ids = (
            self._lanes.tracks.get(track.works_for or track.key, track),
            self._position.track_ids,
        )
        for table, columns in attribute(
            track.samples,
            chunk.span_ns,
            chunk.running.get(host.key, _NOTHING_RUNNING),
            self._in_pool(track, chunk) or [_NOTHING_RUNNING],
            self._loop.lookup(host),
            self._spins,
        ):
            # Like its clocks, a step's samples are those of its own process.
            if table == "sample_steps" and track.in_loader_worker:
                continue
            tracks = {"track": track_ids[track.key], "host": track_ids[host.key]}
            yield table, columns | {name: np.full(length(columns), id_) for name, id_ in tracks.items()}

    def _in_pool(self, track: Track, chunk: _Chunk) -> list[Running]:
        """The threads, besides its host, whose tasks a pool worker's samples belong to."""
        running = chunk.running
        if not track.works_for:
            return []
        if track.slices is not None:
            return [running.get(track.key, _NOTHING_RUNNING)]
        if chunk.kinds["is_op"].take(running.get(track.works_for, _NOTHING_RUNNING).node).any():
            return []
        # Under TensorFlow the host runs no op. One pool's threads call primitives, and wait while another's compute.
        return [own for key, own in running.items() if self._lanes.tracks[key].works_for == track.works_for]


def _closed(still_open: Edges, piece: Edges, end_ns: int) -> Edges:
    """The piece, followed by an end for each slice that it leaves open."""
    depth = len(still_open.label) + depths_after(piece.label)
    left_open = int(depth[-1] - depth.min(initial=0)) if len(depth) else len(still_open.label)
    return Edges(
        np.append(piece.time_ns, np.full(left_open, end_ns)),
        np.append(piece.label, np.full(left_open, CUT, np.int32)),
    )
