"""Adds torch's settings to a look at a step, each from the moment at which it holds."""

import sys
import threading
import weakref
from dataclasses import dataclass, field
from typing import Any

from tb_itt._capture.settings import NONE, Settings, openmp_settings, switch
from tb_itt._core.patches import RAISED, hook
from tb_itt._core.session import Session
from tb_itt._core.settings import Look, SettingsWatch
from tb_itt._guard import guarded
from tb_itt._torch.compiling import compiling_test
from tb_itt._torch.models.contents import has_weights
from tb_itt._torch.settings.objects import loader_settings, model_settings, optimizer_settings
from tb_itt._torch.settings.switches import Context, context, context_settings, has_compiled, torch_settings

# Of a step's outermost modules, its layers' calls and the optimizers.
_MOST_KEPT, _MOST_LAYERS = 64, 256


@dataclass(slots=True)
class _Calls:
    look: Look
    outer: "_Calls | None"
    # Each outermost module, whether it was in training mode, and the context of its call.
    models: dict[int, tuple[weakref.ref[Any], bool, set[Context]]] = field(default_factory=dict)
    layers: list[Context] = field(default_factory=list)
    detects_anomalies: bool = False


class _Thread(threading.local):
    calls: _Calls | None = None


class TorchSettings:
    """It keeps no model, optimizer or loader alive."""

    def __init__(self, session: Session, watch: SettingsWatch) -> None:
        torch = self._torch = sys.modules["torch"]
        self._session, self._watch, self._thread = session, watch, _Thread()
        self._is_compiling: Any = compiling_test(torch)
        self._optimizers: dict[int, weakref.ref[Any]] = {}  # Those that have stepped since the last look.
        self._of_optimizers: Settings = {}
        self._iterator: weakref.ref[Any] | None = None
        self._of_loader: Settings = {}
        self._steps_at_batch = -1
        self.guard = session.guard_for("torch's settings")
        watch.guard.on_stop(self.guard.stop)
        watch.on_begin.append(self._look_began)
        watch.on_end.append(self._look_ending)
        self.guard.call(self._listen)

    def _listen(self) -> None:
        torch, optimizers = self._torch, sys.modules["torch.optim.optimizer"]
        self.guard.on_stop(optimizers.register_optimizer_step_post_hook(self._optimizer_stepped).remove)
        iterators = torch.utils.data.dataloader._BaseDataLoaderIter
        light = self._session.light
        hook(self.guard, iterators, "__next__", lambda iterator: iterator, self._batch_arrived, unless=light)
        for manager in (torch.autograd.detect_anomaly, torch.autograd.set_detect_anomaly):
            hook(self.guard, manager, "__exit__", self._anomaly_mode_ending)

    def _switches(self) -> Settings:
        is_profiled = self._torch._C._autograd._profiler_enabled() and not self._session.ops.is_running()
        return torch_settings(self._torch) | {"PyTorch profiler": switch(is_profiled)}

    @guarded
    def _look_began(self, look: Look) -> None:
        look.settings |= openmp_settings() | self._switches()
        if look.step:
            self._thread.calls = _Calls(look, self._thread.calls)
            self._session.thread.note_module = self._module_called

    @guarded
    def model_called(self, module: Any, arguments: object) -> None:
        calls = self._thread.calls
        if calls is None or len(calls.models) >= _MOST_KEPT:
            return
        if not calls.models:
            calls.look.settings |= self._switches()
        # Its address may be that of a module which has gone.
        if id(module) not in calls.models or calls.models[id(module)][0]() is not module:
            calls.models[id(module)] = weakref.ref(module), bool(getattr(module, "training", False)), set()
        calls.models[id(module)][2].add(context(self._torch))

    @guarded
    def _module_called(self, module: Any) -> None:
        """A model may switch autocast or gradients inside its forward, so its layers know best."""
        calls, fields = self._thread.calls, vars(module)
        if calls and fields.get("_parameters") and not fields.get("_modules"):
            calls.layers.append(context(self._torch))
            if len(calls.layers) >= _MOST_LAYERS:
                self._session.thread.note_module = None

    def _anomaly_mode_ending(self, *arguments: object) -> None:
        if (calls := self._thread.calls) and self._torch._C.is_anomaly_enabled():
            calls.detects_anomalies = True

    def _optimizer_stepped(self, optimizer: Any, *call: object) -> None:
        # A compiled optimizer inlines this.
        if not (self._is_compiling() or self._session.light.is_under_way):
            self._note_optimizer(optimizer)

    @guarded
    def _note_optimizer(self, optimizer: Any) -> None:
        if len(self._optimizers) < _MOST_KEPT:
            self._optimizers[id(optimizer)] = weakref.ref(optimizer)

    def _batch_arrived(self, iterator: Any, batch: object) -> None:
        if batch is RAISED:
            return
        self._steps_at_batch = self._session.steps
        if self._iterator is None or self._iterator() is not iterator:
            # A new loader may be all that shows a new phase, before hindsight names it.
            self._iterator, self._of_loader = weakref.ref(iterator), loader_settings(iterator)
            self._watch.look_soon()

    @guarded
    def _look_ending(self, look: Look) -> None:
        calls, settings = self._thread.calls, look.settings
        if calls is None or calls.look is not look:
            return
        self._thread.calls = calls.outer
        if calls.outer is None:
            self._session.thread.note_module = None
        settings["Compilation"] = "torch.compile" if has_compiled() else NONE
        if calls.detects_anomalies:
            settings["Anomaly detection"] = "on"
        settings |= self._of_models(calls)
        stepped, self._optimizers = self._optimizers, {}
        if optimizers := [own for each in list(stepped.values()) if (own := each()) is not None]:
            self._of_optimizers = optimizer_settings(optimizers)
        settings |= self._of_optimizers
        if self._steps_at_batch == self._session.steps:
            settings |= self._of_loader

    def _of_models(self, calls: _Calls) -> Settings:
        called = [(reference(), is_training, own) for reference, is_training, own in calls.models.values()]
        called = [each for each in called if each[0] is not None and has_weights(each[0])]
        contexts = set(calls.layers) or {each for _, _, own in called for each in own}
        settings = context_settings(self._torch, contexts) if contexts else {}
        if called:
            settings["Training mode"] = switch(any(is_training for _, is_training, _ in called))
            settings |= model_settings(self._torch, [model for model, _, _ in called])
        return settings
