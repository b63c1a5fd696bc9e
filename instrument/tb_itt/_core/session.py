"""The state of the open profile. Loops, scopes and framework callbacks open and end their tasks here."""

import atexit
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tb_itt._backends.backend import Backend, TaskWriter, Usage
from tb_itt._backends.tasks import EPOCH_DOMAIN, STEP_DOMAIN, WAIT_DOMAIN, Batch, Stack, Task
from tb_itt._capture.options import Options
from tb_itt._core.light_steps import KnownInputs, LightSteps
from tb_itt._core.schedule import Schedule
from tb_itt._guard import Guard, guarded

# A process has one collector, so it has at most one open session.
current: "Session | None" = None
on_open: list[Callable[["Session"], object]] = []  # For what outlasts a session.

# Listeners learn the most from the first steps.
_LIGHT_FROM_STEP = 32


class OpSource:
    """Where a thread's ops come from. As it stands, from a library that emits them unasked, as oneDNN does."""

    thread_remedy = "Put their work in `prof.step` to record its ops."
    interruptions = 0  # Grows whenever ops that were asked for are lost.

    def switch(self, on: bool) -> bool | None:
        """Tells whether this thread's ops are being recorded now."""
        return on

    def is_running(self) -> bool:
        """Whether a profiler of ours is on in this thread."""
        return False

    def follow(self) -> bool | None:
        """From now on this thread's ops are recorded whenever a step's are. Tells whether that can be done."""
        return True


@dataclass
class Listeners:
    """What the other parts want to hear of. Each guards its own. None hears of a light step."""

    epoch_beginning: list[Callable[[], object]] = field(default_factory=list)
    batch_beginning: list[Callable[[], object]] = field(default_factory=list)  # A wait or a step.
    step_began: list[Callable[[Batch, object], object]] = field(default_factory=list)  # With its batch.
    step_ending: list[Callable[[Batch], object]] = field(default_factory=list)
    step_ended: list[Callable[[], object]] = field(default_factory=list)
    step_taken_back: list[Callable[[Batch], object]] = field(default_factory=list)  # After it had ended.
    forked: list[Callable[[], object]] = field(default_factory=list)
    closing: list[Callable[[], object]] = field(default_factory=list)


class ThreadState(threading.local):
    stack: Stack | None = None
    has_detail = False
    is_in_model = False
    module_handle: Any = None  # Of the innermost module's task.
    # Takes what goes into and comes out of each module, in a step that is to get a signature. It guards itself.
    note_shapes: Callable[[object], None] | None = None
    # Takes each module that is called, in a step whose settings are looked at. It guards itself.
    note_module: Callable[[Any], object] | None = None


