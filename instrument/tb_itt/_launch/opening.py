"""Opens a session with all its parts, here or in a process that this one spawns."""

import sys
from collections.abc import Callable
from pathlib import Path

from tb_itt._backends.backend import Backend
from tb_itt._backends.capture import CaptureBackend
from tb_itt._backends.choice import collector_obstacle, join_backend, open_backend
from tb_itt._backends.sampling import with_affordable_rate
from tb_itt._capture.options import Options
from tb_itt._core.patches import RAISED, hook, when_imported
from tb_itt._core.session import Session
from tb_itt._core.settings import SettingsWatch
from tb_itt._core.stacks import sample_stacks
from tb_itt._core.threads import follow_threads
from tb_itt._guard import Guard
from tb_itt._torch.attach import attach_torch


def open_session(run: Path, options: Options, joined: Backend | None = None) -> Session:
    """If nothing can be recorded, the session is closed already."""
    backend = joined
    if backend is None:
        backend, options = Guard("this run").call(_opened, run, options) or (Backend(), options)
    session = Session(run, options, backend, is_worker=joined is not None)
    try:
        session.open()
        if type(backend) is Backend:
            session.close(keep=False)
        session.guard.call(_add_parts, session)
    except BaseException:
        session.close()
        raise
    return session


def _opened(run: Path, options: Options) -> tuple[Backend, Options]:
    if (obstacle := collector_obstacle()) is None:
        options = (
            Guard("at the rate that this machine affords").call(with_affordable_rate, options) or options
        )
    return open_backend(run, options, obstacle), options


def _add_parts(session: Session) -> None:
    torch, threads, workers = map(session.guard_for, ("ops", "other threads", "spawned processes"))
    stacks = session.guard_for("Python stacks")
    stacks.call(sample_stacks, session, stacks)
    backend = session.backend
    settings = (
        SettingsWatch(session, backend)
        if isinstance(backend, CaptureBackend) and not session.is_worker
        else None
    )
    when_imported(torch, "torch", lambda: attach_torch(session, torch, settings))
    threads.call(follow_threads, session, threads)
    if isinstance(session.backend, CaptureBackend):
        workers.call(_invite_spawned_processes, session, session.backend, workers)


class _Invitation:
    """Unpickling it joins the capture. That happens before the child imports the main module."""

    def __init__(self, session: Session, backend: CaptureBackend) -> None:
        self._arguments = session.run, session.options, type(backend), backend.capture

    def __reduce__(self) -> tuple[Callable[..., None], tuple[object, ...]]:
        return _join, self._arguments


def _join(run: Path, options: Options, kind: type[CaptureBackend], capture: Path) -> None:
    if backend := Guard("this worker").call(join_backend, kind, capture, options):
        open_session(run, options, backend)


def _invite_spawned_processes(session: Session, backend: CaptureBackend, guard: Guard) -> None:
    def invite(state: object, prepared: dict[str, object]) -> None:
        if prepared is not RAISED:
            prepared["tb_itt"] = _Invitation(session, backend)

    def hook_spawning() -> None:
        hook(guard, sys.modules["multiprocessing.spawn"], "get_preparation_data", lambda name: True, invite)

    when_imported(guard, "multiprocessing.spawn", hook_spawning)
    processes = sys.modules.get("multiprocessing.process")
    if processes and not session.is_worker and any(child.daemon for child in processes.active_children()):
        backend.notice(
            "workers-started-earlier",
            "Worker processes that were running before the profile opened, such as a DataLoader's persistent "
            "ones, are not recorded. Open the profile before the loader is first used.",
            "info",
        )
