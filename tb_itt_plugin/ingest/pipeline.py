"""Runs both passes over a recording, and writes the tables that describe it as a whole."""

import copy
import json
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import TypeVar

import numpy as np

from tb_itt_plugin.ingest.call_tree import CallTree
from tb_itt_plugin.ingest.chunks.chunker import CHUNK_EDGES, Chunker, Position
from tb_itt_plugin.ingest.chunks.run_sums import RunSums
from tb_itt_plugin.ingest.inferred_steps import with_inferred_steps
from tb_itt_plugin.ingest.lanes import Lane, Lanes
from tb_itt_plugin.ingest.loop_ranges import LoopScan
from tb_itt_plugin.ingest.training_loop import Periods, SettledSteps, TrainingLoop
from tb_itt_plugin.model.arrays.columns import length, take
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import INPUTS, Metadata, ReadOn, Recording
from tb_itt_plugin.model.sources import Progress
from tb_itt_plugin.model.tables import CaptureInfo
from tb_itt_plugin.store.writer import Writer, Written

# Samples reach a growing capture in batches, so its last moments may still gain some.
_SETTLING_NS = 2 * 10**9
_FIRST_PASS_SHARE = 0.2
_State = TypeVar("_State")


@dataclass
class Checkpoint:
    """The state of ingest at a moment before which a growing recording can no longer change."""

    tree: CallTree = field(default_factory=CallTree)
    scan: LoopScan = field(default_factory=LoopScan)
    periods: Periods = field(default_factory=dict)
    position: Position = field(default_factory=Position)
    sums: RunSums = field(default_factory=RunSums)
    past: SettledSteps = field(default_factory=SettledSteps)
    written: Written = field(default_factory=Written)
    read_on: ReadOn | None = None


def _copied(state: _State) -> _State:
    """Dataclasses and the containers in them. Nothing inside a container is ever changed in place."""
    if is_dataclass(state) and not isinstance(state, type):
        return replace(
            state, **{own.name: _copied(getattr(state, own.name)) for own in fields(state) if own.init}
        )
    return copy.copy(state) if isinstance(state, dict | list) else state


def ingest(
    recording: Recording, writer: Writer, progress: Progress, resumed: Checkpoint | None = None
) -> tuple[CaptureInfo, Checkpoint | None]:
    """Gives a checkpoint if the recording is growing."""
    recording = with_inferred_steps(recording)
    state = _copied(resumed) if resumed else Checkpoint()
    lanes = Lanes(recording, state.tree)
    end_ns = _end_ns(recording, lanes)
    done = _EdgeProgress(
        progress, sum(len(lane.stream) - state.position.of(lane).position for lane in lanes.all)
    )

    track_ids = state.position.track_ids
    for key in lanes.tracks:
        track_ids.setdefault(key, len(track_ids))
    has_lost_a_track = len(track_ids) > len(lanes.tracks)
    ranges = state.scan.scan(
        lanes, state.tree, track_ids, end_ns, lambda edges: done.add(edges * _FIRST_PASS_SHARE)
    )
    loop = TrainingLoop(ranges, state.tree.meanings, lanes.tracks, track_ids, state.periods, state.past)
    if has_lost_a_track or any(loop.certainty[role] != own for role, own in state.past.certainty.items()):
        # A thread that had only samples has become one with tasks, or what were taken for steps no longer are.
        return ingest(
            recording.read_on(0, lambda _: None) if recording.read_on else recording, writer, progress
        )
    writer.adopt(state.written)

    def write_until(chosen: list[Lane], limit_ns: int, is_last: bool) -> None:
        _write_steps(recording, loop, state.position, limit_ns, writer)
        chunker.write_until(
            chosen, limit_ns, is_last, lambda edges: done.add(edges * (1 - _FIRST_PASS_SHARE))
        )

    chunker = Chunker(recording, lanes, state.tree, loop, state.position, state.sums, writer)
    checkpoint = None
    if recording.growing:
        settled = [lane for lane in lanes.all if lane.append_only]
        settled_ns = _settled_ns(loop, end_ns)
        # Settling a little at every reload would leave thousands of tiny files.
        if chunker.edges_before(settled, settled_ns) > CHUNK_EDGES // 4:
            write_until(settled, settled_ns, is_last=False)
        state.past, state.written = loop.past_at(state.position.time_ns), writer.settle()
        state.scan.forget(lambda ranges: loop.is_settled(ranges, state.past))
        checkpoint = replace(_copied(state), read_on=recording.read_on)
    write_until(lanes.all, end_ns + 1, is_last=True)

    _write_lookups(recording, lanes, loop, state, writer)
    for table, rows in chunker.stack_lookups().items():
        writer.append_rows(table, rows)
    for table, sums in state.sums.tables(state.periods):
        writer.append(table, sums)
    _write_counters(recording, writer)
    for table, columns in recording.whole_tables.items():
        writer.append(table, columns)
    info = CaptureInfo(
        **{own.name: getattr(recording, own.name) for own in fields(Metadata)},
        duration_ns=max(end_ns, recording.exit_ns),
        has_timeline=bool(recording.tracks or recording.counters),
        epochs=sorted({own.number for own in loop.epochs if own.number is not None}),
        last_epoch_unfinished=any(epoch.unfinished for epoch in loop.epochs[-1:]),
        collectives_ns=sorted(state.position.collectives_ns),
    )
    info.notices = [*recording.notices, *lanes.notices(), *_notices(state.position, recording)]
    return info, checkpoint


