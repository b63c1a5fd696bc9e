"""The quick way through a run of steps without ops.

A step's work empties the CPU's caches, so each function of ours that runs after it costs microseconds. A light step
therefore runs only these few, and no listener hears of it. Whatever is unusual stops the run, and goes the usual way.
"""

from collections.abc import Callable, Hashable
from threading import get_ident
from typing import Protocol

from tb_itt._backends.builtins import Builtins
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
    """Its three methods for steps stand in for the session's. Their guard is spelled out, to save a call.

    They change the stack without a call, after which a signal handler could raise and leave it half changed.
    """

    def __init__(self, session: UsualSteps) -> None:
        self._session = session
        self.is_under_way = False  # A light step or its wait is, so hooks have nothing to do.
        self.wants_arguments = False
        self.is_in_model = (
            False  # In an outermost module of a light step, whose inner ones need no attention.
        )
        self._phase: str | None = None  # None unless a run has been prepared.
        self._left = 0
        self._arguments: Hashable = None
        self.stack = Stack()

    def prepare(
        self,
        phase: str,
        stack: Stack,
        allowed: Allowance,
        calls: tuple[Builtins, object],
        inputs: KnownInputs | None,
    ) -> None:
        """`calls` holds the collector's builtins and the clocks that they keep."""
        self._builtins, clocks = calls
        self.stack, self._tasks, self._thread = stack, stack.tasks, get_ident()
        # One pair serves for the whole run.
        self._wait, self._step = (
            Batch(domain, f"{phase}_{name}", phase=phase, wants_ops=False, clocks=clocks)
            for domain, name in ((WAIT_DOMAIN, "data_wait"), (STEP_DOMAIN, "step"))
        )
        self._inputs, self._allowed = inputs, allowed
        self._calls = self._begun = self._ended = self._time_ns = self._slow_steps = 0
        self._phase, self._left = phase, allowed.steps

    def stop(self) -> None:
        """The step or wait that is open goes on as a usual one."""
        phase, self._phase, self._left = self._phase, None, 0
        self.is_under_way = self.is_in_model = False
        if phase is not None and self._begun:
            self._session.count_light_steps(phase, self._begun, self._ended, self._time_ns, self._slow_steps)

    def begin_wait(self, phase: str) -> Batch | None:
        if not (self._left and phase == self._phase and get_ident() == self._thread) or self.is_under_way:
            return self._session.begin_wait(phase)
        wait = self._wait
        try:
            self._tasks += (wait,)
            wait.stack, self.is_under_way = self.stack, True
            self._builtins.begin_wait()
        except Exception as error:
            self._session.guard.fail(error)
        return wait

    def begin_step(self, phase: str, wait: Batch | None = None, batch: object = None) -> Batch | None:
        is_next = (
            not self.is_under_way
            if wait is None
            else self._left and self._tasks[-1:] == [self._wait] == [wait]
        )
        if not (is_next and self._left and phase == self._phase and get_ident() == self._thread):
            return self._session.begin_step(phase, wait, batch)
        step, inputs = self._step, self._inputs
        try:
            line = inputs.lines.get(None if batch is None else inputs.key_of(batch)) if inputs else NO_LINE
            if wait is not None:
                del self._tasks[-1]
                wait.stack = None
            self._tasks += (step,)
            step.stack, step.opener, self.is_under_way = self.stack, wait, True
            self.wants_arguments = line == BY_ARGUMENTS
            self._begun += 1
            self._builtins.begin_step(NO_LINE if line is None else line)
            if line is None and inputs:
                self.stop()
                inputs.met_new(step, batch)
        except Exception as error:
            self._session.guard.fail(error)
        return step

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
        if step is self._step and self._inputs:
            self.wants_arguments = False
            line = self._inputs.lines.get((None, self._arguments, self._calls))
            self._inputs.unsettle() if line is None else self._builtins.note_inputs(line)
            self._calls = 0

    def end(self, task: Task | None) -> None:
        if not (
            self._left and task is self._step and self._tasks[-1:] == [task] and get_ident() == self._thread
        ):
            return self._session.end(task)
        try:
            if self.wants_arguments:
                self.note_arguments(self._step)
            del self._tasks[-1]
            self._step.stack, self.is_under_way = None, False
            time_ns, allowed = self._builtins.end_step(), self._allowed
            self._ended += 1
            self._time_ns += time_ns
            self._slow_steps = self._slow_steps + 1 if time_ns > allowed.slow_ns else 0
            is_over = self._time_ns > allowed.time_ns or self._slow_steps >= allowed.slow_steps
            self._left = 0 if is_over else self._left - 1
        except Exception as error:
            self._session.guard.fail(error)
