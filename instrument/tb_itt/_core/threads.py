"""Follows the program's Python threads, since torch emits ops only on threads that ask it to."""

import sys
import threading

from tb_itt._core.session import Session
from tb_itt._guard import Guard

# These start threads of their own, which run no ops.
_HOUSEKEEPERS = (
    *("IPython", "comm", "concurrent.futures.process", "debugpy", "_pydev", "ipykernel"),
    *("multiprocessing.queues", "pydevd", "pytest_timeout", "rich", "tensorboard", "tensorflow"),
    *("torch", "tqdm", "wandb"),
)


def _may_run_ops(thread: threading.Thread) -> bool:
    owner = getattr(getattr(thread, "_target", None) or type(thread), "__module__", None) or ""
    return not (owner.startswith(_HOUSEKEEPERS) or isinstance(thread, threading._DummyThread))


def follow_threads(session: Session, guard: Guard) -> None:
    def tell_of(thread: threading.Thread) -> None:
        if _may_run_ops(thread):
            session.backend.notice(
                "threads-without-ops",
                "Other Python threads ran beside the profile's. Their scopes are recorded, and their ops "
                f"only inside their own steps. {session.ops.thread_remedy}",
                "info",
            )

    def adopt() -> None:
        thread = threading.current_thread()
        if session.adopt_thread(with_ops=_may_run_ops(thread)) is False:
            tell_of(thread)

    def thread_started(*event: object) -> None:
        sys.setprofile(earlier_hook)
        guard.call(adopt)

    def restore_hook() -> None:
        if threading.getprofile() is thread_started:
            threading.setprofile(earlier_hook)

    earlier_hook = threading.getprofile()
    guard.on_stop(restore_hook)
    threading.setprofile(thread_started)
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            session.backend.note_python_thread(thread)
            if thread is not threading.main_thread():
                tell_of(thread)
