"""Writes the very chunks that ingest will cut once the recording has ended, ahead of that.

A recording's past can still change: a step is taken back, samples come late, a description gives shapes to earlier
steps. So each reading is held against all that the chunks so far were made from, and if it differs they are dropped.
"""

import zlib
from pathlib import Path
from typing import cast

import numpy as np

from tb_itt_plugin import importers
from tb_itt_plugin.ingest.chunks.chunker import CHUNK_EDGES
from tb_itt_plugin.ingest.chunks.stacks import track_of
from tb_itt_plugin.ingest.lanes import Lane, Lanes
from tb_itt_plugin.ingest.loop_ranges import LoopScan
from tb_itt_plugin.ingest.pipeline import Checkpoint, Passes
from tb_itt_plugin.model.arrays.columns import Array, Columns
from tb_itt_plugin.model.labels import Label
from tb_itt_plugin.model.recording import ReadOn, Track
from tb_itt_plugin.model.shapes import SHAPES
from tb_itt_plugin.model.sources import Progress, Source
from tb_itt_plugin.store import cache
from tb_itt_plugin.store.writer import Writer

# A few rounds of the samplers. It doubles whenever the past has changed all the same.
_FIRST_SETTLING_NS, _MOST_SETTLING_NS = 150 * 10**6, 2 * 10**9


class HeadStart:
    _until_ns: int
    _premises: object

    def __init__(self, folder: Path, progress: Progress) -> None:
        self._folder, self._progress = folder, progress
        self._settling_ns = _FIRST_SETTLING_NS
        self._revision: object = None
        self._start_again()

    def advance(self, source: Source) -> None:
        if not (passes := self._read(source)):
            self._settling_ns = min(2 * self._settling_ns, _MOST_SETTLING_NS)
            self._start_again()
            return
        self._until_ns = max(self._until_ns, passes.settled_ns(passes.lanes.last_edge_ns - self._settling_ns))
        # First, so that a record which is rewritten meanwhile shows as a change.
        self._premises = self._premises_of(passes)
        passes.write_full_chunks(self._until_ns)

    def publish(self, source: Source) -> cache.Entry | None:
        """None if the past has changed since the last reading."""
        if not (passes := self._read(source)):
            return None
        return cache.publish(source, self._folder, passes.finish(0), self._writer.flush())

    def _start_again(self) -> None:
        for file in self._folder.iterdir():
            file.unlink()
        self._state, self._writer = Checkpoint(), Writer(self._folder)
        self._read_on: ReadOn | None = None
        self._labels: set[Label] = set()
        self._until_ns = 0
        self._premises = None
        # By lane: a position, and the checksums of the times and labels before it.
        self._checksums: dict[tuple[str, int], tuple[int, int, int]] = {}

    def _read(self, source: Source) -> Passes | None:
        progress = self._progress
        recording = self._read_on(0, progress) if self._read_on else importers.read(source, progress)
        if recording.revision != self._revision:
            self._revision, self._state.scan, self._checksums = recording.revision, LoopScan(), {}
        self._state.periods = {}
        passes = Passes(recording, self._state, self._writer, progress)
        labels, self._labels, self._read_on = self._labels, set(passes.lanes.labels), recording.read_on
        holds = labels <= self._labels and not passes.has_lost_a_track
        return passes if holds and self._premises in (None, self._premises_of(passes)) else None

    def _premises_of(self, passes: Passes) -> object:
        """All that the second pass has asked of the time before `_until_ns`."""
        recording, lanes, loop = passes.recording, passes.lanes, passes.loop
        periods = list(loop.periods)

        def early(time_ns: Array, *columns: Array) -> list[int]:
            rows = time_ns < self._until_ns
            return [zlib.crc32(own[rows].data) for own in (time_ns, *columns)] if rows.any() else []

        def place(track: Track) -> object:
            lookup = loop.lookup(track)
            last_period = lookup.period[lookup.time_ns < self._until_ns].max()
            steps = early(lookup.time_ns, lookup.step, lookup.period)
            return track.key, loop.host(track), steps, periods[: last_period + 1]

        tracks = {}
        for lane in lanes.all:
            track, edges = lane.track, self._edges(lanes, lane)
            own = track.samples
            samples = own and early(own.time_ns, own.site, *own.weights.values())
            if edges[0] or samples:
                host = lanes.tracks.get(track.works_for or "")
                tracks[lane.key] = edges, samples or None, place(track), host and place(host)
        threads = []
        if stacks := recording.python_stacks:
            for table in (stacks.samples, stacks.collections):
                for number in np.unique(table["thread"][table["time_ns"] < self._until_ns]).tolist():
                    threads.append(place(track_of(stacks.threads[number], lanes.tracks)))
                threads.append(early(table["time_ns"], *cast(Columns, table).values()))
        return (
            tracks,
            list(filter(None, threads)),
            loop.certainty,
            early(loop.boundaries()),
            [
                rows
                for own in recording.step_readings
                if own.key in ("untimed", SHAPES)
                and (rows := early(own.time_ns, own.value, loop.steps_of(own)))
            ],
        )

    def _edges(self, lanes: Lanes, lane: Lane) -> tuple[int, int, int]:
        stop = lane.position_at(self._until_ns, 0)
        known, times, labels = self._checksums.get(lane.key, (0, 0, 0))
        for start in range(known, stop, CHUNK_EDGES):
            edges = lanes.read(lane, start, min(start + CHUNK_EDGES, stop))
            times = zlib.crc32(np.ascontiguousarray(edges.time_ns).data, times)
            labels = zlib.crc32(edges.label.data, labels)
            self._progress(0)
        if lane.append_only:
            self._checksums[lane.key] = stop, times, labels
        return stop, times, labels
