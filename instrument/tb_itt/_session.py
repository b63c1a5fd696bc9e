"""The state of the open profile. Loops, scopes and framework callbacks open and end their tasks here."""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tb_itt._backend import Backend, Options, Usage
from tb_itt._patches import Patches
from tb_itt._python_threads import follow_threads
from tb_itt._schedule import Schedule
from tb_itt._shapes.inputs import with_inputs
from tb_itt._tasks import EPOCH_DOMAIN, STEP_DOMAIN, WAIT_DOMAIN, Batch, Stack, Task, ThreadStacks
from tb_itt._torch_compile import Compilations
from tb_itt._torch_modules import ModuleTasks
from tb_itt._workers import invite_spawned_processes, name_loader_work

# A process has one collector, so it has at most one open session.
current: "Session | None" = None


class Session:
    """Tasks may be ended in any order, twice, from any thread, and after the session has closed."""

    def __init__(self, run: Path, options: Options, backend: Backend, *, is_worker: bool = False) -> None:
        global current
        self.run = run
        self.options = options
        self.backend = backend
        self.patches = Patches()  # Undone as it closes.
        self.modules: ModuleTasks | None = None  # Once torch has been imported.
        self.is_open = True
        self.is_worker = is_worker
        self.steps = 0
        self.on_closing: list[Callable[[], None]] = []
        self._schedule = Schedule(options.every, options.max_bytes)
        self._threads = ThreadStacks()
        self._models: list[Any] = []
        self._compilations = Compilations(self)
        self._usage = Usage()
        self._home = self._stack()
        self._home.follows = is_worker
        current = self
        self.patches.when_imported("torch", self._meet_torch)
        self._apply_detail(self._home)
        follow_threads(self, self.patches)
        invite_spawned_processes(self, self.patches)

    def _meet_torch(self) -> None:
        self.modules = ModuleTasks(self.backend.module_calls(), self.patches)
        self.modules.listeners.append(self)
        self.patches.when_imported("torch._dynamo", self._compilations.listen)
        self.patches.on_undo(self._compilations.close)
        if self.is_worker:
            name_loader_work(self, self.patches)
        stack = self._stack()
        stack.detail_is_off = False
        self._apply_detail(stack)

    def watch(self, model: Any) -> None:
        if self.modules is not None:
            self._models.append(model)
            self.modules.watch(model)

    def adopt_thread(self, with_ops: bool) -> bool:
        """For a thread that has just started. Tells whether its ops, if any, will be recorded."""
        self.backend.note_python_thread(threading.current_thread())
        if not with_ops:
            return True
        stack = self._stack()
        stack.follows = self.backend.adopt_thread()
        self._apply_detail(stack)
        return stack.follows

    def model_called(self, module: Any, inputs: object) -> None:
        stack = self._threads.stack
        step = stack and not stack.detail_is_off and stack.innermost_batch()
        if step:
            step.inputs = with_inputs(step.inputs, inputs)

    def model_returned(self, module: Any) -> None:
        pass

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
            for model in self._models if self.modules else ():
                self.modules.watch(model)  # type: ignore[union-attr]
        return self.begin(Task(EPOCH_DOMAIN, f"epoch_{number}"))

    def begin_wait(self, phase: str) -> Batch:
        """Follow it with `begin_step(phase, wait)` if a batch arrives, and with `end` if none does."""
        wait = self._plan(WAIT_DOMAIN, f"{phase}_data_wait", phase)
        self.begin(wait)
        return wait

    def begin_step(self, phase: str, wait: Batch | None = None, batch: object = None) -> Batch:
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
                clocks=wait.clocks,
            )
            self._end_inner_batches(wait)
            self._remove(wait)
        else:
            step = self._plan(STEP_DOMAIN, name, phase)
        if self.is_open:
            self._schedule.start_step(phase, step.wants_ops)
            step.inputs = with_inputs(None, batch) if step.has_ops else None
            self.begin(step)
            self.backend.step_began(step)
        return step

    def change_phase(self, step: Batch, phase: str) -> None:
        self._schedule.move_step(step.phase, phase)
        step.phase = phase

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
                self._finish_step(task, stack)
            else:
                self._remove(task)
            self._apply_detail(stack)
        else:
            self._remove(task)

    def close(self, keep: bool = True) -> None:
        global current
        if not self.is_open:
            return
        for action in () if self.is_worker else self.on_closing:
            action()
        stack = self._stack()
        for task in stack.tasks[::-1]:
            if isinstance(task, Batch) or task.domain == EPOCH_DOMAIN:
                self.end(task)
        while stack.tasks:
            task = stack.tasks.pop()
            task.stack = None
            self.backend.leave_unfinished(task)
        if keep and not self.steps and self.options.every > 1 and not self.is_worker:
            self.backend.notice(
                "no-steps",
                f"No ops were recorded: every={self.options.every} picks steps, and the program marked none. "
                "Use `prof.steps` or `prof.step`, or every=1.",
            )
        self.is_open = False
        current = None
        self._models.clear()
        self.patches.undo()
        self.backend.close(keep)

    def after_fork(self) -> None:
        """The tasks that were open are the parent's to end."""
        was_worker, self.is_worker = self.is_worker, True
        for task in self._threads.stack.tasks if self._threads.stack else ():
            task.stack = None
        self._home = self._threads.stack = Stack(follows=True)
        self.backend.after_fork()
        if self.modules is not None and not was_worker:
            name_loader_work(self, self.patches)
        self._apply_detail(self._home)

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
        self._compilations.listen()
        batch.clocks = self.backend.read_clocks()
        return batch

    def _finish_step(self, step: Batch, stack: Stack) -> None:
        usage = self._usage = self.backend.usage()
        step.has_ops = step.has_ops and usage.gaps == step.gaps
        outer = next(
            (task for task in reversed(stack.tasks) if isinstance(task, Batch) and task is not step), None
        )
        self.backend.step_ending(step, outer)
        self._remove(step)
        self.backend.step_ended()
        if self.backend.is_fallback:  # It writes a step only now.
            usage = self._usage = self.backend.usage()
        self._schedule.end_step(step.phase, step.wants_ops, usage.written_bytes - step.written_bytes)
        self.steps += 1
        if self.steps == 1:
            self.backend.note_setup()
            self._tell_of_devices()
        if self._schedule.thinned:
            self.backend.notice(
                "thinned",
                f"To stay within max_bytes={self.options.max_bytes:,}, ops were recorded on fewer steps as "
                "the capture filled. Raise it, or raise `every`, for an even spread.",
            )

    def _tell_of_devices(self) -> None:
        torch = sys.modules.get("torch")
        devices = {parameter.device.type for model in self._models for parameter in model.parameters()}
        devices |= {
            name for name in ("cuda", "xpu") if hasattr(torch, name) and getattr(torch, name).is_initialized()
        }
        if others := sorted(devices - {"cpu"}):
            self.backend.notice(
                "host-side-times",
                f"The model runs on {' and '.join(others)}, and all times are host-side: an op's time is that of "
                "launching its work, and waiting for the device falls on whichever op needs a result.",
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
        batch = stack.innermost_batch()
        wanted = batch.wants_ops if batch else stack is self._home and self._schedule.between_steps
        self._set_detail(stack, wanted and self.is_open)

    def _set_detail(self, stack: Stack, on: bool) -> bool:
        if stack.detail_is_off and not on:
            return False
        stack.detail_is_off = not on
        if self.modules is not None:
            self.modules.thread.has_detail = on or stack.follows
        # A worker always emits, and the collector keeps what the parent's schedule asks for.
        return self.backend.set_detail(on or self.is_worker)


def _after_fork_in_child() -> None:
    if current is not None:
        current.after_fork()


@atexit.register
def _close_at_exit() -> None:
    if current is not None:
        current.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
