"""The captures that our own collector writes. docs/capture-format.md describes them."""

from pathlib import Path

from tb_itt_plugin.importers.capture.journal import is_capture, read_journal
from tb_itt_plugin.importers.capture.state import Status, fingerprint, read_control, status_of
from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress, Source


def recognise(path: Path) -> Source | None:
    if not is_capture(path):
        return None
    journal, control = read_journal(path), read_control(path)
    start = journal.start
    # It would pass for a launch while a shell script runs the training, which has a capture of its own.
    if start and start.on_standby and journal.end_ns is None and not (path / "workers").exists():
        return None
    status = status_of(path, journal, control)
    return Source(
        path,
        "capture",
        fingerprint(path, status),
        launch=start.launch if start else None,
        # After a rewrite, what was read before no longer holds.
        identity=f"{start.id}:{control.rewrites}" if start and control else None,
        growing=status is Status.RUNNING,
    )


def read(source: Source, progress: Progress) -> Recording:
    from tb_itt_plugin.importers.capture.reader import read_capture

    return read_capture(source.path, progress)