@dataclass
class _EdgeProgress:
    progress: Progress
    total: int
    done: float = 0

    def add(self, edges: float) -> None:
        self.done += edges
        self.progress(min(self.done / max(self.total, 1), 1))


def _end_ns(recording: Recording, lanes: Lanes) -> int:
    series = [track.samples.time_ns for track in recording.tracks if track.samples]
    series += [counter.time_ns for counter in recording.counters]
    series += [recording.python_stacks.samples["time_ns"]] if recording.python_stacks else []
    return max(recording.end_ns, lanes.last_edge_ns, *(int(times.max(initial=0)) for times in series))


def _settled_ns(loop: TrainingLoop, end_ns: int) -> int:
    """Only whole steps settle: a step's readings and its wait's owner are known when it ends."""
    boundaries = loop.boundaries()
    if not len(boundaries):
        return end_ns - _SETTLING_NS
    return int(boundaries[boundaries <= end_ns - _SETTLING_NS].max(initial=0))


def _write_lookups(
    recording: Recording, lanes: Lanes, loop: TrainingLoop, state: Checkpoint, writer: Writer
) -> None:
    position = state.position
    writer.append_rows("labels", state.tree.label_rows(loop.certainty, recording.module_paths))
    writer.append_rows("nodes", state.tree.node_rows(recording.module_paths))
    tracks = []
    for key, track in lanes.tracks.items():
        index, host = position.track_ids[key], position.track_ids.get(loop.host(track) or "", -1)
        identity = (loop.rank(track), track.pid, track.tid, track.name, track.process, track.kind)
        sizes = (position.track_rows[index], position.track_slices[index])
        tracks.append((index, host, *identity, track.in_loader_worker, *sizes))
    writer.append_rows("tracks", tracks)
    writer.append_rows("epochs", loop.epochs)
    writer.append_rows("periods", [(index, *period) for period, index in state.periods.items()])
    writer.append_rows(
        "inputs",
        [
            (index, json.dumps(own.names), json.dumps(own.shapes), own.batch_size, own.size)
            for index, own in enumerate(recording.inputs)
        ],
    )
    writer.append_rows(
        "sites",
        [
            (index, site.function, site.library, site.kind.value, site.width, site.operation)
            for index, site in enumerate(recording.sites)
        ],
    )


def _write_steps(
    recording: Recording, loop: TrainingLoop, position: Position, limit_ns: int, writer: Writer
) -> None:
    """Those that begin from the position on, and before the limit."""
    steps = take(loop.steps, slice(*np.searchsorted(loop.steps["begin_ns"], (position.time_ns, limit_ns))))
    # That no wait was recorded is not the same as no waiting.
    wait_ns = np.ma.array(steps["wait_ns"], mask=~steps["has_wait"])
    writer.append("steps", steps | {"wait_ns": wait_ns, "origin_ns": np.zeros(length(steps), np.int64)})
    for readings in recording.step_readings:
        rows = (position.time_ns <= readings.time_ns) & (readings.time_ns < limit_ns)
        own = replace(readings, time_ns=readings.time_ns[rows], value=readings.value[rows])
        if own.key == INPUTS:
            # Where the step's own records are lost, its reading falls into the step around it.
            steps_of, last = np.unique(loop.steps_of(own)[::-1], return_index=True)
            writer.append("step_inputs", {"step": steps_of, "input": own.value[::-1][last].astype(np.int32)})
            continue
        writer.append("step_readings", {"step": loop.steps_of(own), "value": own.value}, key=own.key)


def _write_counters(recording: Recording, writer: Writer) -> None:
    for index, counter in enumerate(recording.counters):
        writer.append_rows("counters", [(index, None, counter.name, counter.unit, counter.pid, counter.tid)])
        ids = np.full(len(counter.value), index)
        writer.append("counter_values", {"counter": ids, "time_ns": counter.time_ns, "value": counter.value})


def _notices(position: Position, recording: Recording) -> list[Notice]:
    notices = []
    if stray_ends := sum(lane.stray_ends for lane in position.lanes.values()):
        text = (
            f"{stray_ends:,} tasks ended whose begin was not recorded. Having no length, they are not shown."
        )
        notices.append(Notice("ends-without-begins", text))
    if position.unfinished and not recording.growing:
        text = (
            f"{position.unfinished:,} tasks never ended. They are marked unfinished, count in totals up to the last "
            "moment known, and stay out of means and percentiles."
        )
        if position.unfinished > position.unfinished_in_workers:
            notices.append(Notice("unfinished-tasks", text))
        else:
            reason = "A loader's worker was ended while it fetched, as is usual when a loop is left early."
            notices.append(Notice("unfinished-fetch", f"{reason} {text}", "info"))
    return notices
