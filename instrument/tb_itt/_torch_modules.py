"""Makes each forward call of a model's modules a task, by standing in for `Module.__call__`.

Hooks on the modules would turn off fast paths, break `jit.script`, and leak into pickles and copies. Global
hooks make torch.compile warn, and compile again when they go.
"""

import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from tb_itt._patches import Patches, never_compile

_COMPILED = "_orig_mod"


class ModuleCalls(NamedTuple):
    """How a backend makes the tasks. `begin` takes what `handle_of` gave for a name."""

    handle_of: Callable[[str], Any]
    begin: Callable[[Any], None]
    end: Callable[[], None]


class ModelListener(Protocol):
    """Hears of the calls of outermost modules, with or without detail."""

    def model_called(self, module: Any, inputs: object) -> None: ...

    def model_returned(self, module: Any) -> None: ...


class _ThreadState(threading.local):
    has_detail = False
    is_inside = False
    handle: Any = None  # Of the innermost task.


class ModuleTasks:
    def __init__(self, calls: ModuleCalls, patches: Patches) -> None:
        global _active, _original, _is_compiling
        torch = sys.modules["torch"]
        self.calls = calls
        self.handles: dict[int, Any] = {}
        self.listeners: list[ModelListener] = []
        self.thread = _ThreadState()
        self._modules: dict[int, object] = {}  # Kept alive, so that no other object gets their IDs.
        _active, _is_compiling = self, torch.compiler.is_dynamo_compiling
        if _original is None:
            _original = torch.nn.Module.__call__
            never_compile(_wrapped_call_impl, callees_too=False)
            for function in (ModuleTasks.enter, ModuleTasks.leave):
                never_compile(function, callees_too=True)
        if torch.nn.Module.__call__ is _original:
            patches.replace(torch.nn.Module, "__call__", _wrapped_call_impl)
        patches.on_undo(self._close)

    def knows(self, module: Any) -> bool:
        return id(module) in self.handles

    def watch(self, model: Any) -> None:
        """May be called again, for another model or for modules that were added. What is compiled is one module."""
        for path, module in model.named_modules():
            name = path or type(_uncompiled(module)).__name__
            if _COMPILED not in path.split(".") and not self.knows(module):
                self._modules[id(module)] = module
                self.handles[id(module)] = self.calls.handle_of(name)

    def enter(self, module: Any, inputs: object) -> None:
        # A watched model that was compiled afterwards.
        inner = _uncompiled(module)
        if inner is not module and self.knows(inner) and not self.knows(module):
            self._modules[id(module)], self.handles[id(module)] = module, self.handles[id(inner)]
        for listener in self.listeners:
            listener.model_called(module, inputs)
        self.thread.is_inside = True

    def leave(self, module: Any) -> None:
        self.thread.is_inside = False
        for listener in self.listeners:
            listener.model_returned(module)

    def _close(self) -> None:
        global _active
        _active = None
        self.handles.clear()
        self._modules.clear()


def _uncompiled(module: Any) -> Any:
    return getattr(module, _COMPILED, module) if type(module).__name__ == "OptimizedModule" else module


_active: ModuleTasks | None = None
_original: Any = None
_is_compiling: Any = None


def _wrapped_call_impl(module: Any, /, *args: Any, **kwargs: Any) -> Any:
    """torch.compile knows a module's call by this name. It must see nothing here that could change."""
    if _is_compiling():
        return _original(module, *args, **kwargs)
    tasks = _active
    if tasks is None:
        return _original(module, *args, **kwargs)
    thread = tasks.thread
    is_outermost = not thread.is_inside
    if is_outermost:
        tasks.enter(module, (args, kwargs))
    elif not thread.has_detail:
        return _original(module, *args, **kwargs)
    handle, outer = tasks.handles.get(id(module)) if thread.has_detail else None, thread.handle
    is_task = handle is not None and handle is not outer
    if is_task:
        thread.handle = handle
        tasks.calls.begin(handle)
    try:
        return _original(module, *args, **kwargs)
    finally:
        if is_task:
            tasks.calls.end()
            thread.handle = outer
        if is_outermost:
            tasks.leave(module)
