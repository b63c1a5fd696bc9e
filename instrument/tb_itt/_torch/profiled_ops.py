"""Ops from torch's profiler, where torch has no ITT or our collector cannot hear it.

It runs in short windows, in its per-thread mode. Kineto, which is one for the process, serves described steps only.
"""

import time
from collections.abc import Iterator
from typing import Any

from tb_itt._backends.capture import CaptureBackend
from tb_itt._backends.held import HeldTasks, OpEdge, OpSpan, Window
from tb_itt._backends.tasks import OVERHEAD_DOMAIN, Task
from tb_itt._capture.launches import rank_and_world
from tb_itt._core.patches import hook
from tb_itt._core.reminder import Reminder
from tb_itt._core.session import Session
from tb_itt._guard import guarded
from tb_itt._torch.kineto import is_inside_op, profiler_config
from tb_itt._torch.ops import TorchOps

# Outside steps, or in very long ones, what is held is written this often.
_LONGEST_HELD_NS = 10**9


class ProfiledOps(TorchOps):
    def __init__(self, session: Session, backend: CaptureBackend) -> None:
        super().__init__(session)
        self._backend = backend
        self._held = HeldTasks(backend, self._torch._C._profiler._RecordFunctionFast, self._write_if_due)
        session.writer = self._held
        if not session.is_worker:
            Reminder(self.guard, self._write_if_due, _LONGEST_HELD_NS / 4e9)
        # A range may end under another kind of profiler than it began under, which torch does not survive.
        # So the profiler never sees one, and we make its task.
        ranges = self._torch.autograd.profiler.record_function
        hook(self._hooks, ranges, "__enter__", self._begin_range, self._unmute)
        hook(self._hooks, ranges, "__exit__", self._end_range)

    def follow(self) -> bool:
        return False

    def activity(self) -> int:
        """Ops cannot be counted before the window ends, so our tasks and autograd's nodes stand for them."""
        return self._held.thread.begun + int(self._autograd._get_sequence_nr())

    def _switch(self, on: bool) -> bool:
        return super()._switch(on and (not self._session.is_worker or self._backend.parent_has_detail()))

    def _begin_range(self, scope: Any) -> bool | None:
        if not self._thread.is_on:
            return None
        self._held.in_turn(self._held.begin_op, ("range", id(scope)), scope.name)
        self._autograd._enable_record_function(False)
        return True

    def _unmute(self, *done: object) -> None:
        self._autograd._enable_record_function(True)

    def _end_range(self, scope: Any, *exception: object) -> None:
        self._held.in_turn(self._held.end_op, ("range", id(scope)))

    def _step_ended(self) -> None:
        self.restart()

    @guarded
    def _write_if_due(self) -> None:
        held = self._held.thread
        if held.calls is None or self._thread.shapes:
            return
        # A worker leaves without warning.
        is_due = (self._session.is_worker and not held.depth) or (
            time.monotonic_ns() - held.since_ns > _LONGEST_HELD_NS
        )
        if is_due and not is_inside_op():
            self.restart()

    @guarded
    def _forked(self) -> None:
        self._held.forget()
        self._stop()
        super()._forked()

    def _enable(self) -> None:
        if shapes := self._thread.shapes:
            shapes.start(beside_itt=False)
            if (ranks := rank_and_world()) and ranks[1] > 1:
                text = "Without ITT, described steps lack gloo's own tasks. `describe=False` keeps them."
                self._backend.notice("described-without-gloo", text, "info")
        else:
            self._autograd._enable_profiler_legacy(profiler_config("CPU"))
        self._held.hold()

    def _disable(self) -> None:
        stopped_ns, window, shapes = time.monotonic_ns(), Window(), self._thread.shapes
        is_held = self._held.thread.calls is not None
        try:
            self._unmute()
            if shapes:
                shapes.stop()
                window = _traced_window(shapes.result) if shapes.result and is_held else window
            elif self._autograd._profiler_enabled():
                threads = self._autograd._disable_profiler_legacy()
                window = self._legacy_window(threads) if is_held else window
        finally:
            if is_held:
                self._write(window, stopped_ns)

    def _write(self, window: Window, stopped_ns: int) -> None:
        overhead = None if self._session.is_worker else Task(OVERHEAD_DOMAIN, "tb-itt: writing ops")
        try:
            if not window.edges:  # Not even our markers.
                self.interruptions += 1
                text = "Some steps have no ops, since another thread or profiler was at work as a described one ended."
                self._backend.notice("trace-dropped", f"{text} `describe=False` avoids that.")
            self._held.write(window, stopped_ns)
            # Their ends will not be heard.
            for handle in [handle for handle in self._held.thread.ops if isinstance(handle, int)][::-1]:
                self._held.end_op(handle)
            if overhead:
                self._backend.begin(overhead)
        finally:
            self._backend.release()
        if overhead:
            self._backend.end(overhead, ())

    def _legacy_window(self, threads: list[list[Any]]) -> Window:
        start = next(event for events in threads for event in events if event.name() == "__start_profile")
        elapsed_us = start.cpu_elapsed_us
        edges, spans = [], []
        begun: dict[int, tuple[str, str, int]] = {}
        for events in filter(None, threads):
            is_own = any(event is start for event in events)
            track = "Asynchronous ops" if is_own else f"torch thread {events[0].thread_id()}"
            for event in events:
                kind, handle, time_ns = event.kind(), event.handle(), round(elapsed_us(event) * 1000)
                if kind == "push" and (event.is_async() or not is_own):
                    begun[handle] = track, event.name(), time_ns
                elif kind == "pop" and handle in begun:
                    spans.append(OpSpan(*begun.pop(handle), time_ns))
                elif kind != "mark" and is_own:
                    edges.append(OpEdge(handle, event.name() if kind == "push" else None, time_ns))
        if begun:
            self._backend.notice(
                "ops-cut", "Ops on other threads outlasted their step, and are left out.", "info"
            )
        return Window(edges, spans)


def _traced_window(result: Any) -> Window:
    roots = [event for event in result.experimental_event_tree() if event.tag.name == "TorchOp"]
    own_thread = roots[0].start_tid if roots else None
    edges = [edge for root in roots if root.start_tid == own_thread for edge in _edges(root)]
    others = (op for root in roots if root.start_tid != own_thread for op in _ops(root))
    return Window(
        edges,
        [OpSpan(f"torch thread {op.start_tid}", op.name, op.start_time_ns, op.end_time_ns) for op in others],
    )


def _inner_ops(op: Any) -> list[Any]:
    return [child for child in op.children if child.tag.name == "TorchOp"]


def _ops(op: Any) -> Iterator[Any]:
    yield op
    for child in _inner_ops(op):
        yield from _ops(child)


def _edges(op: Any) -> Iterator[OpEdge]:
    yield OpEdge(op.correlation_id, op.name, op.start_time_ns)
    for child in _inner_ops(op):
        yield from _edges(child)
    yield OpEdge(op.correlation_id, None, op.end_time_ns)
