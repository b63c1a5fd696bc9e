"""Makes each forward call of a model's modules a task, by standing in for `Module.__call__`.

Hooks on the modules would turn off fast paths, break `jit.script`, and leak into pickles and copies. Global
hooks make torch.compile warn, and compile again when they go.
"""

import functools
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any, Protocol

from tb_itt._backends.capture import CaptureBackend
from tb_itt._core.light_steps import flat_arguments
from tb_itt._core.patches import replace
from tb_itt._core.session import Session
from tb_itt._guard import guarded
from tb_itt._torch.compiling import compiling_test
from tb_itt._torch.models.contents import COMPILED, has_weights, parameters_of, uncompiled
from tb_itt._torch.models.finding import ModelFinder
from tb_itt._torch.models.paths import Model, joined

active: "ModuleTasks | None" = None
_original: Any = None
_is_compiling: Any = None


class CallFollower(Protocol):
    """It guards itself."""

    def model_called(self, module: Any) -> None: ...

    def model_returned(self) -> None: ...


class ModuleTasks:
    """It keeps no module alive."""

    def __init__(self, session: Session) -> None:
        global active, _original, _is_compiling
        torch = sys.modules["torch"]
        self._session, self.thread, self.light = session, session.thread, session.light
        self._handle_of, self.begin, self.end = session.writer.module_calls()
        self.handles: dict[int, Any] = {}
        # It hears of outermost modules first, and in light steps too. It may begin and end steps.
        self.follower: CallFollower | None = None
        # These hear of them in all other steps, with or without detail. Each guards its own.
        self.on_call: list[Callable[[Any, object], object]] = []
        self.on_return: list[Callable[[Any], object]] = []
        self._references: dict[int, weakref.ref[Any]] = {}
        self._models: dict[int, tuple[Model, str]] = {}  # What each watched module is, or its path in that.
        self._finder, self._watching = ModelFinder(), threading.RLock()
        self.guard = session.guard_for("modules")
        self.guard.on_stop(self._close)
        session.listeners.epoch_beginning.append(self._watch_again)
        session.listeners.step_ended.append(self._tell_of_devices)
        session.listeners.forked.append(self._forked)
        _original, _is_compiling = _original or torch.nn.Module.__call__, compiling_test(torch)
        names = getattr(getattr(_original, "__code__", None), "co_names", None)
        self.can_skip_original = names == ("_compiled_call_impl", "_call_impl")
        active = self
        if torch.nn.Module.__call__ is _original:
            replace(self.guard, torch.nn.Module, "__call__", _wrapped_call_impl)

    def knows(self, module: Any) -> bool:
        return id(module) in self.handles

    @guarded
    def is_of_a_model(self, module: Any) -> bool:
        """For the module that is being called. A loss or a transform is no model."""
        return self.knows(module) or has_weights(module) or self._finder.is_part_of_caller(module)

    @guarded
    def watch(self, module: Any) -> None:
        """Takes the module that is being called, and watches the whole model that it is a part of."""
        with self._watching:
            if not self.knows(module):
                self._watch(self._finder.owner(module), is_given=False)
            if not self.knows(module):  # It lies in a compiled part of its model.
                self._watch(module, is_given=False)

    @guarded
    def watch_as_given(self, model: Any) -> None:
        """May be called again, for another model or for modules that were added."""
        with self._watching:
            self._watch(model, is_given=True)

    def _watch(self, root: Any, is_given: bool) -> None:
        # What is compiled is one module.
        modules = {path: each for path, each in root.named_modules() if COMPILED not in path.split(".")}
        fresh = {path: each for path, each in modules.items() if not self.knows(each)}
        if not fresh:
            return
        if not (self.knows(root) and id(root) in self._models):
            self._models[id(root)] = self._finder.place(root, modules, list(fresh.values()), is_given)
        (model, place), paths = self._models[id(root)], self._finder.paths
        labels = [paths.label(model, joined(place, path)) for path in fresh]
        self._tell_of_paths(paths.take_changes())
        for module, label in zip(fresh.values(), labels, strict=True):
            self._add(module, self._handle_of(label))

    def _tell_of_paths(self, changes: dict[str, str]) -> None:
        backend = self._session.backend
        if not changes or self._session.is_worker or not isinstance(backend, CaptureBackend):
            return
        if not backend.keep_line("modules", changes, self._session.options.max_bytes):
            text = "The capture had no room for the names of the models, so some modules' paths lack theirs."
            backend.notice("models-unnamed", text, "info")

    def _add(self, module: Any, handle: Any) -> None:
        key = id(module)
        # No Python code runs as a module is freed, since what a signal handler raised there would be lost.
        self._references[key] = weakref.ref(module, functools.partial(self.handles.pop, key))
        self.handles[key] = handle

    def _live_models(self) -> list[Any]:
        with self._watching:
            self._references = {key: each for key, each in self._references.items() if key in self.handles}
            self._models = {key: each for key, each in self._models.items() if key in self._references}
            return [model for key in self._models if (model := self._references[key]()) is not None]

    @guarded
    def _watch_again(self) -> None:
        for model in self._live_models():
            self.watch_as_given(model)

    def _forked(self) -> None:
        self._watching = threading.RLock()

    @guarded
    def _tell_of_devices(self) -> None:
        if self._session.steps != 1:
            return
        torch = sys.modules["torch"]
        devices = {
            name for name in ("cuda", "xpu") if hasattr(torch, name) and getattr(torch, name).is_initialized()
        }
        with torch._C.DisableTorchFunction():
            devices |= {
                parameter.device.type for model in self._live_models() for parameter in parameters_of(model)
            }
        if others := sorted(devices - {"cpu"}):
            self._session.backend.notice(
                "host-side-times",
                f"The model runs on {' and '.join(others)}, and all times are host-side: an op's time is that of "
                "launching its work, and waiting for the device falls on whichever op needs a result.",
            )

    @guarded
    def enter(self, module: Any, inputs: object) -> None:
        # A watched model that was compiled afterwards.
        inner = uncompiled(module)
        if inner is not module and self.knows(inner) and not self.knows(module):
            self._add(module, self.handles[id(inner)])
        for listener in self.on_call:
            listener(module, inputs)

    @guarded
    def leave(self, module: Any) -> None:
        for listener in self.on_return:
            listener(module)

    def _close(self) -> None:
        global active
        active = None
        self._references.clear()


