"""Whether a capture is still being written, and whether it has changed."""

import hashlib
import struct
import time
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from tb_itt_plugin.importers.capture.journal import Journal, Start
from tb_itt_plugin.importers.capture.records import open_stream, stream_paths, times_of, whole
from tb_itt_plugin.model.sources import file_fingerprint

# A process on another machine cannot be asked, so it counts as running until it has been silent this long.
SILENCE_S = 600
_CONTROL = struct.Struct("<I4xIIQ")


class Status(Enum):
    RUNNING = "running"
    CLOSED = "closed"
    KILLED = "killed"
    SILENT = "silent"


class Control(NamedTuple):
    is_open: int
    problems: int
    error: int
    rewrites: int


def read_control(capture: Path) -> Control | None:
    try:
        return Control(*_CONTROL.unpack_from((capture / "control").read_bytes()))
    except (FileNotFoundError, struct.error):
        return None


def process_folders(capture: Path) -> list[Path]:
    """The capture's own, then its workers'."""
    workers = capture.glob("workers/[0-9]*/")
    return [capture, *sorted(folder for folder in workers if folder.name.replace("-", "", 1).isdecimal())]


def status_of(capture: Path, journal: Journal, control: Control | None) -> Status:
    if journal.end_ns is not None:
        return Status.CLOSED

    from tb_itt._for_viewer import process_identity, process_space

    start = journal.start
    is_here = start and start.process_space is not None and start.process_space == process_space()
    is_alive = start and is_here and process_identity(start.pid) == start.process
    # On a full disk the journal gets no end. Otherwise that comes last, after the sampled code has been named.
    if control and not control.is_open and (capture / "labels").exists():
        return (
            Status.RUNNING if is_alive and not (control.problems or journal.damaged_lines) else Status.CLOSED
        )
    if start is None:
        return Status.SILENT
    if is_here:
        return Status.RUNNING if is_alive else Status.KILLED
    silent_ns = time.time_ns() - start.unix_ns - (_last_record_ns(capture, start) - start.time_ns)
    return Status.RUNNING if silent_ns < SILENCE_S * 10**9 else Status.SILENT


def _last_record_ns(capture: Path, start: Start) -> int:
    """From the records, since copying a file changes its date and writing through a mapping may not."""
    last_ns = start.time_ns
    for stream in map(open_stream, stream_paths(capture)):
        if stream.count:
            record = stream.read(stream.count - 1, stream.count)
            last_ns = int(times_of(record)[whole(record, stream.count - 1)].max(initial=last_ns))
    return last_ns


def fingerprint(capture: Path, status: Status) -> str:
    files = [
        path for folder in process_folders(capture) for path in sorted(folder.iterdir()) if path.is_file()
    ]
    parts: list[object] = [[path.name for path in files], file_fingerprint(*files)]
    if status is not Status.CLOSED:
        # Records land in space that the files already have.
        parts += [
            open_stream(path).count for folder in process_folders(capture) for path in stream_paths(folder)
        ]
    return f"{status.value}:{hashlib.sha256(repr(parts).encode()).hexdigest()[:32]}"
