"""Runs the program once, out of sight, and leaves none of its processes behind."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tb_itt._for_viewer import process_identity
from tb_itt_plugin.collect.stopping import Stopper, family_of
from tb_itt_plugin.model.notices import InputError

_POLL_S = 0.05
_LOOK_EVERY_S = 1.0
_GRACE_S = 1.0


@dataclass(frozen=True)
class Limits:
    wall_s: float
    stepping_s: float = float("inf")  # From the first step on.


@dataclass(frozen=True)
class Ended:
    status: int | None  # None if it was cut off before its last step. Negative for a signal.
    wall_s: float
    stepping_s: float  # From its first step to its last.


def run_once(
    words: Sequence[str], environment: Mapping[str, str], output: Path, stopper: Stopper, limits: Limits
) -> Ended:
    """In a session of its own, so that Ctrl-C comes here alone, and the program cannot read the terminal."""
    start = time.monotonic()
    first_step = last_step = None
    family: dict[int, str | None] = {}
    with output.open("wb") as file:
        try:
            child = subprocess.Popen(
                words,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f"{words[0]} cannot be started: {error.strerror}.") from error
    try:
        looked = start
        while child.poll() is None:
            now = time.monotonic()
            first_step = first_step or (now if stopper.has_stepped else None)
            last_step = last_step or (now if stopper.has_reached else None)
            is_slow = now - (first_step or now) > limits.stepping_s and not last_step
            if is_slow or now - start > limits.wall_s:
                break
            # One that leaves the session, as torchrun's ranks do, cannot be found once its parent has gone.
            if now - looked > _LOOK_EVERY_S:
                family, looked = family | family_of(child.pid), now
            stopper.poll(child)
            time.sleep(_POLL_S)
        status, now = child.returncode, time.monotonic()
        if stopper.has_signalled(child.pid) or (status is None and stopper.has_reached):
            status = 0
    finally:
        # What it leaves behind, such as a logger's service, is not waited for.
        _end_all(child, family | stopper.family)
    return Ended(status, time.monotonic() - start, (last_step or now) - (first_step or now))


def _end_all(child: "subprocess.Popen[bytes]", family: dict[int, str | None]) -> None:
    def living() -> list[int]:
        return [pid for pid, own in family.items() if own is not None and own == process_identity(pid)]

    def send(number: int) -> None:
        for pid in (-child.pid, *living()):
            with suppress(OSError):
                os.kill(pid, number)

    with _signals_put_off():
        try:
            if child.returncode is None:
                family = family | family_of(child.pid)
            send(signal.SIGTERM)
            deadline = time.monotonic() + _GRACE_S
            while (child.poll() is None or living()) and time.monotonic() < deadline:
                time.sleep(_POLL_S)
        finally:
            send(signal.SIGKILL)
            child.wait()


@contextmanager
def _signals_put_off() -> Iterator[None]:
    """A second Ctrl-C waits. Blocking it would not do: another thread takes it, and Python raises it in this one."""
    came: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    earlier = {number: signal.signal(number, lambda own, frame: came.append(own)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        for own in came:
            signal.raise_signal(own)
