"""`profile`, and the object that it gives."""

import operator
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, SupportsIndex, overload

from tb_itt import _launcher, _session
from tb_itt._backend import Options
from tb_itt._loops import Epochs, Item, Steps
from tb_itt._routes import open_backend
from tb_itt._session import Session

_MIN_BYTES = 16_384
_MAX_AHEAD_NS = 3600 * 10**9


class Profile:
    """Records from `with` to its end. Made by `tb_itt.profile`."""

    def __init__(self, run: Path, model: Any, options: Options) -> None:
        self._run, self._options = _launcher.redirected(run, options)
        self._model = model
        self._entered: Session | None = None
        self._owns_session: list[bool] = []  # For each `with` that is open.

    def __enter__(self) -> Self:
        _launcher.give_way()
        session = _session.current
        if session is not None and session.is_worker:
            # A forked process that opens a profile is a trainer in its own right.
            session.close()
            session = None
        self._owns_session.append(session is None)
        if session is None:
            session = Session(self._run, self._options, open_backend(self._run, self._options))
        elif session.run != self._run:
            session.backend.notice(
                "nested-profile",
                "A second profile was opened while this one was open, so both are in the first one's "
                "capture, with its options. Close one before opening the next to keep them apart.",
            )
        self._entered = session
        session.backend.resume()
        if self._model is not None:
            session.watch(self._model)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._owns_session and self._owns_session.pop():
            self._session.close()

    @property
    def _session(self) -> Session:
        if self._entered is None:
            raise RuntimeError("The profile is not open: write `with tb_itt.profile(...) as prof:`")
        return self._entered

    @overload
    def epochs(self, epochs: int) -> Epochs[int]: ...
    @overload
    def epochs(self, epochs: Iterable[Item]) -> Epochs[Item]: ...
    def epochs(self, epochs: int | Iterable[Any]) -> Epochs[Any]:
        """Makes each turn of a loop an epoch. Integers are the epochs' numbers; other items count from 0."""
        return Epochs(self._session, epochs if isinstance(epochs, Iterable) else range(epochs))

    def steps(self, batches: Iterable[Item], phase: str = "train") -> Steps[Item]:
        """Makes each turn of a loop a step, and times the wait for each batch."""
        return Steps(self._session, batches, str(phase))

    @contextmanager
    def epoch(self, number: int) -> Iterator[None]:
        session = self._session
        epoch = session.begin_epoch(operator.index(number))
        try:
            yield
        finally:
            session.end(epoch)

    @contextmanager
    def step(self, phase: str = "train") -> Iterator[None]:
        session = self._session
        step = session.begin_step(str(phase))
        try:
            yield
        finally:
            session.end(step)

    def record(self, name: str, start_ns: int, end_ns: int, track: str = "Recorded") -> None:
        """Adds work that was timed elsewhere, on the clock of `time.monotonic_ns()`, to a lane of its own."""
        if not 0 <= start_ns <= end_ns < 2**63:
            raise ValueError(f"record needs 0 <= start_ns <= end_ns, and got {start_ns} and {end_ns}")
        session = self._session
        if not session.is_open:
            return
        if end_ns > time.monotonic_ns() + _MAX_AHEAD_NS:
            # Kept, it would stretch the timeline to years.
            session.backend.notice(
                "recorded-too-late",
                "Ranges that end far in the future were left out. `record` takes times on the clock of "
                "time.monotonic_ns(), not time.time_ns().",
            )
        else:
            session.backend.span(str(name), str(track), int(start_ns), int(end_ns))


def _at_least(name: str, value: float, least: int) -> int:
    if not isinstance(value, SupportsIndex | float) or not least <= value < 2**63 or value != int(value):
        raise ValueError(f"{name} must be a whole number of at least {least:,}, and is {value!r}")
    return int(value)


def profile(
    logdir: str | os.PathLike[str],
    *,
    model: Any = None,
    every: int = 1,
    max_bytes: int = 2**30,
    sample_hz: int = 1000,
    events: str | Iterable[str] | None = None,
) -> Profile:
    """Records a `with` block into the run folder `logdir`.

    Args:
        model: A `torch.nn.Module`. Each forward call of its modules becomes a task, under the module's path.
        every: Record ops on one step in this many, in each phase. Epochs, steps and scopes always are.
        max_bytes: The most disk that this process's capture may take. Op detail thins out as it fills.
        sample_hz: How often each thread is sampled. 0 turns sampling off.
        events: Hardware events for the samples to carry, by their `perf` names.
    """
    if model is not None and not hasattr(model, "named_modules"):
        raise TypeError(f"model must be a torch.nn.Module, and is a {type(model).__name__}")
    if isinstance(events, str):
        events = [event.strip() for event in events.split(",")]
    options = Options(
        every=_at_least("every", every, 1),
        max_bytes=_at_least("max_bytes", max_bytes, _MIN_BYTES),
        sample_hz=_at_least("sample_hz", sample_hz, 0),
        events=None if events is None else tuple(events),
    )
    # Absolute, because the program may change its directory.
    return Profile(Path(logdir).expanduser().absolute(), model, options)
