"""Records into a capture through our own collector."""

import gc
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import ittapi

from tb_itt import _collector, _roofs
from tb_itt._backend import Backend, Options, Usage
from tb_itt._collector import Problem
from tb_itt._itt_backend import IttBackend, domain_handle, name_handle
from tb_itt._journal import RESERVED_BYTES, Journal, checked_line
from tb_itt._sampling import start_sampling
from tb_itt._shapes import Describer
from tb_itt._tasks import OVERHEAD_DOMAIN, Batch, Task, storable

LATE_IMPORT_REMEDY = (
    "Put `import tb_itt  # isort: skip` above every other import, or start the program with `tb-itt run`."
)


@contextmanager
def _garbage_left_alone() -> Iterator[None]:
    """A full collection walks all of torch's objects, which takes longer than the rest of closing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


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
    capture: Path
    thread_remedy = Backend.thread_remedy

    def __init__(self, journal: Journal | None, capture: Path, options: Options) -> None:
        """Without a journal, it joins the capture as a worker. Raises OSError."""
        super().__init__()
        self.collector = _collector.load()
        self._options = options
        self._status = _collector.Status()
        self._problems = 0
        self._journal, self.capture = journal, capture
        self._describer = Describer(self, options.max_bytes if journal else 0)
        if journal:
            error = self.collector.tbitt_open(bytes(capture), options.max_bytes - RESERVED_BYTES)
        else:
            error = self.collector.tbitt_join(bytes(capture))
        if error:
            raise OSError(error, os.strerror(error))
        self._roof_threads = 0
        if journal:
            sampling = start_sampling(options)
            journal.append("sampling", period_ns=sampling.period_ns, events=sampling.events)
            for notice in sampling.notices:
                self.notice(*notice)

    def end(self, task: Task, later: Sequence[Task]) -> None:
        if later:
            self.collector.tbitt_pass_over(sum(other.domain == task.domain for other in later))
        ittapi.task_end(domain_handle(task.domain))

    def leave_unfinished(self, task: Task) -> None:
        pass

    def name_thread(self, name: str) -> None:
        self.collector.tbitt_suggest_thread_name(storable(name).encode())

    def note_python_thread(self, thread: threading.Thread) -> None:
        self.collector.tbitt_name_python_thread(thread.native_id or 0, storable(thread.name).encode())
        self.collector.tbitt_look_for_threads()

    def adopt_thread(self) -> bool:
        if self._ops is not None:
            self._ops.follow()
        return self._ops is not None or not self._looked_at_torch

    def read_clocks(self) -> object:
        clocks = _collector.Clocks()
        self.collector.tbitt_read_clocks(clocks)
        return clocks

    def step_began(self, step: Batch) -> None:
        if self._ops is not None and self._journal:
            self._describer.step_began(step)

    def step_ending(self, step: Batch, outer: Batch | None) -> None:
        self._describer.step_ending(step)
        self.collector.tbitt_keep_clocks(step.clocks, outer and outer.clocks, step.has_ops)

    def step_ended(self) -> None:
        self._describer.step_ended()

    def relabel_step(self, step: Task, wait_name: str) -> None:
        self.collector.tbitt_relabel(step.domain.encode(), step.name.encode(), wait_name.encode())

    def compilation_began(self) -> None:
        self._describer.give_up()

    def keep_line(self, file: str, value: object, most_bytes: int) -> int:
        """Gives the bytes written, or 0 if there is no room for them. Raises OSError."""
        line = checked_line(value)
        if len(line) > most_bytes or not self.collector.tbitt_reserve(len(line)):
            return 0
        with (self.capture / file).open("ab") as lines:
            return lines.write(line)

    def torch_is_heard(self) -> bool:
        self.share_detail(False)
        obstacle = torch_obstacle()
        if obstacle is not None:
            code, text = obstacle
            self.notice(code, f"Epochs, steps, scopes and modules are recorded, but no ops. {text}")
        return obstacle is None

    def share_detail(self, on: bool) -> None:
        self.collector.tbitt_set_detail(on)

    def usage(self) -> Usage:
        status = self._status
        self.collector.tbitt_status(status)
        if status.problems != self._problems and self._journal:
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
        if self._journal:
            self._journal.note_setup()
            self._note_roofs(self._journal, may_measure=False)

    def _note_roofs(self, journal: Journal, may_measure: bool) -> None:
        if not self._describer.has_described:
            return
        threads = min(sys.modules["torch"].get_num_threads(), len(os.sched_getaffinity(0)))
        roofs = threads != self._roof_threads and (
            _roofs.cached_roofs(journal.machine, threads)
            or (may_measure and _roofs.measure_roofs(journal.machine, threads, _collector.LIBRARY))
        )
        if roofs:
            self._roof_threads = threads
            journal.append("roofs", roofs=roofs)

    def _write_sites(self) -> None:
        """If this fails, the viewer resolves them, or says that it cannot."""
        with suppress(ImportError, OSError, ValueError), _garbage_left_alone():
            from tb_itt._symbols.sites import sites_of

            for entry in sites_of(self.capture):
                self.keep_line("sites", entry, self._options.max_bytes)

    def keep_notice(self, code: str, text: str, severity: str) -> None:
        if self._journal:
            self._journal.append("notice", code=code, text=text, severity=severity)

    def after_fork(self) -> None:
        super().after_fork()
        self._journal = None
        self._describer.after_fork()

    def close(self, keep: bool = True) -> None:
        end_ns = time.monotonic_ns()
        self._describer.give_up()
        self.usage()
        self.stop_emitting()
        self.collector.tbitt_stop_sampling()
        if self._journal and keep:
            self._journal.note_setup()
            self._write_sites()
            self._note_roofs(self._journal, may_measure=True)
        self.collector.tbitt_close()
        if self._journal:
            self._journal.close(end_ns) if keep else self._journal.discard()
