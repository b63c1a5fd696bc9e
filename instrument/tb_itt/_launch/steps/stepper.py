"""Turns one thread's signs of work into steps: batches, model calls, backward passes and updates.

A training step is an iteration of the loop that updates the weights. Which loop that is, and where its work ends, is
learnt from the first iteration. Until then steps are cut at the earliest point, and those that prove to be pieces
of a longer one are taken back.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from tb_itt._backends.tasks import SCOPE_DOMAIN, Batch, Task
from tb_itt._core.session import Session
from tb_itt._launch.steps.epochs import InferredEpochs
from tb_itt._launch.steps.hindsight import Hindsight
from tb_itt._launch.steps.places import Loop, Place, Trail
from tb_itt._launch.steps.step import INFERENCE, TEST, TRAIN, Call, Step, training_loop

_UNUSED = Task(SCOPE_DOMAIN, "batch without a model call")


class Program(Protocol):
    has_trained: bool
    is_for_training: bool  # It has trained, or made an optimizer.

    def optimizers(self) -> int: ...

    def has_gradients(self) -> bool: ...

    def seems_to_train(self) -> bool: ...

    def step_has_no_end(self) -> None:
        """Only the next sign will show that it is over, and after a loop's last there may be none."""


class State(NamedTuple):
    step: Step | None
    wait: Batch | None
    epoch: Task | None
    phase_changes: int


