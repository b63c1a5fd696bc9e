"""One process's files as tracks, counters and readings."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tb_itt_plugin.importers.capture.descriptions.edges import MARKS, describe_steps
from tb_itt_plugin.importers.capture.edges import TaskEdges
from tb_itt_plugin.importers.capture.journal import Sampling, Start
from tb_itt_plugin.importers.capture.labels import ProcessLabels
from tb_itt_plugin.importers.capture.losses import Losses
from tb_itt_plugin.importers.capture.readings.inputs import add_inputs
from tb_itt_plugin.importers.capture.readings.machine_load import add_machine_load
from tb_itt_plugin.importers.capture.readings.memory import add_memory
from tb_itt_plugin.importers.capture.readings.tensors import tensor_blocks
from tb_itt_plugin.importers.capture.records import StreamFile, label_ids_of
from tb_itt_plugin.importers.capture.samples import SampleRecords
from tb_itt_plugin.importers.capture.side import SideRecords
from tb_itt_plugin.importers.capture.stacks.records import StackRecords
from tb_itt_plugin.model.labels import Label
from tb_itt_plugin.model.recording import (
    INPUTS,
    Counter,
    Intervals,
    Recording,
    StepReadings,
    Track,
    TrackKind,
)
from tb_itt_plugin.model.shapes import SHAPES
from tb_itt_plugin.model.sites import Site
from tb_itt_plugin.model.stacks import Place, StackThread

# Native threads that work on their own, by the names that they give themselves.
_INDEPENDENT = re.compile(r"gloo|nccl|ccl|tcpstore|pt_(?!main|thread_pool)|cuda|jemalloc|zmq", re.IGNORECASE)
_LEAST_TRACKED_SHARE = 0.01


@dataclass
class ReadPosition:
    """How far a growing capture has been read."""

    sampling: Sampling
    stacks: StackRecords
    since_ns: int = 0  # Earlier samples are left out.
    checked: dict[Path, int] = field(default_factory=dict)
    samples: dict[Path, SampleRecords] = field(default_factory=dict)  # By the folder of their process.
    sites: dict[Site, int] = field(default_factory=dict)

    def since(self, time_ns: int) -> "ReadPosition":
        samples = {folder: own.since(time_ns) for folder, own in self.samples.items()}
        stacks = self.stacks.since(time_ns)
        return ReadPosition(self.sampling, stacks, time_ns, self.checked.copy(), samples, self.sites.copy())


@dataclass
class Reading:
    """What the processes of one capture share while they are read."""

    capture: Path
    start: Start
    position: ReadPosition
    recording: Recording
    advance: Callable[[int], None]
    losses: Losses = field(default_factory=Losses)
    label_numbers: dict[Label, int] = field(default_factory=dict)


class ProcessReader:
    def __init__(self, reading: Reading, folder: Path, files: list[StreamFile]) -> None:
        start = reading.start
        self._reading, self._folder, self._files = reading, folder, files
        self._is_worker = folder != reading.capture
        self._pid = int(folder.name.partition("-")[0]) if self._is_worker else start.pid
        self._home_tid = self._pid if self._is_worker else start.tid
        self._prefix = f"{folder.name}/" if self._is_worker else ""
        self._labels = ProcessLabels(folder, reading.label_numbers)
        self._side = SideRecords(self._of_kind(".side"), self._labels, start.time_ns, reading.losses)
        self._python_threads = self._side.python_threads() | {self._pid: "Main thread"}
        self._names = self._python_threads | self._side.thread_names()
        self._threads: dict[int, Track] = {}
        self._pool: list[Track] = []

    def read(self) -> None:
        recording = self._reading.recording
        self._count_losses()
        last_ns = max(self._side.last_ns, 0 if self._is_worker else recording.end_ns, self._add_threads())
        self._add_series()
        if not self._is_worker:
            self._add_memory()
            add_machine_load(recording, self._reading.start, self._of_kind(".load"), self._reading.losses)
        creators = self._add_samples()
        self._reading.position.stacks.read(self._folder, self._of_kind(".stacks"), self._stack_thread)
        for track in self._pool:
            # A Python thread that runs ops has a team of its own.
            creator = self._threads.get(creators.get(track.tid, 0))
            has_team = creator and creator.slices and creator.tid in self._python_threads
            host = creator if has_team else self._threads.get(self._home_tid)
            track.works_for = host.key if host else None
        for (tid, lane), ranges in self._side.ranges(last_ns).items():
            if lane is None:
                key, name = f"{tid}+overlapping", f"{self._names.get(tid, f'Thread {tid}')} (overlapping)"
            else:
                key, name = f"lane:{lane}", lane
            self._add_track(key, tid, name, "async" if lane is None else "device").slices = ranges

    def _add_threads(self) -> int:
        """Gives the time of the last edge."""
        reading, last_ns = self._reading, 0
        for file in self._of_kind(".tasks"):
            edges = TaskEdges(file, self._labels, reading.start.time_ns)
            checked, cut_at_end = reading.position.checked, self._is_worker and not reading.recording.growing
            checked[file.path] = edges.check(
                reading.losses, checked.get(file.path, 0), cut_at_end, reading.advance
            )
            if not len(edges):
                continue
            last_ns = max(last_ns, edges.time_at(len(edges) - 1))
            # Only oneDNN emits on a thread pool's workers.
            first = self._labels.entry(int(label_ids_of(file.read(0, 1))[0]))
            in_pool = first.domain.startswith("dnnl::") and not self._is_pythons(file.tid)
            name = self._names.setdefault(file.tid, f"{'oneDNN worker' if in_pool else 'Thread'} {file.tid}")
            track = self._threads[file.tid] = self._add_track(file.path.stem, file.tid, name, "thread")
            track.slices = edges
            self._pool += [track] if in_pool else []
        return last_ns

    def _add_series(self) -> None:
        reading, recording = self._reading, self._reading.recording
        counters, readings = self._side.series(self._pid)
        recording.counters += counters
        recording.step_readings += [each for each in readings if each.key not in (*MARKS, INPUTS)]
        if not self._is_worker:
            add_inputs(reading.capture, readings, recording)
        for each in readings:
            if each.key == "resident_bytes" and not self._is_worker:
                recording.counters.append(
                    Counter("Resident memory", "bytes", each.time_ns, each.value, self._pid)
                )
        home = self._threads.get(self._home_tid)
        if home and isinstance(home.slices, TaskEdges) and not self._is_worker:
            readings = [each for each in readings if each.key in MARKS]
            if recording.growing:
                # The last step may have only some of its marks yet.
                steps = min((len(each.value) for each in readings), default=0) * (len(readings) == len(MARKS))
                readings = [
                    replace(own, time_ns=own.time_ns[:steps], value=own.value[:steps]) for own in readings
                ]
            marks = {each.key: each.value for each in readings if len(each.value)}
            home.slices, states, notices = describe_steps(
                reading.capture, home.slices, marks, reading.label_numbers
            )
            recording.step_readings += [
                StepReadings(self._pid, SHAPES, each.time_ns, np.array(states, np.float64), self._home_tid)
                for each in readings
                if each.key == "signature"
            ]
            recording.notices += notices

    def _add_memory(self) -> None:
        reading, home = self._reading, self._threads.get(self._home_tid)
        capture, recording, losses = reading.capture, reading.recording, reading.losses
        add_memory(recording, capture, reading.start, self._of_kind(".memory"), losses)
        if home and home.slices is not None and not isinstance(home.slices, Intervals):
            recording.whole_tables["tensor_blocks"] = tensor_blocks(
                capture, home.slices, reading.label_numbers, losses
            )

    def _add_samples(self) -> dict[int, int]:
        """Gives the thread that started each, where that is known."""
        reading, recording = self._reading, self._reading.recording
        position = reading.position
        records = position.samples.setdefault(
            self._folder, SampleRecords(position.sampling, reading.start.time_ns)
        )
        records.read(self._of_kind(".samples"), reading.losses)
        threads, notices = records.resolved(self._folder, self._labels, position.sites)
        # The first process to have a trouble speaks for all.
        told = {notice.code for notice in recording.notices}
        recording.notices += [notice for notice in notices if notice.code not in told]
        busiest_ns = max((use.total_ns for use in records.cpu_use.values()), default=0)
        for tid, samples in sorted(threads.items()):
            if tid not in self._threads:
                own_name = (
                    self._labels.entry(records.name_labels[tid]).name if tid in records.name_labels else ""
                )
                in_pool = not (self._is_pythons(tid) or _INDEPENDENT.search(own_name))
                name = self._names.get(tid) or f"{'Pool worker' if in_pool else own_name or 'Thread'} {tid}"
                self._threads[tid] = self._add_track(f"{tid}+sampled", tid, name, "thread")
                self._pool += [self._threads[tid]] if in_pool else []
            self._threads[tid].samples = samples
            use = records.cpu_use[tid]
            if not self._is_worker and use.total_ns >= _LEAST_TRACKED_SHARE * busiest_ns:
                recording.counters.append(use.counter(self._threads[tid].name, self._pid, tid))
        return records.creators

    def _stack_thread(self, tid: int) -> StackThread:
        track, name = self._threads.get(tid), self._names.get(tid, f"Thread {tid}")
        place: Place = (
            "worker" if self._is_worker else "main" if tid in (self._pid, self._home_tid) else "thread"
        )
        parent_pid = self._reading.start.pid if self._is_worker else None
        return StackThread(self._pid, tid, name, place, track.key if track else None, parent_pid)

    def _is_pythons(self, tid: int) -> bool:
        return tid == self._home_tid or tid in self._python_threads

    def _add_track(self, key: str, tid: int, name: str, kind: TrackKind) -> Track:
        process = f"{'Worker' if self._is_worker else 'Process'} {self._pid}"
        parent_pid = self._reading.start.pid if self._is_worker else None
        track = Track(self._prefix + key, self._pid, tid, name, process, kind=kind, parent_pid=parent_pid)
        track.in_loader_worker = self._is_worker
        self._reading.recording.tracks.append(track)
        return track

    def _of_kind(self, suffix: str) -> list[StreamFile]:
        return [file for file in self._files if file.path.suffix == suffix]

    def _count_losses(self) -> None:
        reading = self._reading
        for file in self._files:
            reading.losses.missing_records += file.missing
            # A running thread's new file is empty for a moment.
            if not file.header_is_whole and (file.count or not reading.recording.growing):
                reading.losses.damaged_files.add(file.path.relative_to(reading.capture).as_posix())
