"""Switches the torch profiler that gives a thread's ops, and gets out of the way of the program's own."""

import sys
import threading
from abc import ABC, abstractmethod
from typing import Any

from tb_itt._core.patches import hook
from tb_itt._core.session import OpSource, Session
from tb_itt._guard import Guard, guarded
from tb_itt._torch.kineto import Kineto, ShapeTrace, is_inside_op


class _ThreadState(threading.local):
    """torch's profilers belong to one thread."""

    wanted = False
    is_on = False  # Set before a start and cleared after a stop, so that an interrupted one is still ours.
    follows = False
    is_overdue = False  # It could not be stopped when it should have been.
    shapes: ShapeTrace | None = None


class TorchOps(OpSource, ABC):
    """torch allows one profiler on a thread, and raises at the second.

    Each of its profilers calls one function before it starts and another after it stops. While a profile is
    open those are hooked, so that ours stops first and comes back afterwards.
    """

    sees_open_ops = False  # Whether it can tell, at any line of the program, that no op is under way.

    def __init__(self, session: Session) -> None:
        self._session = session
        self._torch: Any = sys.modules["torch"]
        self._autograd = self._torch._C._autograd
        self._thread = _ThreadState()
        self._threads_on: set[threading.Thread] = set()
        # Only a thread itself can stop its profiler, so these hooks may have to outlive the session.
        self._hooks = Guard("ops", session.backend.notice)
        self.guard = session.guard_for("ops")
        self.guard.on_stop(self._close)
        self._hooks.on_stop(self.guard.stop)

        profiler, legacy = self._torch.autograd.profiler, sys.modules.get("torch.autograd.profiler_legacy")
        self._kineto = Kineto(self._hooks, self._stop_shapes)
        for module, start, stop in (
            (profiler, "_run_on_profiler_start", "_run_on_profiler_stop"),
            (legacy, "_enable_profiler_legacy", "_disable_profiler_legacy"),
        ):
            hook(self._hooks, module, start, self._give_way)
            hook(
                self._hooks, module, stop, lambda *args: True, lambda *done: self.switch(self._thread.wanted)
            )
        session.listeners.step_ended.append(self._step_ended)
        session.listeners.forked.append(self._forked)

    @abstractmethod
    def _enable(self) -> None:
        """With the thread's shape trace, if it has one."""

    @abstractmethod
    def _disable(self) -> None:
        """It may be called again, and after an `_enable` that was interrupted."""

    @abstractmethod
    def activity(self) -> int:
        """Grows as this thread runs ops."""

    def is_running(self) -> bool:
        return self._thread.is_on

    def switch(self, on: bool) -> bool | None:
        self._thread.wanted = on
        if self.guard.is_on:
            return self.guard.call(self._switch, on)
        return self._hooks.call(self._stop) or False

    def _switch(self, on: bool) -> bool:
        if self._thread.is_overdue and self._can_stop():
            self._stop()
        if on or self._thread.follows:
            return self._start() and on
        if self._thread.is_on and self._can_stop():
            self._stop()
        return False

    @guarded
    def trace_shapes(self) -> ShapeTrace | None:
        """Until the step ends, or `restart`. None if the program's own profiler is in the way."""
        thread = self._thread
        if not thread.is_on or thread.shapes or self._kineto.is_taken or self._is_inside_op():
            return None
        self._stop()
        thread.shapes = ShapeTrace(self._kineto)
        self._start()
        return thread.shapes

    @guarded
    def restart(self) -> None:
        """Has what the profiler holds written, here or at the next switch where it can be stopped."""
        if self._thread.is_on:
            self._thread.is_overdue = True
            self._switch(self._thread.wanted)

    def _step_ended(self) -> None:
        thread = self._thread
        if thread.shapes or (thread.is_on and not (thread.wanted or thread.follows)):
            self.restart()

    @guarded
    def _forked(self) -> None:
        self._threads_on &= {threading.current_thread()}
        self._stop_shapes()

    def _can_stop(self) -> bool:
        if self._thread.shapes:
            return not (self._kineto.is_taken or self._is_inside_op())
        return not self._is_in_backward()

    def _is_inside_op(self) -> bool:
        return is_inside_op()

    def _is_in_backward(self) -> bool:
        """A backward pass puts the thread's profiler back as it found it."""
        return bool(self._torch._C._current_graph_task_id() != -1)

    def _start(self) -> bool:
        thread = self._thread
        if thread.is_on:
            return True
        if self._autograd._profiler_enabled():
            return self._hears_other_profiler()
        if self._is_in_backward():
            return False
        self._threads_on.add(threading.current_thread())
        thread.is_on = True
        self._enable()
        self._name_compiled_graphs(True)
        return True

    def _stop(self) -> None:
        thread = self._thread
        if thread.is_on:
            self._disable()
            self._name_compiled_graphs(False)
            thread.is_on = False
            self._threads_on.discard(threading.current_thread())
        thread.shapes, thread.is_overdue = None, False

    def _name_compiled_graphs(self, on: bool) -> None:
        """The flag is one for all threads."""
        if not self._thread.follows:
            self._torch.autograd.profiler._set_is_profiler_enabled(on)

    def _stop_shapes(self) -> None:
        if self._thread.shapes:
            self._stop()
            self.switch(self._thread.wanted)

    def _hears_other_profiler(self) -> bool:
        self._session.backend.notice(
            "other-profiler",
            "The program ran a torch profiler of its own. torch allows only one at a time, so steps that "
            "overlap it have no op detail. Remove it to record them all.",
        )
        return False

    def _give_way(self, *config: object) -> None:
        if self._thread.is_on:
            self._stop()
            self.interruptions += 1
            if self.guard.is_on:
                TorchOps._hears_other_profiler(self)

    def _close(self) -> None:
        self._stop()
        if not any(thread.is_alive() for thread in self._threads_on.copy()):
            self._hooks.stop()
