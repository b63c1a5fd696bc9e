"""Spares the stepper the iterations that it has seen before.

A sign is a call of one of our hooks, and its key is a glance at the stack and the loops' counters. The signs since a
step began are a path in a tree. On a path that the stepper has taken twice with the same outcome, it is left as it was
when the step began, and the steps are cut from memory. At the first sign off that path, it catches up and takes over.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import get_ident
from typing import Any

from tb_itt._backends.glances import MOST_WATCHED, watch_variables
from tb_itt._backends.tasks import Batch
from tb_itt._core.light_steps import LightSteps
from tb_itt._launch.steps.places import Loop, Place
from tb_itt._launch.steps.step import Step
from tb_itt._launch.steps.stepper import Stepper

_MOST_SIGNS = 4096


@dataclass(frozen=True, slots=True)
class _Outcome:
    ends_step: bool = False
    begins_wait: bool = False
    begins_step: bool = False


@dataclass(eq=False, slots=True)
class Sign:
    before: "Sign | None" = None
    has_counted: bool = False  # The counter of the steps' loop has moved since the step began.
    following: dict[int, "Sign"] = field(default_factory=dict)
    # What the stepper was told. None for a sign that is none of its business, such as a call of a loss.
    told: tuple[Callable[..., Any], tuple[Any, ...]] | None = None
    fetching: Place | None = None  # Where it asks a loader for a batch.
    outcome: _Outcome | None = None  # None if nothing began or ended.
    confirmed: int = -1  # The tree's version when the stepper last did the same again.


class Routine:
    """For the stepper of the thread that makes it."""

    def __init__(self, stepper: Stepper, steps: LightSteps, glance: Callable[[], int] | None) -> None:
        """Without `glance` it only passes signs on."""
        self._stepper, self._steps, self._thread = stepper, steps, get_ident()
        self._glance, self._may_learn = glance or int, glance is not None
        self._is_followed = False
        self._kind: object = None  # What all the tree's steps have in common as they begin.
        self._root = Sign()
        self._sign: Sign | None = None  # The last. None while the program is somewhere else.
        self._outcome_before: _Outcome | None = None
        self._signs = self._version = 0
        self._phase = ""
        self._step: Batch | None = None
        self._wait: Batch | None = None
        self._loop: Loop | None = None

    def knows(self, detail: int = 0, batch: object = None) -> Sign | None:
        """Takes a sign from any thread. Unless it knows the sign, the caller goes on to `tell` the stepper.

        `detail` is an even number for all else that the stepper's decision depends on.
        """
        last = self._sign
        if last is None or get_ident() != self._thread:
            return None
        key = self._glance() + detail
        sign = last.following.get(key)
        if not self._is_followed or sign is None or sign.confirmed != self._version:
            self._catch_up(key)
            self._learn(last, key)
            return None
        self._sign = sign
        if outcome := sign.outcome:
            if outcome.ends_step and outcome.begins_wait:
                self._wait = self._steps.end_and_wait(self._step, self._phase)
            elif outcome.ends_step:
                self._steps.end(self._step)
            elif outcome.begins_wait:
                self._wait = self._steps.begin_wait(self._phase)
            if outcome.begins_step:
                wait, self._wait, self._sign = self._wait, None, self._root
                if step := self._steps.begin_step(self._phase, wait, batch):
                    self._step, step.opener = step, None
        return sign

    def tell(self, method: Callable[..., Any], *arguments: Any, fetching: Place | None = None) -> None:
        """Calls the stepper's method for the sign that was not known."""
        stepper, sign = self._stepper, self._sign
        if not self._may_learn:
            self._sign = None
            method(stepper, *arguments)
            return
        step, wait, *rest = stepper.state
        method(stepper, *arguments)
        new_step, new_wait, *new_rest = stepper.state
        outcome = _Outcome(
            ends_step=step is not None and new_step is not step,
            begins_wait=new_wait is not None and new_wait is not wait,
            begins_step=new_step is not None and new_step is not step,
        )
        is_regular = (
            new_rest == rest
            and (not outcome.ends_step or bool(step and step.has_worked))
            and not (outcome.begins_wait and new_step)
            and (wait is None or new_wait is wait or outcome.begins_step)
            and (outcome.begins_step or method is not Stepper.batch_arrived)
        )
        if outcome.begins_step and new_step:
            is_regular &= self._begin_path(new_step)
        if sign is not None:
            # A batch must not be kept, and its arrival is never replayed.
            sign.told = method, () if method is Stepper.batch_arrived else arguments
            sign.fetching = fetching
            sign.outcome = None if outcome == _Outcome() else outcome
            if not is_regular or sign.outcome != self._outcome_before:
                self._version += sign.confirmed >= 0
                sign.confirmed = -1

    def leave(self) -> None:
        """Before the stepper is told of anything but a sign."""
        if self._sign is not None:
            self._catch_up(self._glance())
            self._sign = None

    def forget(self) -> None:
        """What the stepper would decide has changed. Any thread may say so."""
        self._version += 1

    def give_up(self) -> None:
        """Any thread may say so."""
        self._may_learn = False
        self.forget()

    def forked(self) -> None:
        """The steps are the parent's."""
        self._may_learn, self._sign = False, None

    @property
    def is_busy(self) -> bool:
        """As the stepper would be, had it been told everything. Any thread may ask."""
        if not self._is_followed:
            return self._stepper.is_busy
        tasks = self._step, self._wait
        return self._steps.is_under_way or any(task and task.stack is not None for task in tasks)

    @property
    def is_in_its_loop(self) -> bool:
        return self._sign is not None and self._loop is not None and self._loop.is_running()

    def _learn(self, last: Sign, key: int) -> None:
        if (sign := last.following.get(key)) is not None:
            sign.confirmed = self._version
        elif self._signs < _MOST_SIGNS:
            sign = last.following[key] = Sign(last, last.has_counted or bool(key % 2))
            self._signs, self._version = self._signs + 1, self._version + 1
        else:
            self._sign = None
            return
        self._outcome_before, sign.told, sign.fetching, sign.outcome = sign.outcome, None, None, None
        self._sign = sign

    def _begin_path(self, step: Step) -> bool:
        """Tells whether the step has begun as the tree's steps do."""
        self._sign, self._is_followed = None, False
        loop = step.loop or step.first.drawn_by or step.first.own_loop
        if step.task is None or step.is_ahead or loop is None or not step.first.is_in(loop):
            return False
        kind = step.first, loop, step.task.phase, step.feeder, step.first_call, self._stepper.state.epoch
        is_same = kind == self._kind
        if not is_same:
            self._kind, self._loop, self._root, self._signs = kind, loop, Sign(), 0
            if not self._watch_counters(step.first.loops[: loop.depth + 1]):
                self._signs = _MOST_SIGNS
        self._sign, self._phase, self._step, self._wait = self._root, step.task.phase, step.task, None
        self._is_followed = is_same and self._stepper.has_seen_enough(step)
        return is_same

    def _watch_counters(self, loops: tuple[Loop, ...]) -> bool:
        """Not where only the value of a counter can tell that the loop around it has turned."""
        counted = [
            (frame, own.written.counter)
            for own in loops[::-1]
            if own.written.counter and (frame := own.frame())
        ]
        has_counter = loops[-1].count() is not None
        if len(counted) > MOST_WATCHED or (has_counter and len(loops) > 1 and loops[-2].count() is None):
            return False
        watch_variables(counted)
        return True

    def _catch_up(self, key: int) -> None:
        if not self._is_followed or (sign := self._sign) is None:
            return
        self._is_followed = False
        has_counted, told = sign.has_counted or bool(key % 2), []
        while sign.before is not None:
            told += [sign.told] if sign.told else []
            sign = sign.before
        self._stepper.catch_up(self._step, self._wait, told[::-1], self._loop, has_counted)