class Session:
    """Tasks may be ended in any order, twice, from any thread, and after the session has closed.

    Once it has, the methods that would give a task give None.
    """

    def __init__(self, run: Path, options: Options, backend: Backend, *, is_worker: bool = False) -> None:
        self.run, self.options, self.backend = run, options, backend
        self.guard = Guard("steps", backend.notice)
        self.writer: TaskWriter = backend
        self.ops = OpSource()
        self.listeners = Listeners()
        self.thread = ThreadState()
        self.is_worker = is_worker
        self.steps = 0  # Light ones are added when their run stops.
        self.light = LightSteps(self)
        self.allows_light_steps = options.every != 1 and not is_worker
        # Gives what is known of a phase's inputs, if that is enough for light steps. None if no one notes inputs.
        self.known_inputs: Callable[[str], KnownInputs | None] | None = None
        self._schedule = Schedule(options.every, options.max_bytes)
        self._usage = Usage()
        self._detail_threads: set[int] = set()
        self._switching = threading.RLock()
        self._keeps_capture = True
        self._home, self.home_thread = Stack(), threading.get_ident()

    @guarded
    def open(self) -> None:
        global current
        self.guard.on_stop(self._close_backend)
        self.guard.on_stop(self.light.stop)
        self._home = self._stack()
        self._home.follows = self.is_worker
        current = self
        self._apply_detail(self._home)
        for listener in on_open:
            listener(self)

    @property
    def is_open(self) -> bool:
        return self.guard.is_on

    def guard_for(self, part: str) -> Guard:
        """It stops with the session."""
        guard = Guard(part, self.backend.notice)
        self.guard.on_stop(guard.stop) if self.is_open else guard.stop()
        return guard

    @guarded
    def take_ops_from(self, ops: OpSource) -> None:
        self.light.stop()
        self.ops, stack = ops, self._stack()
        stack.detail_is_off = False
        self._apply_detail(stack)

    @guarded
    def adopt_thread(self, with_ops: bool) -> bool:
        """For a thread that has just started. Tells whether its ops, if any, will be recorded."""
        self.backend.note_python_thread(threading.current_thread())
        if not with_ops:
            return True
        stack = self._stack()
        stack.follows = bool(self.ops.follow())
        self._apply_detail(stack)
        return stack.follows

    @guarded
    def begin(self, task: Task) -> Task:
        return self._add(task)

    @guarded
    def end_innermost(self, opener: object) -> None:
        for task in reversed(self._stack().tasks):
            if task.opener is opener:
                return self._remove(task)

    @guarded
    def begin_epoch(self, number: int, epochs_after: int | None = None) -> Task:
        """Ends the epoch before it. Knowing how many follow helps to spread op detail over them."""
        self.light.stop()
        for task in self._stack().tasks[::-1]:
            if task.domain == EPOCH_DOMAIN:
                self.end(task)
        self._schedule.start_epoch(epochs_after)
        if self._schedule.pacing.has_skipped_an_epoch:
            self.backend.notice(
                "epochs-without-ops",
                'Some epochs have no step with ops, since they are too short for every="auto" to afford one in each. '
                "Give `every` a number to choose the steps yourself.",
                "info",
            )
        for listener in self.listeners.epoch_beginning:
            listener()
        return self._add(Task(EPOCH_DOMAIN, f"epoch_{number}"))

    @guarded
    def begin_wait(self, phase: str) -> Batch:
        """Follow it with `begin_step(phase, wait)` if a batch arrives, and with `end` if none does."""
        wait = self._plan(WAIT_DOMAIN, f"{phase}_data_wait", phase)
        self._add(wait)
        return wait

    @guarded
    def begin_step(self, phase: str, wait: Batch | None = None, batch: object = None) -> Batch:
        name = f"{phase}_step"
        self.light.stop()
        if wait is not None and wait.stack is self._stack():
            for beginning in self.listeners.batch_beginning:
                beginning()
            # The wait's ops are the step's, so detail stays as it is.
            step = replace(wait, domain=STEP_DOMAIN, name=name, opener=wait, stack=None, phase=phase)
            self._end_inner_batches(wait)
            self._remove(wait)
        else:
            step = self._plan(STEP_DOMAIN, name, phase)
        self._schedule.start_step(phase, step.was_due, step.wants_ops)
        self._add(step)
        for listener in self.listeners.step_began:
            listener(step, batch)
        return step

    @guarded
    def change_phase(self, step: Batch, phase: str) -> None:
        """For the innermost step, whose phase was a guess."""
        self.light.stop()
        self.writer.in_turn(
            self.backend.relabel_step, Task(STEP_DOMAIN, f"{phase}_step"), f"{phase}_data_wait"
        )
        self._schedule.move_step(step.phase, phase)
        step.phase = phase

    @guarded
    def disown_step(self, step: Batch, scope: Task) -> None:
        """For the innermost step, which has turned out to be none. It stays as that scope."""
        self.light.stop()
        self.writer.in_turn(self.backend.relabel_step, scope, "data_wait")
        step.is_step = False

    @guarded
    def end(self, task: Task | None) -> None:
        """An epoch or a step takes the steps inside it along. Scopes inside it go on."""
        if is_around_steps := task is not None and (isinstance(task, Batch) or task.domain == EPOCH_DOMAIN):
            self.light.stop()
        if task is None or (stack := task.stack) is None:
            return
        if stack is not self.thread.stack:
            stack.ended_elsewhere.append(task)
        elif is_around_steps:
            self._end_inner_batches(task)
            if isinstance(task, Batch) and task.domain == STEP_DOMAIN:
                self._finish_step(task, stack)
                self._apply_detail(stack)
                self._pace(task, stack)
            else:
                self._remove(task)
                self._apply_detail(stack)
        else:
            self._remove(task)

    def count_light_steps(self, phase: str, begun: int, ended: int, time_ns: int, slow_steps: int) -> None:
        self.steps += ended
        self._schedule.count_steps(phase, begun)
        if ended:
            self._schedule.pacing.took_plain(phase, ended, time_ns, slow_steps)

    def close(self, keep: bool = True) -> None:
        try:
            self._end_everything(keep)
        finally:
            self.guard.stop()

    @guarded
    def _end_everything(self, keep: bool) -> None:
        self._keeps_capture, self.allows_light_steps = keep, False
        self.light.stop()
        for listener in () if self.is_worker else self.listeners.closing:
            listener()
        stack = self._stack()
        for task in stack.tasks[::-1]:
            if isinstance(task, Batch) or task.domain == EPOCH_DOMAIN:
                self.end(task)
        while stack.tasks:
            task = stack.tasks.pop()
            task.stack = None
            self.backend.leave_unfinished(task)
        if keep and not self.steps and self.options.every != 1 and not self.is_worker:
            self.backend.notice(
                "no-steps",
                f"No ops were recorded: every={self.options.every!r} picks steps, and the program marked none. "
                "Use `prof.steps` or `prof.step`, or every=1.",
            )

    def _close_backend(self) -> None:
        global current
        current = None
        self.backend.close(self._keeps_capture)

    @guarded
    def after_fork(self) -> None:
        """The tasks that were open are the parent's to end."""
        self.is_worker = True
        self.allows_light_steps = self.light.wants_arguments = False
        self.light.stop()
        # Another thread may have held the lock, and is gone.
        self._switching = threading.RLock()
        self.backend.after_fork()
        for task in self.thread.stack.tasks if self.thread.stack else ():
            task.stack = None
        self._home = self.thread.stack = Stack(follows=True)
        self.home_thread = threading.get_ident()
        for listener in self.listeners.forked:
            listener()
        self._apply_detail(self._home)

    def _stack(self) -> Stack:
        stack = self.thread.stack
        if stack is None:
            stack = self.thread.stack = Stack()
            if threading.current_thread() is not threading.main_thread():
                self.backend.name_thread(threading.current_thread().name)
        while stack.ended_elsewhere:
            self.end(stack.ended_elsewhere.pop(0))
        return stack

    def _plan(self, domain: str, name: str, phase: str) -> Batch:
        """Switches detail before the task begins, so that the switch is not timed as part of it."""
        batch, stack = Batch(domain, name, phase=phase, wants_ops=False), self._stack()
        batch.start_ns = time.monotonic_ns()
        self.allows_light_steps &= stack is self._home
        self.light.stop()
        for task in stack.tasks[::-1]:
            # The loop of this step was left early, and something still holds its iterator.
            if isinstance(task, Batch) and task.phase == phase and task.opener is not None:
                self.end(task)
        self.light.stop()  # Ending that step may have prepared a run.
        for listener in self.listeners.batch_beginning:
            listener()
        batch.was_due = self._schedule.is_due(phase)
        if batch.was_due:
            self._usage = self.backend.usage()
            batch.wants_ops = self._schedule.wants_ops(phase, self._usage.disk_bytes)
        batch.has_ops = self._set_detail(stack, batch.wants_ops)
        batch.gaps, batch.written_bytes = self._usage.gaps + self.ops.interruptions, self._usage.written_bytes
        batch.clocks = self.backend.read_clocks()
        return batch

    def _finish_step(self, step: Batch, stack: Stack) -> None:
        outer = next(
            (task for task in reversed(stack.tasks) if isinstance(task, Batch) and task is not step), None
        )
        self.backend.stop_clocks(step, outer)
        if self.light.wants_arguments:
            self.light.note_arguments(step)
        self.writer.in_turn(self._account_for, step)
        for listener in self.listeners.step_ending:
            listener(step)
        self._remove(step)
        self.steps += 1
        for ended in self.listeners.step_ended:
            ended()
        if self.steps == 1:
            self.backend.note_setup()
        if self._schedule.thinned:
            self.backend.notice(
                "thinned",
                f"To stay within max_bytes={self.options.max_bytes:,}, ops were recorded on fewer steps as "
                "the capture filled. Raise it, or raise `every`, for an even spread.",
            )

    def _pace(self, step: Batch, stack: Stack) -> None:
        """Once a step has ended. After a plain one, the next few may be light."""
        if not (step.is_step and step.start_ns) or self.options.every == 1:
            return
        time_ns = time.monotonic_ns() - step.start_ns
        self._schedule.pacing.took(step.phase, time_ns, step.wants_ops)
        if not self.allows_light_steps or self.steps < _LIGHT_FROM_STEP or step.wants_ops:
            return
        inputs = self.known_inputs and self.known_inputs(step.phase)
        if (self.known_inputs and not inputs) or stack.innermost_batch() or self.ops.is_running():
            return
        allowed = self._schedule.light_steps(step.phase, time_ns)
        if allowed and (calls := self.backend.prepare_light_steps(step.phase)):
            self.light.prepare(step.phase, stack, allowed, calls, inputs)

    def _account_for(self, step: Batch) -> None:
        """Once its ops have been written."""
        usage = self._usage = self.backend.usage()
        step.has_ops = step.has_ops and usage.gaps + self.ops.interruptions == step.gaps
        self.backend.keep_clocks(step)
        if step.start_ns:
            self._schedule.end_step(step.phase, step.wants_ops, usage.written_bytes - step.written_bytes)

    def _end_inner_batches(self, task: Task) -> None:
        tasks = task.stack.tasks if task.stack else [task]
        if tasks[-1] is not task:
            for inner in tasks[: tasks.index(task) : -1]:
                if isinstance(inner, Batch):
                    self.end(inner)

    def _add(self, task: Task) -> Task:
        stack = self._stack()
        stack.tasks.append(task)
        task.stack = stack
        self.writer.begin(task)
        return task

    def _remove(self, task: Task) -> None:
        if task.stack is None:
            return
        tasks, task.stack = task.stack.tasks, None
        place = len(tasks) - 1
        while tasks[place] is not task:
            place -= 1
        del tasks[place]
        self.writer.end(task, tasks[place:])

    def _apply_detail(self, stack: Stack) -> None:
        batch = stack.innermost_batch()
        self._set_detail(
            stack, batch.wants_ops if batch else stack is self._home and self._schedule.between_steps
        )

    def _set_detail(self, stack: Stack, on: bool) -> bool:
        if (stack.detail_is_off and not on) or not self.is_open:
            return False
        stack.detail_is_off = not on
        self.thread.has_detail = on or stack.follows
        with self._switching:
            (self._detail_threads.add if on else self._detail_threads.discard)(threading.get_ident())
            self.backend.share_detail(bool(self._detail_threads))
        # A worker always emits, and the collector keeps what the parent's schedule asks for.
        return bool(self.ops.switch(on or self.is_worker))


def _after_fork_in_child() -> None:
    if current is not None:
        current.after_fork()


@atexit.register
def _close_at_exit() -> None:
    if current is not None:
        current.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
