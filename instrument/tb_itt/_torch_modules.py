"""Makes each forward call of a model's modules a task.

The hooks are torch's global ones. Hooks on the modules themselves would turn off fast paths, break
`jit.script`, and leak into pickles and copies.
"""

import threading
from collections.abc import Callable
from typing import Any


class _ThreadState(threading.local):
    calls: list[object] | None = None  # The modules that are running. None while detail is off.


class ModuleTasks:
    def __init__(
        self, handle_of: Callable[[str], Any], begin: Callable[[Any], None], end: Callable[[], None]
    ) -> None:
        import torch

        self._torch = torch
        self._handle_of, self._begin, self._end = handle_of, begin, end
        self._handles: dict[int, Any] = {}
        self._modules: dict[int, object] = {}  # Kept alive, so that no other object gets their IDs.
        self._thread = _ThreadState()
        self._threads_on = 0
        self._hooks: list[Any] = []

    def watch(self, model: Any) -> None:
        """May be called again, for another model or for modules that were added."""
        for path, module in model.named_modules():
            if id(module) not in self._modules:
                self._modules[id(module)] = module
                self._handles[id(module)] = self._handle_of(path or type(module).__name__)

    def switch(self, on: bool) -> None:
        calls = self._thread.calls
        if on and calls is None:
            self._thread.calls = []
            self._threads_on += 1
            if not self._hooks:
                self._add_hooks()
        elif not on and calls is not None:
            for _ in calls:
                self._end()
            self._thread.calls = None
            self._threads_on -= 1
            if not self._threads_on:
                self._remove_hooks()

    def _add_hooks(self) -> None:
        # These run for every module call, so they touch only local names.
        handles, thread, begin, end = self._handles, self._thread, self._begin, self._end
        is_compiling = self._torch.compiler.is_dynamo_compiling

        def before(module: object, _inputs: object) -> None:
            if is_compiling():
                return
            calls, handle = thread.calls, handles.get(id(module))
            if calls is not None and handle is not None:
                calls.append(module)
                begin(handle)

        def after(module: object, _inputs: object, _output: object) -> None:
            if is_compiling():
                return
            calls = thread.calls
            # An interrupt skips this hook, and detail may have been switched on halfway through the call.
            if calls and (calls[-1] is module or any(call is module for call in calls)):
                end()
                while calls.pop() is not module:
                    end()

        hooks = self._torch.nn.modules.module
        self._hooks = [
            hooks.register_module_forward_pre_hook(before),
            hooks.register_module_forward_hook(after, always_call=True),
        ]

    def _remove_hooks(self) -> None:
        while self._hooks:
            self._hooks.pop().remove()

    def close(self) -> None:
        self._remove_hooks()
        self._handles.clear()
        self._modules.clear()
