"""`profile`, and the object that it gives."""

import operator
import os
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, overload

from tb_itt._backends.tasks import RECORD_DOMAIN
from tb_itt._capture.options import Options, checked_options, run_folder
from tb_itt._core import session as sessions
from tb_itt._core.loops import Epochs, Item, Steps
from tb_itt._core.session import Session
from tb_itt._guard import Guard
from tb_itt._launch.boot import give_way
from tb_itt._launch.environment import redirected
from tb_itt._launch.opening import open_session
from tb_itt._torch import modules

_MAX_AHEAD_NS = 3600 * 10**9


class Profile:
    """Records from `with` to its end. Made by `tb_itt.profile`."""

    def __init__(self, run: Path, model: Any, options: Options) -> None:
        self._run, self._options = redirected(run, options)
        self._model = None if model is None else weakref.ref(model)
        self._entered: Session | None = None
        self._owns_session: list[bool] = []  # For each `with` that is open.

    def __enter__(self) -> "Profile":
        Guard("inferred steps").call(give_way)
        session = sessions.current
        if session is not None and session.is_worker:
            # A forked process that opens a profile is a trainer in its own right.
            session.close()
            session = None
        is_owner = session is None
        if session is None:
            session = open_session(self._run, self._options)
        elif session.run != self._run:
            session.backend.notice(
                "nested-profile",
                "A second profile was opened while this one was open, so both are in the first one's "
                "capture, with its options. Close one before opening the next to keep them apart.",
            )
        self._entered = session
        self._owns_session.append(is_owner)
        try:
            if modules.active and self._model and (model := self._model()) is not None:
                modules.active.watch_as_given(model)
        except BaseException:
            self.__exit__()
            raise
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
        steps = self._session.light
        step = steps.begin_step(str(phase))
        try:
            yield
        finally:
            steps.end(step)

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
            session.guard.call(
                session.backend.span, RECORD_DOMAIN, str(name), str(track), int(start_ns), int(end_ns)
            )


def profile(
    logdir: str | os.PathLike[str],
    *,
    model: Any = None,
    every: int | Literal["auto"] = 1,
    max_bytes: int = 2**30,
    sample_hz: int = 1000,
    events: str | Iterable[str] | None = None,
    describe: bool = True,
    python_hz: int = 50,
    note: str | None = None,
) -> Profile:
    """Records a `with` block into the run folder `logdir`.

    Args:
        model: A `torch.nn.Module`. Each forward call of its modules becomes a task, under the module's path.
        every: Record ops on one step in this many, in each phase. Epochs, steps and scopes always are.
            "auto" chooses those steps, and lowers the rates below, to fit in 1% of the time.
        max_bytes: The most disk that this process's capture may take. Op detail thins out as it fills.
        sample_hz: How often each thread is sampled. 0 turns sampling off.
        events: Hardware events for the samples to carry, by their `perf` names.
        describe: Whether a few steps run under torch's profiler too, for shapes, FLOPs and source lines.
        python_hz: How often each Python thread's stack is sampled. 0 turns stacks off.
        note: What this launch tries, for `tb-itt runs` and the Runs view.
    """
    if model is not None and not hasattr(model, "named_modules"):
        raise TypeError(f"model must be a torch.nn.Module, and is a {type(model).__name__}")
    options = checked_options(every, max_bytes, sample_hz, events, describe, python_hz, note)
    return Profile(run_folder(logdir), model, options)
