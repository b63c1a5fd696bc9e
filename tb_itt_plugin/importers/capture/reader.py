"""Reads a capture and its workers into one recording."""

import shlex
from functools import partial
from pathlib import Path

from tb_itt_plugin.importers.capture.journal import VERSION, Start, read_journal, read_lines
from tb_itt_plugin.importers.capture.losses import problem_notices, status_notices
from tb_itt_plugin.importers.capture.origin import read_origin
from tb_itt_plugin.importers.capture.process import ProcessReader, Reading, ReadPosition
from tb_itt_plugin.importers.capture.readings.settings import read_settings
from tb_itt_plugin.importers.capture.records import StreamFile, open_stream, stream_paths, times_of, whole
from tb_itt_plugin.importers.capture.repair import BLOCK_RECORDS
from tb_itt_plugin.importers.capture.stacks.records import StackRecords
from tb_itt_plugin.importers.capture.state import Status, process_folders, read_control, status_of
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress


def read_capture(capture: Path, progress: Progress, earlier: ReadPosition | None = None) -> Recording:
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
    origin = read_origin(capture, journal)
    recording = Recording(
        "tb-itt capture",
        start_unix_ns=start.unix_ns or None,
        end_ns=max(0, (journal.end_ns or journal.exit_ns or 0) - start.time_ns),
        exit_ns=max(0, (journal.exit_ns or 0) - start.time_ns),
        closing_ns=journal.closing_ns if journal.exit_ns else 0,
        from_process_start=start.process_start_ns is not None,
        growing=status is Status.RUNNING,
        rank=start.rank,
        sample_period_ns=journal.sampling.period_ns,
        sampled_events=journal.sampling.events,
        python_hz=start.options.python_hz,
        roofs=journal.roofs,
        clock=start.process_space and start.process_space.partition(":")[0],
        setup=journal.setup,
        private=journal.private | ({"Command": shlex.join(origin.command)} if origin.command else {}),
        origin=origin,
    )
    task_records = sum(file.count for own in files.values() for file in own if file.path.suffix == ".tasks")
    checked_records = 0

    def advance(records: int) -> None:
        nonlocal checked_records
        checked_records += records
        progress(checked_records / task_records)

    # All is read and checked again once the run has ended.
    position = (recording.growing and earlier) or ReadPosition(
        journal.sampling,
        StackRecords(start.time_ns, start.options.python_hz or 0, recording.private.get("Command", "")),
    )
    reading = Reading(capture, start, position, recording, advance)
    lost_its_end = status is Status.CLOSED and journal.end_ns is None and not (control and control.problems)
    if journal.start is None or journal.damaged_lines or lost_its_end:
        reading.losses.damaged_files.add("journal")
    reading.losses.missing_files = max(0, journal.files - sum(path.is_file() for path in capture.rglob("*")))
    for folder, own in files.items():
        ProcessReader(reading, folder, own).read()
    recording.python_stacks = position.stacks.resolved(reading.losses)
    recording.notices += position.stacks.notices()
    recording.sites = list(position.sites)
    recording.labels = list(reading.label_numbers)
    changes, damaged_lines = read_lines(capture / "modules", dict[str, str])
    recording.module_paths = {label: path for change in changes for label, path in change.items()}
    if damaged_lines:
        reading.losses.damaged_files.add("modules")
    recording.settings, damaged_lines = read_settings(capture)
    if damaged_lines:
        reading.losses.damaged_files.add("settings")
    recording.read_on = partial(_read_on, capture, position) if recording.growing else None

    told = {notice.code for notice in journal.notices}
    untold = [notice for notice in problem_notices(control) if notice.code not in told] if control else []
    recording.notices[:0] = [*status_notices(status), *journal.notices, *untold, *reading.losses.notices()]
    return recording


def _read_on(capture: Path, position: ReadPosition, since_ns: int, progress: Progress) -> Recording:
    # Until something has settled, the journal may not even have named the sampled events.
    earlier = position.since(since_ns) if since_ns and since_ns >= position.since_ns else None
    return read_capture(capture, progress, earlier)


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
