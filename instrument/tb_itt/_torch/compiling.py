"""Keeps torch.compile away from our code, its time out of steps, and the ops that it traces out of the counts."""

import functools
import inspect
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from types import CodeType
from typing import Any

from tb_itt._backends.tasks import OVERHEAD_DOMAIN, Task
from tb_itt._core.patches import hook, when_imported
from tb_itt._core.session import Session
from tb_itt._guard import guarded


def compiling_test(torch: Any) -> Callable[[], bool] | None:
    """The function that torch.compile takes for True in the code that it traces."""
    newer = getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", None)
    return newer or getattr(getattr(torch, "_utils", None), "is_compiling", None)


@functools.cache
def never_compile_our_code() -> None:
    """Called from a model, it would be taken for a part of the model. What a compiled function inlines, stays."""
    frames = sys.modules["torch"]._C._dynamo.eval_frame
    modules = [module for name, module in sys.modules.copy().items() if name.startswith("tb_itt._")]
    codes = _code_in((value for module in modules for value in vars(module).values()), set())
    if hasattr(frames, "_FrameExecStrategy"):
        strategy = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.DEFAULT)
        for code in codes:
            frames.set_code_exec_strategy(code, strategy)
    else:
        for code in codes:
            frames.skip_code(code)


def _code_in(values: Iterable[object], seen: set[int]) -> Iterator[CodeType]:
    """Each once, though a class is in every module that imports it. `seen` has their IDs."""
    for value in values:
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, CodeType):
            yield value
            yield from _code_in(value.co_consts, seen)
        elif isinstance(value, property):
            yield from _code_in([value.fget], seen)
        elif callable(value) and str(getattr(value, "__module__", "")).startswith("tb_itt._"):
            members = vars(value).values() if isinstance(value, type) else ()
            functions = (value, inspect.unwrap(value))
            yield from _code_in([*members, *(getattr(each, "__code__", None) for each in functions)], seen)


class Compilations:
    def __init__(self, session: Session, began: Callable[[], object]) -> None:
        self._session, self._tell_began = session, began
        self._handler: Any = None
        self._running: tuple[Task | None, int] | None = None
        self.guard = session.guard_for("compilations")
        self.guard.on_stop(self._leave)
        when_imported(self.guard, "torch._dynamo", self._listen)

    def _listen(self) -> None:
        self._handler = getattr(sys.modules.get("torch._dynamo.callback"), "callback_handler", None)
        if self._handler is not None:
            self._register()
            # `torch.compiler.reset` drops all callbacks.
            hook(self.guard, self._handler, "clear", lambda: True, self._register)

    def _register(self, *cleared: object) -> None:
        self._handler.register_start_callback(self._began)
        self._handler.register_end_callback(self._ended)

    def _leave(self) -> None:
        if self._handler is not None and self._began in self._handler.start_callbacks:
            self._handler.remove_start_callback(self._began)
            self._handler.remove_end_callback(self._ended)

    @guarded
    def _began(self, *trigger: object) -> None:
        self._tell_began()
        self._running = self._session.begin(Task(OVERHEAD_DOMAIN, "torch.compile")), time.monotonic_ns()

    @guarded
    def _ended(self, *trigger: object) -> None:
        running, self._running = self._running, None
        if running is not None:
            task, start_ns = running
            self._session.end(task)
            self._session.backend.reading("compile_s", (time.monotonic_ns() - start_ns) / 1e9)
