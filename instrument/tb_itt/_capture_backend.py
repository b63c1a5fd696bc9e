"""Records into a capture through our own collector."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import ittapi

from tb_itt import _collector
from tb_itt._backend import Options, Usage
from tb_itt._collector import Problem
from tb_itt._itt_backend import IttBackend, domain_handle, name_handle
from tb_itt._journal import RESERVED_BYTES, Journal
from tb_itt._tasks import OVERHEAD_DOMAIN, Task, storable

LATE_IMPORT_REMEDY = (
    "Put `import tb_itt  # isort: skip` above every other import, or start the program with `tb-itt run`."
)


def ittapi_is_heard() -> bool:
    collector, domain = _collector.load(), domain_handle(OVERHEAD_DOMAIN)
    before = collector.tbitt_open_tasks()
    ittapi.task_begin(domain, name_handle("probe"))
    heard: bool = collector.tbitt_open_tasks() > before
    ittapi.task_end(domain)
    return heard


def torch_obstacle() -> tuple[str, str] | None:
    """The code and text of the reason why the imported torch's ops cannot reach the collector."""
    collector, itt = _collector.load(), sys.modules["torch"].profiler.itt
    if not itt.is_available():
        return "torch-without-itt", "This build of torch has no ITT support. The x86-64 Linux wheels have it."
    before = collector.tbitt_open_tasks()
    # With "::" in its name and detail off, this leaves no record.
    itt.range_push("tb_itt::probe")
    heard = collector.tbitt_open_tasks() > before
    itt.range_pop()
    return None if heard else ("late-import", f"torch was imported before tb_itt. {LATE_IMPORT_REMEDY}")


class CaptureBackend(IttBackend):
    def __init__(self, run: Path, options: Options) -> None:
        """Raises OSError if the capture cannot be started."""
        super().__init__()
        self.collector = _collector.load()
        self._options = options
        self._status = _collector.Status()
        self._problems = 0
        self._is_worker = False
        self.journal = Journal(run, options)
        error = self.collector.tbitt_open(bytes(self.journal.folder), options.max_bytes - RESERVED_BYTES)
        if error:
            self.journal.discard()
            raise OSError(error, os.strerror(error))

    def end(self, task: Task, later: Sequence[Task]) -> None:
        if later:
            self.collector.tbitt_pass_over(sum(other.domain == task.domain for other in later))
        ittapi.task_end(domain_handle(task.domain))

    def leave_unfinished(self, task: Task) -> None:
        pass

    def name_thread(self, name: str) -> None:
        self.collector.tbitt_suggest_thread_name(storable(name).encode())

    def torch_is_heard(self) -> bool:
        self.share_detail(False)
        obstacle = torch_obstacle()
        if obstacle is not None:
            code, text = obstacle
            self.notice(code, f"Epochs, steps, scopes and modules are recorded, but no ops. {text}")
        return obstacle is None

    def share_detail(self, on: bool) -> None:
        self.collector.tbitt_set_detail(on)

    def set_detail(self, on: bool) -> bool:
        # A worker always emits, and the collector keeps what the parent's schedule asks for.
        return super().set_detail(on or self._is_worker)

    def usage(self) -> Usage:
        status = self._status
        self.collector.tbitt_status(status)
        if status.problems != self._problems and not self._is_worker:
            self._problems = status.problems
            self._report(Problem(status.problems), status.error)
        return Usage(status.disk_bytes, status.written_bytes, status.gaps + self.interruptions)

    def _report(self, problems: Problem, error: int) -> None:
        limit = f"max_bytes={self._options.max_bytes:,}"
        if Problem.WRITE in problems:
            self.notice(
                "write-failed",
                f"Recording stopped early, because the capture could not be written ({os.strerror(error)}). "
                "Training was not affected. Free some space, or record into another folder.",
            )
        if Problem.FULL in problems:
            self.notice("capture-full", f"Recording stopped early, at {limit}. Raise it to record the rest.")
        elif Problem.DETAIL_FULL in problems:
            self.notice(
                "detail-full",
                f"Ops stopped being recorded near {limit}, to leave room for epochs, steps and scopes. "
                "Raise it, or raise `every`.",
            )

    def reading(self, key: str, value: float) -> None:
        self.collector.tbitt_reading(key.encode(), value)

    def span(self, name: str, track: str, start_ns: int, end_ns: int) -> None:
        self.collector.tbitt_span(storable(name).encode(), storable(track).encode(), start_ns, end_ns)

    def note_setup(self) -> None:
        if not self._is_worker:
            self.journal.note_setup()

    def keep_notice(self, code: str, text: str, severity: str) -> None:
        self.journal.append("notice", code=code, text=text, severity=severity)

    def after_fork(self) -> None:
        super().after_fork()
        self._is_worker = True
        self.set_detail(True)

    def close(self) -> None:
        self.usage()
        self.note_setup()
        is_worker, self._is_worker = self._is_worker, False
        self.stop_emitting()
        self.collector.tbitt_close()
        if not is_worker:
            self.journal.close()
