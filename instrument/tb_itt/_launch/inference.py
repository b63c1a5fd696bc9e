"""Hears what a program that marks no steps does, and tells each thread's stepper."""

import functools
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from tb_itt._backends.collector import CollectorBackend
from tb_itt._backends.glances import checked_glance
from tb_itt._core.patches import hook
from tb_itt._core.reminder import Reminder
from tb_itt._core.session import Session
from tb_itt._guard import Guard, as_finalizer, guarded
from tb_itt._launch.steps.places import Place, Places
from tb_itt._launch.steps.routine import Routine
from tb_itt._launch.steps.step import Call
from tb_itt._launch.steps.stepper import Stepper
from tb_itt._torch import modules
from tb_itt._torch.loaders import watch_loaders
from tb_itt._torch.models.contents import modules_in, parameters_of
from tb_itt._torch.updates import watch_updates

# How long a loop's last step may outlast the loop, where nothing else shows that it has ended.
_LOOK_EVERY_S = 0.02


def infer_steps(session: Session, guard: Guard, optimizer: Any) -> None:
    """torch is imported. It has no module tasks if it is too old. Making an optimizer may have started the session."""
    if modules.active:
        InferredSteps(session, guard, modules.active, optimizer)


class _Thread(threading.local):
    stepper: Stepper | None = None
    is_deaf = False  # While it fetches a batch or runs a backward pass, either of which may call a model.
    is_in_call = False


