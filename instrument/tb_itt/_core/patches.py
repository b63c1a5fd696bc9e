"""Changes to other libraries that last as long as a part of the recorder, and waiting for a library's import."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any

from tb_itt._core.light_steps import LightSteps
from tb_itt._guard import Guard

# What an `after` hook gets in place of a result.
RAISED: Any = object()


def replace(guard: Guard, owner: object, name: str, replacement: object) -> None:
    original, is_inherited = getattr(owner, name), name not in vars(owner)

    def restore() -> None:
        # If another tool has wrapped ours since, ours stays, and passes calls through.
        if vars(owner).get(name) is replacement:
            delattr(owner, name) if is_inherited else setattr(owner, name, original)

    guard.on_stop(restore)
    setattr(owner, name, replacement)


def hooked(
    guard: Guard,
    original: Callable[..., Any],
    before: Callable[..., Any],
    after: Callable[[Any, Any], object] | None = None,
    unless: LightSteps | None = None,
) -> Callable[..., Any]:
    """`before` gets the arguments. Unless it gives None, `after` gets what it gave, and the result or RAISED.

    Only the hooks are guarded, so the original is called exactly once, and its errors are the program's. Neither is
    called while a light step of `unless` is under way.
    """

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if unless is not None and unless.is_under_way:
            return original(*args, **kwargs)
        state, result = None, RAISED
        # The guard is spelled out, since some of these run in every step.
        try:
            state = before(*args, **kwargs) if guard.is_on else None
        except Exception as error:
            guard.fail(error)
        try:
            result = original(*args, **kwargs)
            return result
        finally:
            try:
                if after is not None and state is not None and guard.is_on:
                    after(state, result)
            except Exception as error:
                guard.fail(error)

    return wrapper


def hook(
    guard: Guard,
    owner: object,
    name: str,
    before: Callable[..., Any],
    after: Callable[[Any, Any], object] | None = None,
    unless: LightSteps | None = None,
) -> None:
    """Puts `hooked` in a function's place. A name that is missing is passed over."""
    if (original := getattr(owner, name, None)) is not None:
        replace(guard, owner, name, hooked(guard, original, before, after, unless))


def when_imported(guard: Guard, name: str, action: Callable[[], object]) -> None:
    if name in sys.modules:
        guard.call(action)
    else:
        watcher = _ImportWatcher(name, functools.partial(guard.call, action))
        guard.on_stop(watcher.leave)
        sys.meta_path.insert(0, watcher)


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
        if hasattr(loader, "exec_module") and hasattr(loader, "__dict__"):
            execute = loader.exec_module

            def execute_and_tell(module: Any) -> None:
                execute(module)
                if module.__name__ == name and self in sys.meta_path:
                    sys.meta_path.remove(self)
                    self._action()

            loader.exec_module = execute_and_tell
        return spec

    def leave(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
