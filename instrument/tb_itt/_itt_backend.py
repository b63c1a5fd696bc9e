"""Emits ITT tasks, to whichever collector listens."""

import functools
import sys
import threading
from collections.abc import Sequence
from typing import Any

import ittapi

from tb_itt._backend import Backend, Usage
from tb_itt._tasks import MODULE_DOMAIN, Task, storable
from tb_itt._torch_modules import ModuleCalls
from tb_itt._torch_ops import TorchOps

domain_handle = functools.cache(ittapi.Domain)


@functools.lru_cache(maxsize=4096)
def name_handle(name: str) -> Any:
    return ittapi.StringHandle(storable(name))


class IttBackend(Backend):
    """As it stands, this serves another tool's collector, such as VTune's, and writes no files."""

    thread_remedy = "Put their work in `prof.step` to record its ops."

    def __init__(self) -> None:
        super().__init__()
        self._ops: TorchOps | None = None
        self._looked_at_torch = False
        self._detail_threads: set[int] = set()
        self._switching = threading.RLock()
        self._is_paused = True

    def resume(self) -> None:
        if self._is_paused:
            self._is_paused = False
            ittapi.resume()

    def begin(self, task: Task) -> None:
        ittapi.task_begin(domain_handle(task.domain), name_handle(task.name))

    def end(self, task: Task, later: Sequence[Task]) -> None:
        # ITT ends the innermost task, so those that go on are ended too and begun again.
        for ended in (*reversed(later), task):
            ittapi.task_end(domain_handle(ended.domain))
        for continued in later:
            self.begin(continued)

    def leave_unfinished(self, task: Task) -> None:
        self.end(task, ())

    def module_calls(self) -> ModuleCalls:
        domain = domain_handle(MODULE_DOMAIN)
        begin, end = (
            functools.partial(function, domain) for function in (ittapi.task_begin, ittapi.task_end)
        )
        return ModuleCalls(name_handle, begin, end)

    def adopt_thread(self) -> bool:
        # Another collector would keep every op of the thread, whatever `every` says.
        return False

    def torch_is_heard(self) -> bool:
        return True

    def set_detail(self, on: bool) -> bool:
        with self._switching:
            # The program may import torch after it has opened the profile, or never.
            if not self._looked_at_torch and hasattr(sys.modules.get("torch"), "profiler"):
                self._looked_at_torch = True
                self._ops = TorchOps(self.notice) if self.torch_is_heard() else None
            (self._detail_threads.add if on else self._detail_threads.discard)(threading.get_ident())
            self.share_detail(bool(self._detail_threads))
            return self._ops.switch(on) if self._ops is not None else on and not self._looked_at_torch

    def share_detail(self, on: bool) -> None:
        """Whether any thread wants detail."""

    @property
    def interruptions(self) -> int:
        return self._ops.interruptions if self._ops is not None else 0

    def usage(self) -> Usage:
        return Usage(gaps=self.interruptions)

    def span(self, name: str, track: str, start_ns: int, end_ns: int) -> None:
        self.notice("record-unsupported", "`record` is ignored under another ITT collector.")

    def after_fork(self) -> None:
        # Another thread may have held the lock, and is gone.
        self._switching = threading.RLock()

    def stop_emitting(self) -> None:
        self.set_detail(False)
        if self._ops is not None:
            self._ops.close()

    def close(self, keep: bool = True) -> None:
        self.stop_emitting()
        ittapi.pause()
