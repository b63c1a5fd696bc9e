"""Emits ITT tasks to another tool's collector, such as VTune's, and writes no files."""

import functools
import importlib
from collections.abc import Sequence
from typing import Any

from tb_itt._backends.backend import Backend, ModuleCalls
from tb_itt._backends.tasks import MODULE_DOMAIN, Task
from tb_itt._capture.journal import storable
from tb_itt._capture.launches import is_alone


class VtuneBackend(Backend):
    def __init__(self) -> None:
        """Raises ImportError."""
        super().__init__()
        self._itt: Any = importlib.import_module("ittapi")
        self._domain = functools.cache(self._itt.Domain)
        self._name = functools.lru_cache(maxsize=4096)(lambda name: self._itt.StringHandle(storable(name)))
        self._is_forked = False
        self._itt.resume()

    def begin(self, task: Task) -> None:
        self._itt.task_begin(self._domain(task.domain), self._name(task.name))

    def end(self, task: Task, later: Sequence[Task]) -> None:
        # ITT ends the innermost task, so those that go on are ended too and begun again.
        for ended in (*reversed(later), task):
            self._itt.task_end(self._domain(ended.domain))
        for continued in later:
            self.begin(continued)

    def leave_unfinished(self, task: Task) -> None:
        self.end(task, ())

    def module_calls(self) -> ModuleCalls:
        domain, begin, end = self._domain(MODULE_DOMAIN), self._itt.task_begin, self._itt.task_end
        return ModuleCalls(self._name, functools.partial(begin, domain), functools.partial(end, domain))

    def span(self, domain: str, name: str, track: str, start_ns: int, end_ns: int) -> None:
        self.notice("record-unsupported", "`record` is ignored under another ITT collector.")

    def after_fork(self) -> None:
        self._is_forked = True

    def close(self, keep: bool = True) -> None:
        # VTune's pause holds for every process that it follows.
        if is_alone() and not self._is_forked:
            self._itt.pause()
