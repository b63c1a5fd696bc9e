"""Temporary changes to other libraries, and waiting for a library that the program may never import."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec
from typing import Any


class Patches:
    def __init__(self) -> None:
        self._undoing: list[Callable[[], object]] = []

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undoing.append(action)

    def replace(self, owner: object, name: str, replacement: object) -> None:
        original = getattr(owner, name)
        setattr(owner, name, replacement)

        def restore() -> None:
            # If another tool has wrapped ours since, ours stays, and passes calls through.
            if getattr(owner, name) is replacement:
                setattr(owner, name, original)

        self.on_undo(restore)

    def wrap(self, owner: object, name: str, around: Callable[..., Any]) -> None:
        """`around` gets the original function, then its arguments. A name that is missing is passed over."""
        original = getattr(owner, name, None)
        if original is None:
            return

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return around(original, *args, **kwargs)

        self.replace(owner, name, wrapper)

    def when_imported(self, name: str, action: Callable[[], object]) -> None:
        if name in sys.modules:
            action()
            return
        watcher = _ImportWatcher(name, action)
        sys.meta_path.insert(0, watcher)
        self.on_undo(watcher.leave)

    def undo(self) -> None:
        while self._undoing:
            self._undoing.pop()()


class _ImportWatcher:
    def __init__(self, name: str, action: Callable[[], object]) -> None:
        self._name, self._action, self._is_asking = name, action, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._is_asking:
            return None
        self._is_asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_asking = False
        loader: Any = spec and spec.loader
        if loader is not None:
            execute = loader.exec_module

            def execute_and_tell(module: Any) -> None:
                execute(module)
                if module.__name__ == name and self in sys.meta_path:
                    self.leave()
                    self._action()

            loader.exec_module = execute_and_tell
        return spec

    def leave(self) -> None:
        with suppress(ValueError):
            sys.meta_path.remove(self)


def never_compile(function: Callable[..., Any], *, callees_too: bool) -> None:
    """Keeps torch.compile from taking a function of ours for a part of the model. torch is imported."""
    with suppress(AttributeError):
        frames = sys.modules["torch"]._C._dynamo.eval_frame
        skip, usual = frames._FrameAction.SKIP, frames._FrameAction.DEFAULT
        strategy = frames._FrameExecStrategy(skip, skip if callees_too else usual)
        frames.set_code_exec_strategy(function.__code__, strategy)
