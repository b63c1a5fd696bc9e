"""`tb-itt run --steps N`, inside each process.

A step may end in a finalizer, which drops exceptions. So the end of the last step is only noted, and the program
stops where it asks for the next one. If it asks for none, its main thread is interrupted.
"""

import os
import re
import sys
import time
from collections import Counter
from pathlib import Path

from tb_itt._backends.tasks import EPOCH_DOMAIN, Batch
from tb_itt._capture.roll import Roll, State
from tb_itt._core import session as sessions
from tb_itt._core.session import Session
from tb_itt._launch.ending import Ending

_TRAIN = "train"
_EVALUATION = re.compile(r"val|test|eval|predict|infer|sanity|dev$", re.IGNORECASE)
# For a server to send its last answer, and for steps on other threads to end.
_GRACE_S = 2.0
_SIGN_EVERY_S = 0.5

active: "StepLimit | None" = None


class StepLimit:
    def __init__(self, steps: int, roll: str, launcher: int) -> None:
        self._limit, self.roll, self._launcher = steps, Roll(Path(roll)), launcher
        self._ending = Ending(self._wait_for_the_others)
        self.has_optimizer = False
        self._start_afresh()
        sessions.on_open.append(self._follow)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self.counts: Counter[str] = Counter()
        self._open_steps: set[Batch] = set()
        self._signed = 0.0
        self._reached: float | None = None
        self._has_stopped_a_thread = False
        self._ending.forget()

    def before_opening(self) -> None:
        """A capture that opened now would stay empty."""
        if self._reached is not None:
            self._ending.stop_here()

    def _follow(self, session: Session) -> None:
        if session.is_worker:
            return
        session.allows_light_steps = False
        guard, listeners = session.guard_for("the limit on steps"), session.listeners
        listeners.epoch_beginning.append(lambda: guard.call(self._work_beginning, session))
        listeners.batch_beginning.append(lambda: guard.call(self._work_beginning, session))
        listeners.step_began.append(lambda step, batch: guard.call(self._step_began, session, step))
        listeners.step_ending.append(lambda step: guard.call(self._step_ending, step))
        listeners.step_taken_back.append(lambda step: self.counts.subtract([step.phase]))
        self.roll.sign(State.LISTENING)

    def _work_beginning(self, session: Session) -> None:
        # Closing the session may replay the request that was stopped.
        if self._reached is None or self._ending.is_failing() or self._ending.is_tidying_up():
            return
        stack = session.thread.stack
        tasks = stack.tasks[::-1] if stack else []
        # Only this thread can end them, and nothing in the program will if they were inferred.
        for task in tasks:
            if isinstance(task, Batch) or task.domain == EPOCH_DOMAIN:
                session.end(task)
        self._has_stopped_a_thread = True
        self._ending.stop_here()

    def _step_began(self, session: Session, step: Batch) -> None:
        if session.is_worker:
            return
        self._open_steps.add(step)
        self._ending.usual_error = sys.exc_info()[1]
        if (now := time.monotonic()) > self._signed + _SIGN_EVERY_S:
            self._signed = now
            self.roll.sign(State.STEPPING)

    def _step_ending(self, step: Batch) -> None:
        if step not in self._open_steps:
            return
        self._open_steps.remove(step)
        if self._reached is not None or not step.is_step or self._ending.is_failing():
            return
        self.counts[step.phase] += 1
        if self.counts[step.phase] >= self._limit and self._is_main_work(step.phase):
            self._reached = time.monotonic()
            self.roll.sign(State.REACHED)
            self._ending.stop_when(self._is_overdue)

    def _is_main_work(self, phase: str) -> bool:
        """Training under any name, or whatever a program does that does not train."""
        if self.counts[_TRAIN]:
            return phase == _TRAIN
        return not (self.has_optimizer and _EVALUATION.match(phase))

    def _is_overdue(self) -> bool:
        is_idle = self._has_stopped_a_thread and not self._open_steps
        return is_idle or time.monotonic() > (self._reached or 0) + _GRACE_S

    def _wait_for_the_others(self) -> None:
        self.roll.sign(State.DONE)
        self.roll.wait_for_release(self._launcher)
