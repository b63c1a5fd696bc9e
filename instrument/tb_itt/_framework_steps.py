"""Epochs and steps as a framework's callbacks announce them."""

import os
import sys
from collections.abc import Callable
from typing import Any

from tb_itt._backends.tasks import Batch, Task
from tb_itt._core.session import Session
from tb_itt._guard import Guard, guarded
from tb_itt._profile import Profile, profile
from tb_itt._torch.loaders import watch_loaders

Logdir = str | os.PathLike[str] | None


def fellow_callbacks(callback: object) -> list[Any]:
    """A framework tells a callback nothing of the others, but their list is what calls it."""
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        is_method = frame.f_code.co_varnames[:1] == ("self",)
        others = getattr(frame.f_locals.get("self"), "callbacks", None) if is_method else None
        if isinstance(others, list) and any(other is callback for other in others):
            return others
    return []


class FrameworkSteps:
    """Every method does nothing while it is closed."""

    def __init__(self, logdir: Logdir, options: dict[str, Any]) -> None:
        profile(".", **options)  # A wrong option fails where it was written.
        self._logdir, self._options = logdir, options
        self.guard = Guard("steps")
        self._profile: Profile | None = None
        self.session: Session | None = None
        self.next_phase = "train"  # What a loader's next batch is for.
        self._epoch: Task | None = None
        self._wait: Batch | None = None
        self.step: Batch | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Frameworks copy their callbacks into other processes."""
        return FrameworkSteps, (self._logdir, self._options)

    def open(self, default_logdir: Callable[[], str | os.PathLike[str]], model: Any) -> None:
        self.close()
        self.guard = Guard("steps")
        self.guard.call(self._open, default_logdir, model)

    def _open(self, default_logdir: Callable[[], str | os.PathLike[str]], model: Any) -> None:
        logdir = default_logdir() if self._logdir is None else self._logdir
        self._profile = profile(logdir, **{"model": model, **self._options}).__enter__()
        self.session = self._profile._session
        self.guard = self.session.guard_for("steps")
        if model is not None:
            self.guard.call(watch_loaders, self.session, self.guard, self)

    def close(self) -> None:
        try:
            self.end_epoch()
        finally:
            opened, self._profile, self.session = self._profile, None, None
            self._epoch = self._wait = self.step = None
            self.guard.stop()
            if opened is not None:
                opened.__exit__()

    @guarded
    def begin_epoch(self, number: int, last: int | None) -> None:
        self.end_epoch()
        if self.session:
            self._epoch = self.session.begin_epoch(
                number, None if last is None or last < number else last - number
            )

    @guarded
    def end_epoch(self) -> None:
        self.expect("train")
        if self.session and self._epoch:
            self.session.end(self._epoch)
        self._epoch = None

    @guarded
    def expect(self, phase: str) -> None:
        self.end_step()
        if self.session and self._wait:
            self.session.end(self._wait)
        self._wait, self.next_phase = None, phase

    @guarded
    def begin_step(self, phase: str, batch: object = None) -> None:
        if phase != self.next_phase or self.step:
            self.expect(phase)
        if self.session:
            self.step, self._wait = self.session.light.begin_step(phase, self._wait, batch), None

    @guarded
    def end_step(self) -> None:
        if self.session and self.step:
            self.session.light.end(self.step)
        self.step = None

    def loader_starting(self, loader: Any) -> None:
        pass

    def batch_wanted(self, iterator: Any) -> None:
        """The wait lasts until the step begins, so it holds all the batches of a step that accumulates."""
        if self.session and not (self.step or self._wait):
            self._wait = self.session.light.begin_wait(self.next_phase)

    def batch_arrived(self, iterator: Any, batch: object) -> None:
        pass

    def loader_stopped(self) -> None:
        """A framework that reads ahead has a batch left when its loader runs out, so the wait goes on."""
