"""Holds a thread's own tasks back while torch's profiler runs, then writes them and its ops as one lane.

Each held call leaves a marker among the ops. That fixes their order, and ties the profiler's clock to ours.
"""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

from tb_itt._backends.backend import ModuleCalls, TaskWriter
from tb_itt._backends.capture import CaptureBackend
from tb_itt._backends.tasks import MODULE_DOMAIN, TORCH_DOMAIN, Task

MARKER = "tb_itt::marker "


class OpEdge(NamedTuple):
    handle: Hashable  # The same at both ends of an op.
    name: str | None  # None at its end.
    time_ns: int  # On the profiler's clock.


class OpSpan(NamedTuple):
    """An op that does not nest among the thread's: another thread ran it, or it went on beside them."""

    track: str
    name: str
    start_ns: int
    end_ns: int


class Window(NamedTuple):
    """What the profiler saw between a start and a stop."""

    edges: Sequence[OpEdge] = ()
    spans: Sequence[OpSpan] = ()


@dataclass(slots=True)
class _Call:
    action: Callable[..., object]
    arguments: tuple[Any, ...]
    time_ns: int


class _Thread(threading.local):
    def __init__(self) -> None:
        self.calls: list[_Call] | None = None  # None while nothing is held.
        self.since_ns = 0
        self.depth = self.begun = 0  # Of the recorder's own tasks.
        self.modules: list[Task] = []
        self.ops: dict[Hashable, Task] = {}  # Those that are open, outermost first.


class HeldTasks(TaskWriter):
    def __init__(
        self,
        backend: CaptureBackend,
        marker: Callable[[str], AbstractContextManager[object]],
        task_ended: Callable[[], object],
    ) -> None:
        self._backend, self._marker, self._task_ended = backend, marker, task_ended
        self.thread = _Thread()

    def begin(self, task: Task) -> None:
        self.thread.depth += 1
        self.thread.begun += 1
        self.in_turn(self._backend.begin, task)

    def end(self, task: Task, later: Sequence[Task]) -> None:
        self.thread.depth -= 1
        self.in_turn(self._backend.end, task, later)
        self._task_ended()

    def module_calls(self) -> ModuleCalls:
        def begin(name: str) -> None:
            self.thread.modules.append(task := Task(MODULE_DOMAIN, name))
            self.begin(task)

        def end() -> None:
            if self.thread.modules:  # A forked child has none of its parent's.
                self.end(self.thread.modules.pop(), ())

        return ModuleCalls(str, begin, end)

    def in_turn(self, action: Callable[..., object], *arguments: Any) -> None:
        calls = self.thread.calls
        if calls is None:
            action(*arguments)
        else:
            # A signal handler or a finalizer may come here too, so the call takes its place first.
            calls.append(call := _Call(action, arguments, time.monotonic_ns()))
            with self._marker(f"{MARKER}{len(calls) - 1}"):
                call.time_ns = time.monotonic_ns()

    def begin_op(self, handle: Hashable, name: str) -> None:
        self._backend.begin(self.thread.ops.setdefault(handle, Task(TORCH_DOMAIN, name)))

    def end_op(self, handle: Hashable) -> None:
        ops = self.thread.ops
        if handle in ops:
            later = [] if next(reversed(ops)) == handle else [*ops.values()][[*ops].index(handle) + 1 :]
            self._backend.end(ops.pop(handle), later)

    def hold(self) -> None:
        """The profiler has just started."""
        self._backend.hold()
        self.thread.calls, self.thread.since_ns = [], time.monotonic_ns()
        # The first marker is slow, and so ties the clocks only roughly.
        for _ in range(2):
            self.in_turn(lambda: None)

    def write(self, window: Window, stopped_ns: int) -> None:
        """Leaves the backend's clock at `stopped_ns`, for the caller to release."""
        calls, self.thread.calls = self.thread.calls or [], None
        done = offset_ns = 0
        for index, (handle, name, time_ns) in enumerate(window.edges):
            if name and name.startswith(MARKER):
                place = int(name.removeprefix(MARKER))
                self._make(calls[done : place + 1])
                done = max(done, place + 1)
                middle_ns = (time_ns + window.edges[index + 1].time_ns) // 2
                offset_ns = calls[place].time_ns - middle_ns
            elif done:
                # torch reads the system clock, which can be set forward.
                limit_ns = calls[done].time_ns if done < len(calls) else stopped_ns
                self._backend.write_until(min(time_ns + offset_ns, limit_ns))
                self.end_op(handle) if name is None else self.begin_op(handle, name)
        self._make(calls[done:])
        for track, name, start_ns, end_ns in window.spans:
            self._backend.span(TORCH_DOMAIN, name, track, start_ns + offset_ns, end_ns + offset_ns)
        self._backend.write_until(stopped_ns)

    def forget(self) -> None:
        """In a forked child."""
        self.thread = _Thread()

    def _make(self, calls: list[_Call]) -> None:
        for call in calls:
            self._backend.write_until(call.time_ns)
            call.action(*call.arguments)