class InferredSteps:
    def __init__(self, session: Session, guard: Guard, tasks: modules.ModuleTasks, optimizer: Any) -> None:
        self._session, self.guard, self._modules = session, guard, tasks
        self._torch = sys.modules["torch"]
        self._has_gradients = self._torch.is_grad_enabled
        self._places = Places(self._torch.nn.Module)
        self._thread = _Thread()
        self._home = self._thread.stepper = Stepper(session, self, is_home=True)
        is_sparing = session.options.every != 1 and isinstance(session.backend, CollectorBackend)
        self._routine = Routine(self._home, session.light, checked_glance() if is_sparing else None)
        self.has_trained = self.is_for_training = False
        # By ID. No Python code runs as one is freed, since what a signal handler raised there would be lost.
        self._optimizers: dict[int, weakref.ref[Any]] = {}
        self._trained: dict[int, tuple[weakref.ref[Any], bool]] = {}
        self._model: weakref.ref[Any] | None = None  # The last that could be trained.
        self._fetching: Place | None = None
        self._iterator = 0  # The ID of the one that is fetching.
        self._reminder: Reminder | None = None
        if optimizer is not None:
            self._optimizer_made(optimizer)
        self._places.read_callers()

        tasks.follower = self
        session.listeners.closing.append(self._finish)
        session.listeners.forked.append(self._routine.forked)
        watch_loaders(session, guard, self)
        watch_updates(guard, self)
        hook(guard, self._torch.optim.Optimizer, "__init__", self._optimizer_made)

    def optimizers(self) -> int:
        return len(self._optimizers)

    def has_gradients(self) -> bool:
        return bool(self._has_gradients())

    def seems_to_train(self) -> bool:
        model = self._model and self._model()
        return self.has_gradients() and (model is None or _is_training(model))

    def step_has_no_end(self) -> None:
        if self._reminder is None and threading.current_thread() is threading.main_thread():
            self._reminder = Reminder(self.guard, self._look_again, _LOOK_EVERY_S)

    def loader_starting(self, loader: Any) -> None:
        if heard := self._heard():
            self._routine.leave()
            self._home.batch_wanted(heard[1], None)

    def batch_wanted(self, iterator: Any) -> None:
        if sign := self._routine.knows(id(iterator)):
            place = sign.fetching
        elif place := (heard := self._heard()) and heard[1]:
            self._routine.tell(Stepper.batch_wanted, place, id(iterator), fetching=place)
        if place:
            self._fetching, self._iterator, self._thread.is_deaf = place, id(iterator), True

    def batch_arrived(self, iterator: Any, batch: object) -> None:
        if (place := self._fetched()) and not self._routine.knows(0, batch):
            before = self._home.state.step
            self._routine.tell(Stepper.batch_arrived, place, id(iterator), batch)
            if (step := self._home.state.step) and step is not before:
                self._watcher = weakref.ref(iterator, as_finalizer(lambda: self._loop_left(step)))

    def loader_stopped(self) -> None:
        if self._fetched():
            self._routine.leave()
            self._home.loader_stopped(self._iterator)

    def backward_began(self, /, *args: object, **kwargs: object) -> Stepper | None:
        if stepper := self._tell(Stepper.backward_began):
            self._thread.is_deaf = True
        return stepper

    def backward_ended(self, began: Stepper, result: object) -> None:
        self._thread.is_deaf = False
        if not self._routine.knows():
            self._pass_on(began, Stepper.backward_ended)

    def update_began(self, only_zeroes: bool) -> Stepper | None:
        return self._tell(Stepper.update_began, only_zeroes)

    def update_ended(self, began: Stepper, optimizer: Any) -> None:
        if optimizer is not None and id(optimizer) not in self._optimizers:  # It was copied or unpickled.
            self._optimizer_made(optimizer)
        if not (self._routine.knows(id(optimizer)) or self._session.is_worker):
            self._pass_on(began, Stepper.update_ended, None if optimizer is None else id(optimizer))

    def model_called(self, module: Any) -> None:
        """Its guard, and the next one's, are spelled out, since they run in light steps too."""
        try:
            thread = self._thread
            if thread.is_deaf or not self.guard.is_on:
                return
            if sign := self._routine.knows(id(module) + 2 * self._has_gradients() + 4 * _is_training(module)):
                thread.is_in_call = sign.told is not None
                # A copy that is made in every step may have the last one's address.
                if sign.told and id(module) not in self._modules.handles:
                    self._modules.watch(module)
            elif not self._session.is_worker and self._is_model(module):
                self._tell_of_call(module)
        except Exception as error:
            self.guard.fail(error)

    def model_returned(self) -> None:
        try:
            thread = self._thread
            if thread.is_in_call and self.guard.is_on:
                thread.is_in_call = False
                if not (self._routine.knows() or self._session.is_worker) and thread.stepper:
                    self._pass_on(thread.stepper, Stepper.model_returned)
        except Exception as error:
            self.guard.fail(error)

    def _tell_of_call(self, module: Any) -> None:
        if (heard := self._heard()) and not self._is_calibrating(module):
            stepper, place = heard
            is_trained = self._is_trained(module)
            self._model = weakref.ref(module) if is_trained else self._model
            call = Call(place, id(module), self.has_gradients(), _is_training(module), is_trained)
            self._pass_on(stepper, Stepper.model_called, call)
            self._thread.is_in_call = True
        if not self._modules.knows(module):
            self._modules.watch(module)

    def _tell(self, method: Callable[..., None], *arguments: object) -> Stepper | None:
        """Of something that begins here. Gives the stepper that is to hear of its end."""
        if sign := self._routine.knows():
            return self._home if sign.told else None
        if (heard := self._heard()) is None:
            return None
        self._pass_on(heard[0], method, heard[1], *arguments)
        return heard[0]

    def _pass_on(self, stepper: Stepper, method: Callable[..., None], *arguments: object) -> None:
        self._routine.tell(method, *arguments) if stepper is self._home else method(stepper, *arguments)

    def _heard(self) -> tuple[Stepper, Place] | None:
        """What other threads do during a step of the main one's is a part of that."""
        thread = self._thread
        if self._session.is_worker or thread.is_deaf or self._session.thread.is_in_model:
            return None
        stepper = thread.stepper = thread.stepper or Stepper(self._session, self, is_home=False)
        if stepper is not self._home:
            if self._routine.is_busy and not stepper.is_busy:
                return None
            # What the steppers learn of the program's loops, they share.
            self._routine.give_up()
        place = self._places.here()
        return None if place.is_in_tool else (stepper, place)

    def _fetched(self) -> Place | None:
        place, self._fetching = self._fetching, None
        self._thread.is_deaf &= place is None
        return place

    def _is_model(self, module: Any) -> bool:
        """Freezing turns a TorchScript model's weights into constants."""
        return isinstance(module, self._torch.jit.ScriptModule) or bool(self._modules.is_of_a_model(module))

    def _is_calibrating(self, module: Any) -> bool:
        """Observers are a part of a model from its preparation for quantizing until it is converted."""
        if self._optimizers or id(module) in self._trained:
            return False
        return any(type(each).__module__ == "torch.ao.quantization.observer" for each in modules_in(module))

    def _is_trained(self, module: Any) -> bool:
        key = id(module)
        if key not in self._trained:
            optimizers = [each() for each in self._optimizers.copy().values()]
            groups = [group for each in optimizers if each for group in vars(each).get("param_groups", ())]
            updated = {id(weight) for group in groups for weight in group.get("params", ())}
            with self._torch._C.DisableTorchFunction():
                is_trained = any(
                    id(weight) in updated if updated else weight.requires_grad
                    for weight in parameters_of(module)
                )
            self._trained[key] = weakref.ref(module, functools.partial(self._trained.pop, key)), is_trained
            return is_trained
        return self._trained[key][1]

    def _optimizer_made(self, optimizer: Any, *args: object, **kwargs: object) -> None:
        key = id(optimizer)
        self._optimizers[key] = weakref.ref(optimizer, functools.partial(self._optimizers.pop, key))
        self._trained.clear()
        self._routine.forget()
        self.is_for_training = True
        self._places.read_callers()

    def _is_home(self) -> bool:
        return self._thread.stepper is self._home and not self._session.is_worker

    def _look_again(self) -> None:
        is_at_work = self._thread.is_deaf or self._session.thread.is_in_model
        if self._is_home() and not (is_at_work or self._routine.is_in_its_loop):
            self._routine.leave()
            self._home.look_again()

    @guarded
    def _loop_left(self, step: object) -> None:
        if self._is_home():
            self._routine.leave()
            self._home.iterator_dropped(step)

    @guarded
    def _finish(self) -> None:
        self._routine.leave()
        self._home.finish()


def _is_training(module: Any) -> bool:
    """A frozen TorchScript module has no mode."""
    return getattr(module, "training", False) is True
