"""The boundary between the program and the recorder. Our errors stay inside it, and the program's pass through."""

import functools
import logging
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from types import FrameType
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

# Not `warnings`: under `-W error` a warning would stop the training.
log = logging.getLogger("tb_itt")

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def is_the_programs(error: BaseException) -> bool:
    """Whether it only passed through our code, as one does that a signal handler raises there."""
    if not isinstance(error, Exception):
        return True
    handlers = {getattr(signal.getsignal(number), "__code__", None) for number in signal.valid_signals()}
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(frame.f_code in handlers or _was_given(frame, outer) for outer, frame in pairwise(frames))


def _was_given(frame: FrameType, interrupted: FrameType) -> bool:
    """Finds a handler that has been replaced, or is no plain function, by the number and frame that it gets."""
    values = list(frame.f_locals.values())
    values += [item for value in values if type(value) is tuple for item in value]
    return any(value is interrupted for value in values) and any(type(value) is int for value in values)


@contextmanager
def tolerating(*kinds: type[Exception]) -> Iterator[None]:
    """`suppress` would swallow the TimeoutError of the program's alarm too, since that is an OSError."""
    try:
        yield
    except kinds as error:
        if is_the_programs(error):
            raise


def as_finalizer(action: Callable[[], object]) -> Callable[[object], None]:
    """Python drops what a weak reference's callback raises. If that is the program's, its next call raises it."""

    def finalize(reference: object) -> None:
        try:
            action()
        except BaseException as error:
            interrupted = sys._getframe().f_back
            if interrupted is None or sys.getprofile() is not None:
                raise
            sys.setprofile(functools.partial(_raise_later, error, interrupted, interrupted.f_lasti))

    return finalize


def _raise_later(error: BaseException, interrupted: FrameType, instruction: int, *event: object) -> None:
    """Other finalizers of the same instruction would drop it too. Python removes a profile function that raises."""
    if interrupted.f_lasti != instruction:
        raise error


def _log_only(code: str, text: str) -> None:
    log.warning("tb-itt: %s", text)


class Guard:
    """Stands around one part of the recorder. An error switches that part off, and undoes what it had set up."""

    def __init__(self, part: str, tell: Callable[[str, str], None] = _log_only) -> None:
        """`part` completes "tb-itt stopped recording ...". `tell` takes a notice's code and text."""
        self.is_on = True
        self._part, self._tell = part, tell
        self._undoing: list[Callable[[], object]] = []

    def call(
        self, function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result | None:
        """None if the part is off."""
        if self.is_on:
            try:
                return function(*args, **kwargs)
            except Exception as error:
                self.fail(error)
        return None

    def fail(self, error: Exception) -> None:
        if is_the_programs(error):
            raise error
        try:
            self._report(error)
        finally:
            self.stop()

    def on_stop(self, action: Callable[[], object]) -> None:
        """The last one comes first. One that is interrupted is called again."""
        self._undoing.append(action)

    def stop(self) -> None:
        self.is_on = False
        while self._undoing:
            action = self._undoing.pop()
            try:
                action()
            except BaseException as error:
                # Whatever it was, none of torch's profilers may be left running.
                try:
                    with tolerating(Exception):
                        action()
                finally:
                    self.stop()
                if is_the_programs(error):
                    raise
                self._report(error)

    def _report(self, error: BaseException) -> None:
        with tolerating(Exception):
            *_, (frame, line) = traceback.walk_tb(error.__traceback__)
            cause = f"{type(error).__name__}: {error}"[:300]
            self._tell(
                f"stopped-{self._part.replace(' ', '-')}",
                f"tb-itt stopped recording {self._part} early, after an error of its own ({cause}, at "
                f"{Path(frame.f_code.co_filename).name}:{line}). Training was not affected. Please report this.",
            )


class _HasGuard(Protocol):
    guard: Guard


Owner = TypeVar("Owner", bound=_HasGuard)


def guarded(
    method: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result | None]:
    """For a method that the program, or another part, calls. It is `Guard.call`, less one call."""

    @functools.wraps(method)
    def through_guard(owner: Owner, /, *args: Any, **kwargs: Any) -> Result | None:
        if owner.guard.is_on:
            try:
                return method(owner, *args, **kwargs)
            except Exception as error:
                owner.guard.fail(error)
        return None

    return through_guard
