"""Infers epochs, steps, phases and module paths in a program that marks none.

A step runs from a loader's batch to the request for the next. Without a loader it runs from the model's call to
the optimizer's step or, when nothing is being trained, to the model's return.
"""

import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from tb_itt._loaders import watch_loaders
from tb_itt._patches import never_compile
from tb_itt._session import Session
from tb_itt._tasks import SCOPE_DOMAIN, STEP_DOMAIN, Batch, Task

_TRAIN = "train"


class InferredSteps:
    def __init__(self, session: Session, has_optimizer: bool) -> None:
        """torch is imported."""
        self._session, self._torch = session, sys.modules["torch"]
        self._thread = threading.get_ident()
        self._model: Any = None
        self._has_optimizer = has_optimizer
        self._epoch: Task | None = None
        self._epochs = self._epoch_train_steps = 0
        # By the ID of a dataset, which is kept alive: the phase that its last batch turned out to have.
        self._phases: dict[int, tuple[object, str]] = {}
        self._dataset: object = None  # That the open wait or step draws on.
        self._wait: Batch | None = None
        self._step: Batch | None = None
        self._has_worked = False  # Whether the open step has called a model or an optimizer.

        assert session.modules
        session.modules.listeners.insert(0, self)
        watch_loaders(session, self)
        session.patches.wrap(self._torch.optim.Optimizer, "__init__", self._make_optimizer)
        hook = sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(self._optimizer_stepped)
        never_compile(InferredSteps._optimizer_stepped, callees_too=True)
        session.patches.on_undo(hook.remove)

    def loader_starting(self, loader: Any) -> None:
        if self._has_worked or loader.dataset is self._dataset:
            self._end_step()
        known = self._phases.get(id(loader.dataset))
        is_shuffled = not isinstance(loader.sampler, self._torch.utils.data.SequentialSampler)
        trains = known[1] == _TRAIN if known else is_shuffled and self._guess(None) == _TRAIN
        if self._epoch is None or (trains and self._epoch_train_steps):
            self._begin_epoch()
        self._begin_wait(loader.dataset)

    def batch_wanted(self, iterator: Any) -> None:
        self._begin_wait(iterator._dataset)

    def batch_arrived(self, iterator: Any, batch: object) -> None:
        wait, self._wait = self._wait, None
        if wait is None:
            return
        if self._step is not None:
            # Loaders that are zipped feed one step.
            self._session.end(wait)
            return
        self._dataset = iterator._dataset
        step = self._begin_step(wait.phase, wait, batch)
        # `break` drops the iterator, and that is the only sign of it.
        self._watcher = weakref.ref(iterator, lambda _: self._loop_left(step))

    def loader_stopped(self) -> None:
        if self._wait is not None:
            self._session.end(self._wait)
            self._wait = None

    def model_called(self, module: Any, inputs: object) -> None:
        modules = self._session.modules
        if not (modules and self._is_heard()) or self._wait is not None:
            return
        if not modules.knows(module):
            # A loss or a transform is no model.
            if next(module.parameters(), None) is None:
                return
            self._session.watch(module)
        self._model = self._model or module
        phase = _TRAIN if module.training and self._torch.is_grad_enabled() else self._other_phase
        if (
            self._step is not None
            and self._dataset is None
            and module is self._model
            and not self._has_optimizer
        ):
            self._end_step()
        if self._step is None:
            self._begin_step(phase, None, None)
        elif not self._has_worked:
            self._settle_phase(phase)
        self._has_worked = True

    def model_returned(self, module: Any) -> None:
        if self._step and self._dataset is None and self._step.phase != _TRAIN and self._is_heard():
            self._end_step()

    def finish(self) -> None:
        self.loader_stopped()
        self._end_step()

    @property
    def _other_phase(self) -> str:
        return "test" if self._has_optimizer else "inference"

    def _is_heard(self) -> bool:
        return self._session.is_open and not self._session.is_worker and threading.get_ident() == self._thread

    def _guess(self, dataset: object) -> str:
        if not self._torch.is_grad_enabled():
            return self._other_phase
        if id(dataset) in self._phases:
            return self._phases[id(dataset)][1]
        return _TRAIN if self._model is None or self._model.training else self._other_phase

    def _make_optimizer(self, original: Callable[..., None], /, *args: Any, **kwargs: Any) -> None:
        self._has_optimizer = True
        original(*args, **kwargs)

    def _optimizer_stepped(self, *call: object) -> None:
        if self._torch.compiler.is_dynamo_compiling() or self._step is None or not self._is_heard():
            return
        # Such as a frozen encoder that is called first, or a model that is fine-tuned in eval mode.
        self._settle_phase(_TRAIN)
        self._has_worked = True
        if self._dataset is None:
            self._end_step()

    def _begin_epoch(self) -> None:
        self._session.backend.resume()
        self._epoch = self._session.begin_epoch(self._epochs)
        self._epochs, self._epoch_train_steps = self._epochs + 1, 0

    def _begin_wait(self, dataset: object) -> None:
        if self._has_worked or dataset is self._dataset:
            self._end_step()
        if self._wait is None:
            self._wait = self._session.begin_wait(self._step.phase if self._step else self._guess(dataset))

    def _begin_step(self, phase: str, wait: Batch | None, batch: object) -> Batch:
        self._session.backend.resume()
        self._step = self._session.begin_step(phase, wait, batch)
        # It is ended here, and not by the next wait of its phase.
        self._step.opener = None
        return self._step

    def _settle_phase(self, phase: str) -> None:
        assert self._step
        if phase != self._step.phase:
            self._session.backend.relabel_step(Task(STEP_DOMAIN, f"{phase}_step"), f"{phase}_data_wait")
            self._session.change_phase(self._step, phase)
        if self._dataset is not None:
            if len(self._phases) > 16:
                del self._phases[next(iter(self._phases))]
            self._phases[id(self._dataset)] = self._dataset, phase

    def _loop_left(self, step: Batch) -> None:
        if step is self._step and self._has_worked and self._is_heard():
            self._end_step()

    def _end_step(self) -> None:
        step, self._step = self._step, None
        if step is None:
            return
        if self._has_worked:
            self._epoch_train_steps += step.phase == _TRAIN
            self._session.backend.notice(
                "steps-inferred",
                "Epochs, steps, phases and module paths were inferred from the data loaders, the optimizer and "
                "the outermost module. For exact ones, use tb_itt.profile or a callback.",
                "info",
            )
        else:
            self._session.backend.relabel_step(Task(SCOPE_DOMAIN, "batch without a model call"), "data_wait")
        self._session.end(step)
        self._dataset, self._has_worked = None, False