def _wrapped_call_impl(module: Any, /, *args: Any, **kwargs: Any) -> Any:
    """torch.compile knows a module's call by this name. It must see nothing here that could change."""
    if _is_compiling():
        return _original(module, *args, **kwargs)
    tasks = active
    if tasks is None:
        return _original(module, *args, **kwargs)
    light = tasks.light
    if light.is_in_model or (light.is_under_way and not (light.wants_arguments or tasks.follower)):
        # Doing what torch's function would, in its place, makes this one all but free.
        if tasks.can_skip_original and module._compiled_call_impl is None:
            return module._call_impl(*args, **kwargs)
        return _original(module, *args, **kwargs)
    thread = tasks.thread
    is_outermost = not thread.is_in_model
    if not (is_outermost or thread.has_detail or thread.note_module):
        return _original(module, *args, **kwargs)
    outer = thread.module_handle
    try:
        if is_outermost:
            if tasks.follower:
                tasks.follower.model_called(module)
            if light.wants_arguments:
                light.model_called(flat_arguments(args, kwargs))
            thread.is_in_model = True
            if light.is_under_way:
                light.is_in_model = thread.stack is light.stack
                return _original(module, *args, **kwargs)
            tasks.enter(module, (args, kwargs))
        if note_module := thread.note_module:
            note_module(module)
        if note_shapes := thread.note_shapes:
            note_shapes(flat_arguments(args, kwargs))
        handle = tasks.handles.get(id(module)) if thread.has_detail else None
        if handle is not None and handle is not outer:
            thread.module_handle = handle
            # The guard, spelled out, since this runs for every module.
            try:
                tasks.begin(handle)
            except Exception as error:
                tasks.guard.fail(error)
        result = _original(module, *args, **kwargs)
        if note_shapes:
            note_shapes(result)
        return result
    finally:
        if thread.module_handle is not outer:
            thread.module_handle = outer
            try:
                tasks.end()
            except Exception as error:
                tasks.guard.fail(error)
        if is_outermost:
            thread.is_in_model = light.is_in_model = False
            if not light.is_under_way:
                tasks.leave(module)
            if tasks.follower:
                tasks.follower.model_returned()
