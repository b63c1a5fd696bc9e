"""Records a capture with Python alone. Ops are held for one step at a time, then written."""

import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tb_itt._backend import Backend, Options, Usage
from tb_itt._collector import Problem
from tb_itt._fallback.files import Control, Field, Folder
from tb_itt._fallback.lane import Lane
from tb_itt._fallback.profiler import ProfiledOps
from tb_itt._fallback.thread_log import Entry, ThreadLog
from tb_itt._journal import RESERVED_BYTES, Journal
from tb_itt._tasks import LOADER_DOMAIN, MODULE_DOMAIN, OVERHEAD_DOMAIN, Batch, Task
from tb_itt._torch_modules import ModuleCalls

# Outside steps, or in very long ones, what is held is written this often.
_LONGEST_HELD_NS = 2 * 10**9
_DETAIL_SHARE = 0.9


class FallbackBackend(Backend):
    capture: Path
    is_fallback = True
    thread_remedy = "Put their work in `prof.step` to record its ops."

    def __init__(self, journal: Journal | None, capture: Path, options: Options) -> None:
        """Without a journal, it joins the capture as a worker. Raises OSError."""
        super().__init__()
        self._journal, self.capture = journal, capture
        self._control = (
            Control.create(capture, options.max_bytes - RESERVED_BYTES) if journal else Control(capture)
        )
        self._folder = Folder(capture, self._control, is_worker=False) if journal else None
        self._ops: ProfiledOps | None = None
        self._logs: dict[int, ThreadLog] = {}
        self._lock = threading.RLock()
        self._is_stopped = False

    def begin(self, task: Task) -> None:
        if log := self._log():
            log.depth += 1
            log.steps += isinstance(task, Batch)
            if task.domain != LOADER_DOMAIN or log.wants_ops:
                self._add(log, Lane.begin, task, task.domain, task.name)

    def end(self, task: Task, later: Sequence[Task]) -> None:
        if log := self._log():
            log.depth -= 1
            log.steps -= isinstance(task, Batch)
            self._add(log, Lane.end, task)
            # A worker leaves without warning.
            if not self._journal and not log.depth:
                self._write(log)
            else:
                self._write_if_due(log)

    def name_thread(self, name: str) -> None:
        if log := self._log():
            self._add(log, Lane.name, name)

    def adopt_thread(self) -> bool:
        return False

    def follow_parent(self) -> None:
        self.set_detail(True)

    def module_calls(self) -> ModuleCalls:
        def begin(name: str) -> None:
            if (log := self._log()) and log.wants_ops:
                log.modules.append(object())
                self._add(log, Lane.begin, log.modules[-1], MODULE_DOMAIN, name)

        def end() -> None:
            if (log := self._log()) and log.modules:
                self._add(log, Lane.end, log.modules.pop())
                self._write_if_due(log)

        return ModuleCalls(str, begin, end)

    def set_detail(self, on: bool) -> bool:
        torch = sys.modules.get("torch")
        if self._ops is None and hasattr(torch, "profiler"):
            if not ProfiledOps.works_with(torch):
                self.notice(
                    "no-ops", "This version of torch lacks the profiler that the fallback needs: no ops."
                )
                return False
            self._ops = ProfiledOps(self.notice, self._tie_clocks)
        if self._journal:
            self._control[Field.DETAIL] = on
        log = self._log()
        if log is None:
            return False
        log.wants_ops = on = on and bool(self._control[Field.DETAIL])
        log.kept_ops |= on
        # The end of a range is heard only while the profiler runs.
        return self._ops.switch(on or log.has_open_ops) and on if self._ops else on

    def read_clocks(self) -> object:
        return list(os.times()[:2])

    def step_ending(self, step: Batch, outer: Batch | None) -> None:
        self.reading("has_ops", step.has_ops)
        for index, (key, now) in enumerate(zip(("user_s", "kernel_s"), os.times(), strict=False)):
            self.reading(key, now - step.clocks[index])
            if outer:
                outer.clocks[index] += now - step.clocks[index]

    def step_ended(self) -> None:
        if (log := self._log()) and not log.steps:
            self._write(log)

    def usage(self) -> Usage:
        used_bytes = self._folder.disk_bytes if self._folder else 0
        return Usage(used_bytes, used_bytes, self._ops.interruptions if self._ops else 0)

    def reading(self, key: str, value: float) -> None:
        if log := self._log():
            self._add(log, Lane.reading, key, value)

    def span(self, name: str, track: str, start_ns: int, end_ns: int) -> None:
        if log := self._log():
            self._add(log, lambda lane, _: lane.span(name, track, start_ns, end_ns))

    def note_setup(self) -> None:
        if self._journal:
            self._journal.note_setup()

    def keep_notice(self, code: str, text: str, severity: str) -> None:
        if self._journal:
            self._journal.append("notice", code=code, text=text, severity=severity)

    def after_fork(self) -> None:
        self._journal = self._folder = None
        self._logs, self._lock = {}, threading.RLock()
        if self._ops:
            self._ops.discard()

    def close(self, keep: bool = True) -> None:
        end_ns = time.monotonic_ns()
        if self._ops:
            self._ops.close()
        own = self._logs.get(threading.get_ident())
        for log in list(self._logs.values()):
            self._save(log, self._ops.take() if self._ops and log is own else [])
        if cut := sum(log.cut_ops for log in self._logs.values()):
            self.notice(
                "ops-cut", f"{cut:,} ops on other threads outlasted their step, and are left out.", "info"
            )
        self._is_stopped = True
        if self._journal:
            self._control[Field.OPEN] = 0
            self.note_setup()
            self._journal.close(end_ns) if keep else self._journal.discard()

    def _log(self) -> ThreadLog | None:
        if self._is_stopped or not self._control[Field.OPEN]:
            return None
        log = self._logs.get(threading.get_ident())
        if log is None or log.tid != threading.get_native_id():
            with self._lock:
                if log is not None:
                    self._save(log, [])
                try:
                    self._folder = self._folder or Folder.of_worker(self.capture, self._control)
                except OSError as error:
                    self._fail(error)
                    return None
                log = self._logs[threading.get_ident()] = ThreadLog(self._folder)
        return log

    def _add(self, log: ThreadLog, method: Callable[..., None] | None, *arguments: Any) -> None:
        place = log.next_place
        log.entries.append(Entry(method, arguments, time.monotonic_ns()))
        if self._ops:
            self._ops.note_place(place)

    def _tie_clocks(self) -> None:
        if log := self._log():
            self._add(log, None)

    def _write_if_due(self, log: ThreadLog) -> None:
        if time.monotonic_ns() - log.written_ns > _LONGEST_HELD_NS:
            self._write(log)

    def _write(self, log: ThreadLog) -> None:
        ops = self._ops
        if ops and ops.is_running and not ops.can_restart:
            return
        was_running = bool(ops and ops.is_running)
        if ops and was_running:
            ops.switch(False)
        start_ns, task = time.monotonic_ns(), object()
        self._save(log, ops.take() if ops else [])
        log.kept_ops = log.wants_ops
        if was_running and self._journal:
            log.entries.append(Entry(Lane.begin, (task, OVERHEAD_DOMAIN, "tb-itt: writing ops"), start_ns))
            log.entries.append(Entry(Lane.end, (task,), time.monotonic_ns()))
        if ops and was_running:
            ops.switch(log.wants_ops or log.has_open_ops)

    def _save(self, log: ThreadLog, windows: list[Any]) -> None:
        log.written_ns = time.monotonic_ns()
        if self._is_stopped or not self._folder:
            return
        max_bytes = self._control[Field.MAX_BYTES]
        plain_bytes = self._folder.disk_bytes + 128 * len(log.entries)
        op_bytes = sum(16 * len(edges) for ops in windows for edges in (ops.own, *ops.others.values()))
        # New names take room too.
        has_room = plain_bytes + 2 * op_bytes < _DETAIL_SHARE * max_bytes
        if plain_bytes > max_bytes:
            self._is_stopped = True
            self._control.report(Problem.FULL)
            self.notice("capture-full", "Recording stopped early, at max_bytes. Raise it to record the rest.")
            return
        if op_bytes and not has_room:
            self._control.report(Problem.DETAIL_FULL)
        try:
            with self._lock:
                log.write(windows, has_room)
        except OSError as error:
            self._fail(error)

    def _fail(self, error: OSError) -> None:
        self._is_stopped = True
        self._control.report(Problem.WRITE, error.errno or 0)
        self.notice(
            "write-failed",
            f"Recording stopped early, because the capture could not be written ({error.strerror}). "
            "Training was not affected. Free some space, or record into another folder.",
        )
