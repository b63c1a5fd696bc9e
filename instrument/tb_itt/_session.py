"""The state of the open profile. Loops, scopes and framework callbacks open and end their tasks here."""

import atexit
import os
import threading
from pathlib import Path
from typing import Any, Protocol

from tb_itt._backend import Backend, Options, Usage
from tb_itt._schedule import Schedule
from tb_itt._tasks import EPOCH_DOMAIN, STEP_DOMAIN, WAIT_DOMAIN, Batch, Stack, Task, ThreadStacks

# A process has one collector, so it has at most one open session.
current: "Session | None" = None


class StepObserver(Protocol):
    """Called on the step's thread and inside its task, where `Backend.reading` reaches the step."""

    def step_began(self, step: Batch) -> None: ...

    def step_ending(self, step: Batch) -> None: ...


class Session:
    """Tasks may be ended in any order, twice, from any thread, and after the session has closed."""

    def __init__(self, run: Path, options: Options, backend: Backend) -> None:
        global current
        self.run = run
        self.options = options
        self.backend = backend
        self.observers: list[StepObserver] = []
        self.is_open = True
        self.is_worker = False
        self._schedule = Schedule(options.every, options.max_bytes)
        self._threads = ThreadStacks()
        self._models: list[Any] = []
        self._steps = 0
        self._usage = Usage()
        self._home = self._stack()
        self._apply_detail(self._home)
        current = self

    def watch(self, model: Any) -> None:
        self._models.append(model)
        self.backend.watch(model)
        self._apply_detail(self._stack())

    def begin(self, task: Task) -> Task:
        if self.is_open:
            task.stack = self._stack()
            task.stack.tasks.append(task)
            self.backend.begin(task)
        return task

    def innermost(self, opener: object) -> Task | None:
        for task in reversed(self._stack().tasks):
            if task.opener is opener:
                return task
        return None

    def begin_epoch(self, number: int, epochs_after: int | None = None) -> Task:
        """Ends the epoch before it. Knowing how many follow helps to spread op detail over them."""
        if self.is_open:
            for task in self._stack().tasks[::-1]:
                if task.domain == EPOCH_DOMAIN:
                    self.end(task)
            self._schedule.start_epoch(epochs_after)
            for model in self._models:
                self.backend.watch(model)
        return self.begin(Task(EPOCH_DOMAIN, f"epoch_{number}"))

    def begin_wait(self, phase: str) -> Batch:
        """Follow it with `begin_step(phase, wait)` if a batch arrives, and with `end` if none does."""
        wait = self._plan(WAIT_DOMAIN, f"{phase}_data_wait", phase)
        self.begin(wait)
        return wait

    def begin_step(self, phase: str, wait: Batch | None = None) -> Batch:
        name = f"{phase}_step"
        if wait is not None and wait.stack is self._stack():
            # The wait's ops are the step's, so detail stays as it is.
            step = Batch(
                STEP_DOMAIN,
                name,
                opener=wait,
                phase=phase,
                wants_ops=wait.wants_ops,
                has_ops=wait.has_ops,
                gaps=wait.gaps,
                written_bytes=wait.written_bytes,
            )
            self._end_inner_batches(wait)
            self._remove(wait)
        else:
            step = self._plan(STEP_DOMAIN, name, phase)
        if self.is_open:
            self._schedule.start_step(phase, step.wants_ops)
            self.begin(step)
            for observer in self.observers:
                observer.step_began(step)
        return step

    def end(self, task: Task) -> None:
        """An epoch or a step takes the steps inside it along. Scopes inside it go on."""
        stack = task.stack
        if stack is None:
            return
        if stack is not self._threads.stack:
            stack.ended_elsewhere.append(task)
        elif isinstance(task, Batch) or task.domain == EPOCH_DOMAIN:
            self._end_inner_batches(task)
            if isinstance(task, Batch) and task.domain == STEP_DOMAIN and self.is_open:
                self._finish_step(task)
            self._remove(task)
            self._apply_detail(stack)
        else:
            self._remove(task)

    def close(self) -> None:
        global current
        if not self.is_open:
            return
        stack = self._stack()
        for task in stack.tasks[::-1]:
            if isinstance(task, Batch) or task.domain == EPOCH_DOMAIN:
                self.end(task)
        while stack.tasks:
            task = stack.tasks.pop()
            task.stack = None
            self.backend.leave_unfinished(task)
        if not self._steps and self.options.every > 1 and not self.is_worker:
            self.backend.notice(
                "no-steps",
                f"No ops were recorded: every={self.options.every} picks steps, and the program marked none. "
                "Use `prof.steps` or `prof.step`, or every=1.",
            )
        self.is_open = False
        current = None
        self._models.clear()
        self.backend.close()

    def after_fork(self) -> None:
        """The tasks that were open are the parent's to end."""
        self.is_worker = True
        self.observers.clear()
        for task in self._threads.stack.tasks if self._threads.stack else ():
            task.stack = None
        self._home = self._threads.stack = Stack()
        self.backend.after_fork()

    def _stack(self) -> Stack:
        stack = self._threads.stack
        if stack is None:
            stack = self._threads.stack = Stack()
            if threading.current_thread() is not threading.main_thread():
                self.backend.name_thread(threading.current_thread().name)
        while stack.ended_elsewhere:
            self.end(stack.ended_elsewhere.pop(0))
        return stack

    def _plan(self, domain: str, name: str, phase: str) -> Batch:
        """Switches detail before the task begins, so that the switch is not timed as part of it."""
        batch = Batch(domain, name, phase=phase, wants_ops=False)
        if not self.is_open:
            return batch
        stack = self._stack()
        for task in stack.tasks[::-1]:
            # The loop of this step was left early, and something still holds its iterator.
            if isinstance(task, Batch) and task.phase == phase and task.opener is not None:
                self.end(task)
        if self._schedule.is_due(phase):
            self._usage = self.backend.usage()
            batch.wants_ops = self._schedule.wants_ops(phase, self._usage.disk_bytes)
        batch.gaps, batch.written_bytes = self._usage.gaps, self._usage.written_bytes
        batch.has_ops = self._set_detail(stack, batch.wants_ops)
        return batch

    def _finish_step(self, step: Batch) -> None:
        usage = self._usage = self.backend.usage()
        step.has_ops = step.has_ops and usage.gaps == step.gaps
        for observer in reversed(self.observers):
            observer.step_ending(step)
        self.backend.reading("has_ops", step.has_ops)
        self._schedule.end_step(step.phase, step.wants_ops, usage.written_bytes - step.written_bytes)
        self._steps += 1
        if self._steps == 1:
            self.backend.note_setup()
        if self._schedule.thinned:
            self.backend.notice(
                "thinned",
                f"To stay within max_bytes={self.options.max_bytes:,}, ops were recorded on fewer steps as "
                "the capture filled. Raise it, or raise `every`, for an even spread.",
                "info",
            )

    def _end_inner_batches(self, task: Task) -> None:
        tasks = task.stack.tasks if task.stack else [task]
        if tasks[-1] is not task:
            for inner in tasks[: tasks.index(task) : -1]:
                if isinstance(inner, Batch):
                    self.end(inner)

    def _remove(self, task: Task) -> None:
        if task.stack is None:
            return
        tasks, task.stack = task.stack.tasks, None
        place = len(tasks) - 1
        while tasks[place] is not task:
            place -= 1
        del tasks[place]
        self.backend.end(task, tasks[place:])

    def _apply_detail(self, stack: Stack) -> None:
        wanted = stack is self._home and self._schedule.between_steps
        for task in reversed(stack.tasks):
            if isinstance(task, Batch):
                wanted = task.wants_ops
                break
        self._set_detail(stack, wanted and self.is_open)

    def _set_detail(self, stack: Stack, on: bool) -> bool:
        if stack.detail_is_off and not on:
            return False
        stack.detail_is_off = not on
        return self.backend.set_detail(on)


def _after_fork_in_child() -> None:
    if current is not None:
        current.after_fork()


@atexit.register
def _close_at_exit() -> None:
    if current is not None:
        current.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
