"""Reads a capture and its workers into one recording."""

from dataclasses import dataclass, field
from pathlib import Path

from tb_itt_plugin.importers.capture.edges import TaskEdges
from tb_itt_plugin.importers.capture.journal import VERSION, Start, read_journal
from tb_itt_plugin.importers.capture.labels import ProcessLabels
from tb_itt_plugin.importers.capture.losses import Losses, problem_notices, status_notices
from tb_itt_plugin.importers.capture.records import (
    StreamFile,
    label_ids_of,
    open_stream,
    stream_paths,
    times_of,
    whole,
)
from tb_itt_plugin.importers.capture.repair import BLOCK_RECORDS
from tb_itt_plugin.importers.capture.side import SideRecords
from tb_itt_plugin.importers.capture.state import Status, process_folders, read_control, status_of
from tb_itt_plugin.model.labels import Label
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Recording, Track, TrackKind
from tb_itt_plugin.model.sources import Progress


def read_capture(capture: Path, progress: Progress) -> Recording:
    journal, control = read_journal(capture), read_control(capture)
    if journal.version > VERSION:
        raise InputError(
            f"The capture has format version {journal.version}, and this tb-itt reads up to version "
            f"{VERSION}. Upgrade tb-itt to open it."
        )
    status = status_of(capture, journal, control)
    # Counted before any label is read: a label is written before the first record that uses it.
    files = {folder: list(map(open_stream, stream_paths(folder))) for folder in process_folders(capture)}
    start = journal.start or _start_without_journal(files)
    recording = Recording(
        "tb-itt capture",
        start_unix_ns=start.unix_ns or None,
        end_ns=max(0, (journal.end_ns or 0) - start.time_ns),
        growing=status is Status.RUNNING,
        rank=start.rank,
        setup=journal.setup,
        private=journal.private,
    )
    task_records = sum(file.count for own in files.values() for file in own if file.path.suffix == ".tasks")
    reader = _Reader(capture, start, recording, progress, task_records)
    if journal.start is None or journal.damaged_lines:
        reader.losses.damaged_files.add("journal")
    for folder, own in files.items():
        reader.add_process(folder, own)
    recording.labels = list(reader.label_numbers)

    told = {notice.code for notice in journal.notices}
    untold = [notice for notice in problem_notices(control) if notice.code not in told] if control else []
    recording.notices = [*status_notices(status), *journal.notices, *untold, *reader.losses.notices()]
    return recording


def _start_without_journal(files: dict[Path, list[StreamFile]]) -> Start:
    """The earliest task stands in for the start, and the lowest thread ID for the process's."""
    firsts = []
    for file in (file for own in files.values() for file in own if file.path.suffix == ".tasks"):
        records = file.read(0, min(file.count, BLOCK_RECORDS))
        firsts += [(time_ns, file.tid) for time_ns in times_of(records)[whole(records, 0)][:1].tolist()]
    if not firsts:
        raise InputError(
            "The capture's journal is damaged, and it holds no whole task. Copy or record it again."
        )
    pid = min(tid for _, tid in firsts)
    return Start(id="", launch="", pid=pid, tid=pid, unix_ns=0, time_ns=min(firsts)[0])


@dataclass
class _Reader:
    capture: Path
    start: Start
    recording: Recording
    progress: Progress
    task_records: int
    checked_records: int = 0
    losses: Losses = field(default_factory=Losses)
    label_numbers: dict[Label, int] = field(default_factory=dict)

    def add_process(self, folder: Path, files: list[StreamFile]) -> None:
        start, recording, is_worker = self.start, self.recording, folder != self.capture
        pid = int(folder.name.partition("-")[0]) if is_worker else start.pid
        prefix = f"{folder.name}/" if is_worker else ""
        process = f"Worker {pid}" if is_worker else f"Process {pid}"
        parent_pid = start.pid if is_worker else None
        labels = ProcessLabels(folder, self.label_numbers)
        self._count_losses(files)
        side_files = [file for file in files if file.path.suffix == ".side"]
        side = SideRecords(side_files, labels, start.time_ns, self.losses)
        names = {pid: "Main thread"} | side.thread_names()

        threads = []
        last_ns = side.last_ns if is_worker else max(side.last_ns, recording.end_ns)
        for file in (file for file in files if file.path.suffix == ".tasks"):
            edges = TaskEdges(file, labels, start.time_ns)
            edges.check(self.losses, is_worker and not recording.growing, self._advance)
            if len(edges):
                last_ns = max(last_ns, edges.time_at(len(edges) - 1))
                in_pool = file.tid not in (pid, start.tid) and _starts_with_primitive(file, labels)
                name = names.setdefault(file.tid, f"{'oneDNN worker' if in_pool else 'Thread'} {file.tid}")
                track = Track(
                    prefix + file.path.stem, pid, file.tid, name, process, edges, parent_pid=parent_pid
                )
                threads.append((track, in_pool))
        home = next(
            (track.key for track, _ in threads if track.tid == (pid if is_worker else start.tid)), None
        )
        for track, in_pool in threads:
            track.works_for = home if in_pool else None
            recording.tracks.append(track)

        for (tid, lane), ranges in side.ranges(last_ns).items():
            if lane is None:
                key, name = f"{tid}+overlapping", f"{names.get(tid, f'Thread {tid}')} (overlapping)"
            else:
                key, name = f"lane:{lane}", lane
            kind: TrackKind = "async" if lane is None else "device"
            recording.tracks.append(
                Track(prefix + key, pid, tid, name, process, ranges, kind, parent_pid=parent_pid)
            )
        counters, readings = side.series(pid)
        recording.counters += counters
        recording.step_readings += readings

    def _count_losses(self, files: list[StreamFile]) -> None:
        for file in files:
            self.losses.missing_records += file.missing
            # A running thread's new file is empty for a moment.
            if not file.header_is_whole and (file.count or not self.recording.growing):
                self.losses.damaged_files.add(file.path.relative_to(self.capture).as_posix())

    def _advance(self, records: int) -> None:
        self.checked_records += records
        self.progress(self.checked_records / self.task_records)


def _starts_with_primitive(file: StreamFile, labels: ProcessLabels) -> bool:
    """Only oneDNN emits on a thread pool's workers."""
    return labels.entry(int(label_ids_of(file.read(0, 1))[0])).domain.startswith("dnnl::")
