"""Ops as the ITT tasks that torch emits under `emit_itt`."""

import threading
from typing import Any

from tb_itt._backends.tasks import OVERHEAD_DOMAIN, Task
from tb_itt._core.patches import hook
from tb_itt._core.session import Session
from tb_itt._guard import guarded
from tb_itt._torch.kineto import NOTING_SHAPES, profiler_config
from tb_itt._torch.ops import TorchOps


class _AtThreadEnd:
    """torch prints a warning if a thread ends while it emits."""

    _of_thread = threading.local()

    def __init__(self, autograd: Any) -> None:
        self._autograd, self._ident, self._get_ident = autograd, threading.get_ident(), threading.get_ident
        self._of_thread.guard = self

    def __del__(self) -> None:
        # After a fork, and at exit, another thread clears this one's variables.
        if self._get_ident() == self._ident and self._autograd._profiler_enabled():
            self._autograd._disable_profiler()


class IttOps(TorchOps):
    sees_open_ops = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        if session.backend.capture:
            self.thread_remedy = "Start them after the profile opens to record all their ops."
        # The program's own `emit_itt` takes over from ours, and no op is lost.
        hook(self._hooks, self._torch.autograd.profiler.emit_itt, "__enter__", lambda emitter: self._stop())

    @guarded
    def follow(self) -> bool:
        """This thread emits until it ends. Another collector would keep every op, whatever `every` says."""
        if self._session.backend.capture is None:
            return False
        self._thread.follows = True
        _AtThreadEnd(self._autograd)
        self._threads_on -= {thread for thread in self._threads_on.copy() if not thread.is_alive()}
        return self._start()

    def activity(self) -> int:
        return self._session.backend.position()

    def _is_inside_op(self) -> bool:
        return self._session.backend.is_inside_op() or super()._is_inside_op()

    def _enable(self) -> None:
        self._autograd._enable_profiler(profiler_config("ITT"), set())
        if shapes := self._thread.shapes:
            shapes.start(beside_itt=True)

    def _disable(self) -> None:
        if shapes := self._thread.shapes:
            overhead = (
                None if self._session.is_worker else self._session.begin(Task(OVERHEAD_DOMAIN, NOTING_SHAPES))
            )
            try:
                shapes.stop()
            finally:
                self._session.end(overhead)
        if self._autograd._profiler_enabled():
            self._autograd._disable_profiler()

    def _hears_other_profiler(self) -> bool:
        is_itt = self._autograd._profiler_type() == self._torch._C._profiler.ActiveProfilerType.ITT
        return bool(is_itt) or super()._hears_other_profiler()
