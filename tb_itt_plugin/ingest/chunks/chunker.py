"""Cuts a recording into chunks, and writes each."""

from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from tb_itt_plugin.ingest.call_tree import CallTree
from tb_itt_plugin.ingest.chunks.asides import find_asides
from tb_itt_plugin.ingest.chunks.lane_state import LaneState, Running, advance
from tb_itt_plugin.ingest.chunks.node_kinds import NodeKinds
from tb_itt_plugin.ingest.chunks.run_sums import RunSums
from tb_itt_plugin.ingest.chunks.samples import attribute
from tb_itt_plugin.ingest.chunks.stacks import StackPlacer
from tb_itt_plugin.ingest.chunks.step_parts import StepPieces, split_steps, with_blocking
from tb_itt_plugin.ingest.chunks.tables import ChunkTables, chunk_tables, step_parts
from tb_itt_plugin.ingest.lanes import Lane, Lanes
from tb_itt_plugin.ingest.training_loop import TrainingLoop
from tb_itt_plugin.model.columns import Columns, concatenate, length
from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.model.recording import CUT, Edges, Recording, Track
from tb_itt_plugin.model.sites import SiteKind
from tb_itt_plugin.store.writer import Writer

# Twice as many are no faster, and leave a long run's heap scattered over more than 512 MB.
CHUNK_EDGES = 1 << 18
_MOST_COLLECTIVES = 300
_NOTHING_RUNNING = Running(np.array([-1]), np.array([-1], np.int32))


@dataclass
class Position:
    """How far the second pass has come."""

    time_ns: int = 0
    chunks: int = 0
    step_call_rows: int = 0
    unfinished: int = 0
    unfinished_in_workers: int = 0  # Among those.
    collectives_ns: tuple[int, ...] = ()
    lanes: dict[tuple[str, int], LaneState] = field(default_factory=dict)
    track_ids: dict[str, int] = field(default_factory=dict)
    track_slices: Counter[int] = field(default_factory=Counter)
    track_rows: Counter[int] = field(default_factory=Counter)
    sums: RunSums = field(default_factory=RunSums)

    def of(self, lane: Lane) -> LaneState:
        return self.lanes.get(lane.key, LaneState())