class Stepper:
    def __init__(self, session: Session, program: Program, *, is_home: bool) -> None:
        self._session, self._program, self._is_home = session, program, is_home
        self._trail = Trail()
        self._epochs = InferredEpochs(session, self._trail)
        self._hindsight = Hindsight(session)
        self._wait: Batch | None = None
        self._wait_place: Place | None = None
        self._step: Step | None = None
        self._trained: Step | None = None  # The last that did.
        self._last: Step | None = None
        self._work: Place | None = None  # Of the last forward or backward pass that awaits its update.
        self._updating = self._phase_changes = 0
        self._begun_wait: Batch | None = None

    @property
    def is_busy(self) -> bool:
        return self._step is not None or self._wait is not None

    @property
    def state(self) -> State:
        return State(self._step, self._wait, self._epochs.task, self._phase_changes)

    def has_seen_enough(self, step: Step) -> bool:
        """Whether steps that begin like this one are past being corrected."""
        phase = step.task and step.task.phase
        if phase == TEST:
            return step.first.steps[False] > 1
        return not self._hindsight.may_correct(step.first, has_trained=phase == TRAIN)

    def catch_up(
        self,
        task: Batch | None,
        wait: Batch | None,
        signs: Iterable[tuple[Callable[..., Any], tuple[Any, ...]]],
        counted: Loop | None,
        has_counted: bool,
    ) -> None:
        """Its open step now stands for a later one, which has had these signs. Their tasks have begun or ended."""
        if self._step:
            self._step.task = task
        self._begun_wait, self._trail.reads_counters = wait, False
        for method, arguments in signs:
            method(self, *arguments)
        self._begun_wait, self._trail.reads_counters = None, True
        if counted:
            self._trail.recount(counted, has_counted)

    def batch_wanted(self, place: Place, iterator: int | None) -> None:
        """Without an iterator, a loader is starting."""
        step = self._step
        if self._updating and step:
            return
        is_zipped = bool(
            step and not step.has_worked and place.drawn_by and self._takes(step, place, iterator)
        )
        if not is_zipped and not (self._wait and place is self._wait_place):
            self._move(place)
        if step and not (is_zipped or self._takes(step, place, iterator)):
            self._end()
        if self._wait is None:
            phase = (
                self._step.task.phase if self._step and self._step.task else self._prepare_for_batch(place)
            )
            self._wait, self._wait_place = self._begun_wait or self._session.begin_wait(phase), place

    def batch_arrived(self, place: Place, iterator: int, batch: object) -> None:
        wait, self._wait = self._wait, None
        if wait is None or self._step:
            return self._session.end(wait)
        self._begin(place, None, wait.phase, wait, batch).feeder = iterator

    def loader_stopped(self, iterator: int) -> None:
        self._end_wait()
        self._epochs.pass_ended(iterator)

    def iterator_dropped(self, step: object) -> None:
        """That is the only sign of a `break`. After `next(iter(loader))` in a loop, the work is yet to come."""
        own = self._step
        if own and own is step and (own.has_worked or own.first.drawn_by or not own.first.loops):
            self._end()
            self._epochs.pass_ended(own.feeder or 0)

    def model_called(self, call: Call) -> None:
        place = call.place
        if not (self._updating and self._step):
            self._arrive(place)
            if self._step and not self._continues(self._step, call):
                self._end()
        step = self._step or self._begin_with(call)
        if step.feeder is not None and not step.has_worked:
            step.evaluates = not (call.has_gradients and call.is_training)
            # What a frozen model's call is for shows only later.
            if call.is_trained or not step.evaluates:
                self._set_phase(step, self._other_phase if step.evaluates else TRAIN)
        step.first_call, step.last_call = step.first_call or call, call
        step.calls.add(call.key if step.evaluates else (place, call.module))
        step.has_training_call |= call.has_gradients and call.is_training
        if call.has_gradients:
            self._work = place

    def model_returned(self) -> None:
        step = self._step
        if step and step.evaluates and step.feeder is None and (call := step.last_call):
            # A method's next call is most likely the next layer. Nothing could end another thread's step for it.
            if call.place.ends_step.get(call.module, not (call.place.is_in_method and self._is_home)):
                self._end()
            else:
                self._program.step_has_no_end()

    def backward_began(self, place: Place) -> None:
        if not (self._updating and self._step):
            self._arrive(place, joins=True)
        step = self._step or self._begin_training(place)
        step.has_backward, step.evaluates, step.is_complete = True, False, False
        if not self._updating:
            step.reach(place.shared_loop(self._work or place))
            step.lasts_until(place)
            self._work = place
        # Gradients in evaluation mode, with no update, serve an attack or a saliency map.
        if step.has_training_call or step.first_call is None or (step.loop and step.loop.updates):
            self._set_trained(step)

    def backward_ended(self) -> None:
        if (step := self._step) and step.has_trained and not self._program.optimizers():
            step.is_complete = True
            if step.first_call is None and step.feeder is None:
                self._end_complete(step)

    def update_began(self, place: Place, only_zeroes: bool) -> None:
        if not self._updating:
            self._arrive(place, joins=not only_zeroes)
        if self._step is None and not self._updating:
            if only_zeroes and (ended := self._just_trained()):
                ended.lasts_until(place)
            elif not place.is_idle and (place.loops or not only_zeroes):
                self._begin_training(place)
        self._updating += 1

    def update_ended(self, optimizer: int | None) -> None:
        """Without an optimizer, gradients were only zeroed."""
        self._updating = max(0, self._updating - 1)
        step, place = self._step, self._trail.place
        if self._updating or step is None or place is None:
            return
        if optimizer is not None and step.has_worked:
            self._set_trained(step)
            step.update(place, place.shared_loop(self._work or place), optimizer, self._trail.turns)
        if step.optimizers:
            step.lasts_until(place)
            loop, all_have_stepped = step.loop, len(step.optimizers) >= self._program.optimizers()
            if loop is None:
                step.is_complete = all_have_stepped
            elif place is loop.last_update and place.loops[-1] is loop:
                step.is_complete = loop.has_turned or all_have_stepped
        if step.is_complete and step.feeder is None:
            self._end_complete(step)
        elif optimizer is not None and not step.has_worked and step.feeder is None:
            self._end()

    def look_again(self) -> None:
        step = self._step
        if step is None or self._updating or (loop := step.loop or step.first.own_loop) is None:
            return
        # In a first iteration, the update may yet follow in a loop around this one.
        if (step.evaluates or loop.has_turned) and not loop.is_running():
            self._end()

    def finish(self) -> None:
        self._end_wait()
        self._end()
        self._epochs.end()

    @property
    def _other_phase(self) -> str:
        return TEST if self._program.is_for_training else INFERENCE

    def _move(self, place: Place) -> None:
        """Reading a counter costs more than all else here, so only those that may matter are read."""
        step, loop = self._step, training_loop(place)
        counted: list[Loop | None] = []
        if step is None or step.has_backward or step.is_ahead or step.feeder is not None:
            # A loader shows each turn of its own loop.
            counted = [self._epochs.loop_at(place, loop), None if loop and loop.is_fed else loop]
        if loop and not loop.is_fed and place.own_loop and place.own_loop.depth > loop.depth:
            # Iterations that only act may give no sign outside their inner loop.
            counted += [loop, place.own_loop]
        self._trail.move(place, counted)

    def _arrive(self, place: Place, *, joins: bool = False) -> None:
        """Ends the open step if the program has left its iteration. An update joins the work that it applies."""
        self._end_wait()
        step = self._step
        if step and step.has_worked and (joins or step.is_drawn):
            self._trail.move(place)
        else:
            self._move(place)
        if step is None:
            return
        shared = place.shared_loop(step.first)
        if step.is_ahead:
            around = self._epochs.loop_at(place, step.loop)
            goes_on = bool(step.loop and place.is_in(step.loop)) and (
                around is None or self._trail.is_still(around, step.turns)
            )
            step.is_ahead, step.turns = False, self._trail.turns
        elif step.feeder is not None and not step.has_worked:
            goes_on, step.is_drawn = shared is not None, shared in step.first.drawing
            step.loop = shared if step.is_drawn else training_loop(place) or shared
            step.turns = self._trail.turns
        elif joins and step.has_worked and not step.is_complete and not step.is_drawn and shared:
            outer = step.loop if step.loop and step.loop.depth < shared.depth else shared
            goes_on = self._trail.is_still(outer, step.turns)
        elif step.loop:
            goes_on = self._trail.is_still(step.loop, step.turns)
            step.loop.has_turned |= not goes_on and place.is_in(step.loop) and step.has_trained
        else:
            loop = training_loop(place)
            goes_on = loop is None or step.first.is_in(loop)
        if not goes_on:
            self._end()

    def _continues(self, step: Step, call: Call) -> bool:
        place, loop = call.place, step.loop
        if step.evaluates and step.feeder is None:
            return self._evaluates(call) and self._is_same_request(step, call)
        if not call.has_gradients or not call.is_training:
            if step.is_over_at(place) and (call.is_trained or step.is_complete):
                return False
            if not step.has_worked and step.feeder is None and self._evaluates(call):
                return False
        if loop is None:
            is_by_hand = step.has_backward and not self._program.optimizers()
            return not (is_by_hand or (place, call.module) in step.calls)
        return True

    def _is_same_request(self, step: Step, call: Call) -> bool:
        """Several models, one after the other, in one iteration."""
        loop = call.place.own_loop
        if call.key in step.calls or loop is not step.first.own_loop:
            return False
        if loop is None:
            is_in_method = call.place.is_in_method and step.first.is_in_method
            return (is_in_method or not self._is_home) and bool(
                call.place.loops or call.place.follows(step.first)
            )
        return self._trail.is_still(loop, step.turns)

    def _takes(self, step: Step, place: Place, iterator: int | None) -> bool:
        """Whether a further batch is for the open step, as from zipped loaders or for a critic's updates."""
        if not step.has_worked:
            is_another_loop = place.drawn_by is not None and place.drawn_by is not step.first.drawn_by
            is_skipped = iterator is not None and iterator == step.feeder
            return not (is_another_loop or is_skipped or step.is_ahead) and bool(
                place.shared_loop(step.first)
            )
        if place.drawn_by or step.is_complete or not step.loop or not self._program.has_gradients():
            return False
        return not step.evaluates and self._trail.is_still(step.loop, step.turns)

    def _evaluates(self, call: Call) -> bool:
        place, loop = call.place, training_loop(call.place)
        may_train = call.has_gradients and call.is_training and not place.is_idle
        if loop is None:
            is_likely = place.mentions_backward or (
                place.loops and (self._is_home or self._program.optimizers())
            )
            return not (may_train and is_likely)
        return not may_train if self._just_trained() else call.evaluates_in(loop)

    def _just_trained(self) -> Step | None:
        """The step of this iteration, if it has ended."""
        step = self._trained
        return step if step and step.loop and self._trail.is_still(step.loop, step.turns) else None

    def _prepare_for_batch(self, place: Place) -> str:
        trains = self._program.seems_to_train() and not place.is_idle
        trains |= place.has_trained and not place.is_idle and self._program.has_gradients()
        loop = place.drawn_by or training_loop(place)
        self._epochs.step_coming(place, loop, trains=trains and self._is_home, is_fed=True)
        return TRAIN if trains else self._other_phase

    def _begin_with(self, call: Call) -> Step:
        if not self._evaluates(call):
            return self._begin_training(call.place)
        before = self._last
        last = before.last_call if before and before.evaluates and before.feeder is None else None
        if self._is_home:
            self._epochs.step_coming(call.place, training_loop(call.place), trains=False, is_fed=False)
        step = self._begin(call.place, None, self._other_phase)
        step.evaluates = True
        if (
            before
            and last
            and last.module not in last.place.ends_step
            and self._is_same_request(before, call)
        ):
            last.place.ends_step[last.module] = False
            step.calls |= before.calls
            self._hindsight.take_back(before, call.place.own_loop)
        return step

    def _begin_training(self, place: Place) -> Step:
        loop = training_loop(place)
        if self._is_home:
            self._epochs.step_coming(place, loop, trains=True, is_fed=False)
        if loop and self._trained and self._trained.loop is loop and not self._just_trained():
            loop.has_turned = True
        return self._begin(place, loop, self._other_phase if place.is_idle else TRAIN)

    def _begin(
        self, place: Place, loop: Loop | None, phase: str, wait: Batch | None = None, batch: object = None
    ) -> Step:
        task = self._session.begin_step(phase, wait, batch)
        if task:
            # It is ended here, and not by the next wait of its phase.
            task.opener = None
        self._step = Step(task, place, self._trail.turns, loop)
        return self._step

    def _set_phase(self, step: Step, phase: str) -> None:
        if step.task and step.task.phase != phase:
            self._phase_changes += 1
            self._session.change_phase(step.task, phase)

    def _set_trained(self, step: Step) -> None:
        step.has_trained, step.evaluates = True, False
        self._set_phase(step, TRAIN)
        if not self._program.has_trained:
            self._program.has_trained = self._program.is_for_training = True
            self._hindsight.program_trains()

    def _end_wait(self) -> None:
        if self._wait is not None:
            wait, self._wait = self._wait, None
            self._session.end(wait)

    def _end_complete(self, step: Step) -> None:
        self._end()
        if step.first_call is None and step.loop:
            # Without a module, as with bare tensors or compiled code, nothing shows where the forward pass begins.
            self._begin(step.first, step.loop, TRAIN).is_ahead = True
            self._program.step_has_no_end()

    def _end(self) -> None:
        step, self._step = self._step, None
        if step is None:
            return
        self._end_wait()
        if not step.has_trained:
            self._set_phase(step, self._other_phase)
        if step.has_worked:
            self._hindsight.step_ending(step)
        elif step.task:
            self._session.disown_step(step.task, _UNUSED)
        self._session.end(step.task)
        if step.has_worked:
            self._learn_from(step)
        elif step.feeder is None and not step.is_ahead:
            step.first.is_idle = not step.first.has_trained

    def _learn_from(self, step: Step) -> None:
        self._last = step
        self._hindsight.step_ended(step, self._program.has_trained)
        if step.feeder is not None and self._wait_place:
            self._wait_place.is_idle = step.first.is_idle
        if not step.has_trained:
            return self._epochs.evaluated()
        self._trained, self._work = step, None
        place = step.last_call.place if step.last_call else step.first
        self._epochs.trained(place, step.turns, step.loop, step.feeder)
        if not (step.is_drawn or (step.is_complete and step.optimizers and step.feeder is None)):
            self._program.step_has_no_end()
