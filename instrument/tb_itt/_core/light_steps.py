"""The quick way through a run of steps without ops.

A step's work empties the CPU's caches, so each function of ours that runs after it costs microseconds. A light step
therefore runs only these few, and no listener hears of it. Whatever is unusual stops the run, and goes the usual way.
"""

from collections.abc import Callable, Hashable
from threading import get_ident
from typing import Protocol

from tb_itt._backends.builtins import Builtins
from tb_itt._backends.library import LightRun
from tb_itt._backends.tasks import STEP_DOMAIN, WAIT_DOMAIN, Batch, Stack, Task
from tb_itt._core.schedule import Allowance
from tb_itt._guard import Guard

# In place of a line of the file `inputs`.
NO_LINE, BY_ARGUMENTS = -1, -2


def flat_arguments(args: tuple[object, ...], kwargs: dict[str, object]) -> tuple[object, ...]:
    return (*args, *kwargs.values()) if kwargs else args


class UsualSteps(Protocol):
    guard: Guard

    def begin_wait(self, phase: str) -> Batch | None: ...

    def begin_step(self, phase: str, wait: Batch | None = None, batch: object = None) -> Batch | None: ...

    def end(self, task: Task | None) -> None: ...

    def count_light_steps(
        self, phase: str, begun: int, ended: int, time_ns: int, slow_steps: int
    ) -> None: ...


class KnownInputs(Protocol):
    """What earlier steps have shown of a phase's inputs."""

    lines: dict[Hashable, int]
    """By the key of a step's batch, or else by None, that of its first module's arguments, and its outermost calls."""
    key_of: Callable[[object], Hashable]

    def unsettle(self) -> None:
        """More must be learnt before the next run."""

    def met_new(self, step: Batch, batch: object) -> None:
        """The light step's inputs are not among them, and must be noted in the usual way."""


class LightSteps:
    """Its methods for steps stand in for the session's. Their guard is spelled out, to save a call.

    During a run, the collector alone knows what is open, and counts. The session's stack gets that as the run stops.
    """

    def __init__(self, session: UsualSteps) -> None:
        self._session = session
        self.is_under_way = False  # A light step or its wait is, so hooks have nothing to do.
        self.wants_arguments = False
        # In an outermost module of a light step, whose inner ones need no attention.
        self.is_in_model = False
        self._phase: str | None = None  # None unless a run has been prepared.
        self._arguments: Hashable = None
        self.stack = Stack()

    def prepare(
        self,
        phase: str,
        stack: Stack,
        allowed: Allowance,
        calls: tuple[Builtins, LightRun],
        inputs: KnownInputs | None,
    ) -> None:
        builtins, run = calls
        # An attribute of this object is the quickest to reach.
        self._begin_wait, self._note_inputs = builtins.begin_wait, builtins.note_inputs
        self._begin_step, self._begin_awaited_step = builtins.begin_step, builtins.begin_awaited_step
        self._end_step, self._end_step_and_wait = builtins.end_step, builtins.end_step_and_wait
        # One pair serves for the whole run.
        self._wait, self._step = (
            Batch(domain, f"{phase}_{name}", phase=phase, wants_ops=False, clocks=run.clocks)
            for domain, name in ((WAIT_DOMAIN, "data_wait"), (STEP_DOMAIN, "step"))
        )
        self._step.opener = self._wait  # If a signal interrupts its beginning, the next loop ends it.
        self.stack, self._thread, self._run, self._inputs, self._calls = stack, get_ident(), run, inputs, 0
        run.steps_left, run.most_ns, run.slow_ns, run.most_slow_steps = allowed
        self._phase = phase

    def stop(self) -> None:
        """The step or wait that is open goes on as a usual one. Any thread may ask for that."""
        self.is_under_way = self.is_in_model = False
        if (phase := self._phase) is None:
            return
        # No call until the stack is right, since a signal handler or another thread could run after it.
        run = self._run
        self._phase, run.steps_left = None, 0
        if task := (None, self._wait, self._step)[run.open]:
            task.stack = self.stack
            self.stack.tasks += (task,)
        if run.begun:
            self._session.count_light_steps(phase, run.begun, run.ended, run.time_ns, run.slow_steps)

    def begin_wait(self, phase: str) -> Batch | None:
        if phase == self._phase:
            self.is_under_way = True
            if self._begin_wait():
                return self._wait
        return self._session.begin_wait(phase)

    def begin_step(self, phase: str, wait: Batch | None = None, batch: object = None) -> Batch | None:
        if phase == self._phase and (wait is None or wait is self._wait):
            step, inputs = self._step, self._inputs
            try:
                line = (
                    inputs.lines.get(None if batch is None else inputs.key_of(batch)) if inputs else NO_LINE
                )
                begin = self._begin_step if wait is None else self._begin_awaited_step
                self.is_under_way = self._phase is not None
                if begin(NO_LINE if line is None else line):
                    step.opener, self.wants_arguments = wait, line == BY_ARGUMENTS
                    if line is None and inputs:
                        self.stop()
                        inputs.met_new(step, batch)
                    return step
            except Exception as error:
                self._session.guard.fail(error)
        return self._session.begin_step(phase, wait, batch)

    def model_called(self, arguments: object) -> None:
        """For each outermost module, on any thread, while it `wants_arguments`."""
        if (inputs := self._inputs) is None or get_ident() != self._thread:
            return
        self._calls += 1
        try:
            if self._calls == 1:
                self._arguments = inputs.key_of(arguments)
                if (None, self._arguments) not in inputs.lines:
                    self.wants_arguments = False
                    self.stop()
                    inputs.met_new(self._step, None)
        except Exception as error:
            self._session.guard.fail(error)

    def note_arguments(self, step: Batch) -> None:
        """As a step ends that `wants_arguments`. Only the number of its calls tells whether those were its batch."""
        if step is self._step and self._inputs and get_ident() == self._thread:
            self.wants_arguments, calls, self._calls = False, self._calls, 0
            try:
                line = self._inputs.lines.get((None, self._arguments, calls))
                self._inputs.unsettle() if line is None else self._note_inputs(line)
            except Exception as error:
                self._session.guard.fail(error)

    def end(self, task: Task | None) -> None:
        if self.is_under_way and task is self._step:
            if self.wants_arguments:
                self.note_arguments(self._step)
            self.is_under_way = False
            if self._end_step():
                return
        self._session.end(task)

    def end_and_wait(self, step: Task | None, phase: str) -> Batch | None:
        if (
            self.is_under_way
            and step is self._step
            and not self.wants_arguments
            and self._end_step_and_wait()
        ):
            return self._wait
        self.end(step)
        return self.begin_wait(phase)
