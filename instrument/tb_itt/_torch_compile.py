"""Keeps the time that torch.compile takes out of steps, and the ops that it traces out of the counts."""

import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tb_itt._tasks import OVERHEAD_DOMAIN, Task

if TYPE_CHECKING:
    from tb_itt._session import Session


class Compilations:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._handler: Any = None
        self._running: tuple[Task, int] | None = None

    def listen(self) -> None:
        """Asked before each step, since `torch.compiler.reset` drops all callbacks."""
        handler = self._handler = self._handler or getattr(
            sys.modules.get("torch._dynamo.callback"), "callback_handler", None
        )
        if handler is not None and self._began not in handler.start_callbacks:
            handler.register_start_callback(self._began)
            handler.register_end_callback(self._ended)

    def close(self) -> None:
        if self._handler is not None:
            with suppress(ValueError):
                self._handler.remove_start_callback(self._began)
                self._handler.remove_end_callback(self._ended)

    def _began(self, *trigger: object) -> None:
        self._session.backend.compilation_began()
        self._running = self._session.begin(Task(OVERHEAD_DOMAIN, "torch.compile")), time.monotonic_ns()

    def _ended(self, *trigger: object) -> None:
        running, self._running = self._running, None
        if running is not None:
            task, start_ns = running
            self._session.end(task)
            self._session.backend.reading("compile_s", (time.monotonic_ns() - start_ns) / 1e9)