class Chunker:
    def __init__(
        self,
        recording: Recording,
        lanes: Lanes,
        tree: CallTree,
        loop: TrainingLoop,
        position: Position,
        writer: Writer,
    ) -> None:
        self._lanes = lanes
        self._tree = tree
        self._loop = loop
        self._position = position
        self._writer = writer
        self._background = ThreadPoolExecutor(1)
        self._summing: Future[ChunkTables] | None = None
        self._boundaries = loop.boundaries()
        self._spins = np.array([site.kind is SiteKind.SPIN for site in recording.sites], bool)
        self._kinds = NodeKinds(tree, loop.certainty.get(Role.EPOCH))
        self._stacks = recording.python_stacks and StackPlacer(
            recording.python_stacks, lanes.tracks, loop, self._kinds
        )
        # One entry for each step, and one for the step -1.
        self._untimed = np.zeros(loop.first_step + length(loop.steps) + 1, bool)
        for readings in recording.step_readings:
            if readings.key == "untimed":
                self._untimed[loop.steps_of(readings)[readings.value > 0]] = True
        self._untimed[-1] = False

    def edges_before(self, lanes: list[Lane], time_ns: int) -> int:
        positions = [self._position.of(lane).position for lane in lanes]
        return sum(lane.position_at(time_ns, at) - at for lane, at in zip(lanes, positions, strict=True))

    def next_cut(self, lanes: list[Lane], limit_ns: int) -> int:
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
        between = self._boundaries[(self._boundaries > start_ns) & (self._boundaries <= cut_ns)]
        return int(between[-1]) if len(between) else cut_ns

    def write_chunk(self, lanes: list[Lane], cut_ns: int, closing: bool) -> int:
        """Takes the edges before `cut_ns`, and returns their number. `closing` ends what is still open."""
        position = self._position
        taken = 0
        tables: list[Columns] = []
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
                tables.append(self._placed(slices, lane))

        pieces: dict[str, StepPieces | None] = {}
        for lane in lanes:
            if self._loop.host(lane.track) == lane.track.key and lane.row == 0:
                pieces[lane.track.key] = self._write_step_parts(lane, running, cut_ns)
            if lane.track.key in running and lane.row == 0:
                self._write_asides(lane.track, running[lane.track.key], cut_ns)
            if lane.track.samples and lane.row == 0:
                self._write_samples(lane, running, cut_ns)
        for table, rows in (
            self._stacks.tables((position.time_ns, cut_ns), running, pieces) if self._stacks else ()
        ):
            self._writer.append(table, rows)
        if tables:
            self._write_slices(concatenate(tables))
        position.time_ns = cut_ns
        return taken

    def _placed(self, slices: Columns, lane: Lane) -> Columns:
        position, track = self._position, self._position.track_ids[lane.track.key]
        slices["track"] = np.full(length(slices), track, np.int32)
        slices["depth"] += lane.row
        step, period = self._loop.lookup(lane.track).at(slices["start_ns"])

        meanings, label = self._tree.meanings, slices["label"]
        # An epoch can start in the very nanosecond of its first step.
        for row in np.flatnonzero(self._kinds["is_epoch"][slices["node"]]):
            step[row], period[row] = -1, self._loop.period(meanings[label[row]].number, None)

        slices["step"], slices["period"] = step, period
        slices["timed"] = ~(slices["unfinished"] | self._untimed[step])
        slices["is_op"] = self._kinds["is_op"][slices["node"]]
        position.track_slices[track] += length(slices)
        position.track_rows[track] = max(position.track_rows[track], int(slices["depth"][-1]) + 1)
        unfinished = int(slices["unfinished"].sum())
        position.unfinished += unfinished
        position.unfinished_in_workers += unfinished * lane.track.in_loader_worker
        return slices

    def wait(self) -> None:
        """Until the position and the writer have all of the last chunk."""
        if self._summing is None:
            return
        (slices, tables), self._summing = self._summing.result(), None
        position = self._position
        for table, rows in tables.items():
            self._append(table, rows)
        if step_calls := tables["step_calls"]:
            position.step_call_rows += length(step_calls)
        if slices:
            self._writer.write_chunk(position.chunks, slices)
            position.chunks += 1

    def stack_lookups(self) -> dict[str, list[tuple[object, ...]]]:
        return self._stacks.lookups(self._position.track_ids) if self._stacks else {}

    def close(self) -> None:
        self._background.shutdown()

    def _write_slices(self, slices: Columns) -> None:
        position = self._position
        if len(position.collectives_ns) < _MOST_COLLECTIVES and self._kinds["is_collective"].any():
            ends_ns = (slices["start_ns"] + slices["duration_ns"])[
                self._kinds["is_collective"][slices["node"]]
            ]
            position.collectives_ns = (*position.collectives_ns, *np.sort(ends_ns).tolist())[
                :_MOST_COLLECTIVES
            ]
        self.wait()
        self._summing = self._background.submit(
            chunk_tables, slices, position.chunks, position.step_call_rows
        )

    def _append(self, table: str, rows: Columns | None) -> None:
        self._writer.append(table, rows)
        if rows:
            self._position.sums.add(table, rows, self._loop.periods)

    def _write_step_parts(self, lane: Lane, running: dict[str, Running], cut_ns: int) -> StepPieces | None:
        own, tracks = running.get(lane.track.key, _NOTHING_RUNNING), self._lanes.tracks
        others = [
            each for key, each in running.items() if each is not own and tracks[key].pid == lane.track.pid
        ]
        time_ns, part = with_blocking(own, others, self._kinds)
        if pieces := split_steps(
            time_ns, part, self._loop.lookup(lane.track), self._position.time_ns, cut_ns
        ):
            self._writer.append("step_parts", step_parts(**pieces.totals()))
        return pieces

    def _write_asides(self, track: Track, running: Running, cut_ns: int) -> None:
        # What a helper thread does meanwhile takes nothing from the steps.
        host = self._loop.host(track)
        if track.kind == "thread" and not track.in_loader_worker and host in (None, track.key):
            rows = find_asides(running, self._kinds, self._loop.lookup(track), self._position.time_ns, cut_ns)
            self._writer.append(
                "asides", rows | {"track": np.full(length(rows), self._position.track_ids[track.key])}
            )

    def _write_samples(self, lane: Lane, running: dict[str, Running], cut_ns: int) -> None:
        track, track_ids = lane.track, self._position.track_ids
        assert track.samples
        host = self._lanes.tracks.get(track.works_for or track.key, track)
        for table, columns in attribute(
            track.samples,
            (self._position.time_ns, cut_ns),
            running.get(host.key, _NOTHING_RUNNING),
            self._in_pool(track, running) or [_NOTHING_RUNNING],
            self._loop.lookup(host),
            self._spins,
        ):
            # Like its clocks, a step's samples are those of its own process.
            if table == "sample_steps" and track.in_loader_worker:
                continue
            tracks = {"track": track_ids[track.key], "host": track_ids[host.key]}
            self._append(
                table, columns | {name: np.full(length(columns), id_) for name, id_ in tracks.items()}
            )

    def _in_pool(self, track: Track, running: dict[str, Running]) -> list[Running]:
        """The threads, besides its host, whose tasks a pool worker's samples belong to."""
        if not track.works_for:
            return []
        if track.slices is not None:
            return [running.get(track.key, _NOTHING_RUNNING)]
        if self._kinds["is_op"][running.get(track.works_for, _NOTHING_RUNNING).node].any():
            return []
        # Under TensorFlow the host runs no op. One pool's threads call primitives, and wait while another's compute.
        return [own for key, own in running.items() if self._lanes.tracks[key].works_for == track.works_for]


def _closed(still_open: Edges, piece: Edges, end_ns: int) -> Edges:
    """The piece, followed by an end for each slice that it leaves open."""
    depth = len(still_open.label) + np.cumsum(np.where(piece.label >= 0, 1, -1))
    left_open = int(depth[-1] - depth.min(initial=0)) if len(depth) else len(still_open.label)
    return Edges(
        np.append(piece.time_ns, np.full(left_open, end_ns)),
        np.append(piece.label, np.full(left_open, CUT, np.int32)),
    )
