"""Runs torch's profiler in short windows, and reads the ops out of each.

It runs in its per-thread mode, not through Kineto. Kineto is one for the whole process, so a second thread or
the warm-up of the program's own profiler cancels a window. It also prints lines at each start and stop.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from tb_itt._torch_ops import TorchOps

_PLACE = "tb_itt::place "


class OpEdge(NamedTuple):
    handle: int  # The same at both ends of an op.
    name: str | None  # None at its end.
    time_ns: int  # From the window's start.


class Ops(NamedTuple):
    """What a window holds."""

    own: list[OpEdge]  # Of the thread that opened it. Those named by `place_of` are not ops.
    others: dict[int, list[OpEdge]]  # By torch's number for each thread that worked for it.
    asynchronous: set[int]  # The handles of ops that go on while their thread does something else.


def place_of(edge: OpEdge) -> int | None:
    return int(edge.name[len(_PLACE) :]) if edge.name and edge.name.startswith(_PLACE) else None


class _Window:
    def __init__(self, torch: Any, keep: Callable[[Any], None]) -> None:
        self._autograd, self._keep = torch.autograd, keep
        profiler = torch._C._profiler
        extras = False, False, False, False, False  # Shapes, memory, stacks, FLOPs and modules.
        config = profiler.ProfilerConfig(profiler.ProfilerState.CPU, *extras, profiler._ExperimentalConfig())
        self._autograd._enable_profiler_legacy(config)
        # Compiled code names its graphs only if this is set.
        self._autograd.profiler._set_is_profiler_enabled(True)

    def __exit__(self, *exception: object) -> None:
        self._autograd.profiler._set_is_profiler_enabled(False)
        self._keep(self._autograd._disable_profiler_legacy())


class _Stopped(threading.local):
    def __init__(self) -> None:
        self.windows: list[Any] = []


class ProfiledOps(TorchOps):
    def __init__(self, notice: Callable[[str, str], None], began: Callable[[], None]) -> None:
        """`began` is called on a thread when a window has opened on it."""
        super().__init__(notice)
        self._began = began
        self._stopped = _Stopped()
        self._range = self._torch._C._profiler._RecordFunctionFast
        # Under the program's own `emit_itt`, ops go where we cannot hear them.
        self._wrap(self._torch.autograd.profiler.emit_itt, "__enter__", before=self._give_way)

    @staticmethod
    def works_with(torch: Any) -> bool:
        return hasattr(torch.autograd, "_enable_profiler_legacy") and hasattr(
            getattr(torch._C, "_profiler", None), "_RecordFunctionFast"
        )

    def _new_emitter(self) -> Any:
        window = self._thread.emitter = _Window(self._torch, self._stopped.windows.append)
        self._began()
        return window

    def _other_profiler_emits(self) -> bool:
        self._tell_of_other_profiler()
        return False

    @property
    def is_running(self) -> bool:
        return self._thread.emitter is not None

    @property
    def can_restart(self) -> bool:
        """A backward pass puts the thread's profiler back as it found it."""
        return bool(self._torch._C._current_graph_task_id() == -1)

    def note_place(self, place: int) -> None:
        """Leaves a trace among the ops, which fixes the order of the two and ties their clocks."""
        if self._thread.emitter is not None:
            with self._range(f"{_PLACE}{place}"):
                pass

    def take(self) -> list[Ops]:
        """Reads this thread's windows that have stopped."""
        windows = list(map(_read, self._stopped.windows))
        self._stopped.windows.clear()
        return windows

    def discard(self) -> None:
        self.switch(False)
        self._stopped.windows.clear()


def _read(threads: list[list[Any]]) -> Ops:
    start = next(event for events in threads for event in events if event.name() == "__start_profile")
    elapsed_us, own_thread = start.cpu_elapsed_us, start.thread_id()
    by_thread: dict[int, list[OpEdge]] = {}
    asynchronous = set()
    for events in filter(None, threads):
        thread = own_thread if any(event is start for event in events) else events[0].thread_id()
        edges = by_thread.setdefault(thread, [])
        for event in events:
            kind = event.kind()
            if kind == "pop":
                edges.append(OpEdge(event.handle(), None, round(elapsed_us(event) * 1000)))
            elif kind == "push":
                edges.append(OpEdge(event.handle(), event.name(), round(elapsed_us(event) * 1000)))
                if event.is_async():
                    asynchronous.add(event.handle())
    return Ops(by_thread.pop(own_thread), by_thread, asynchronous)
