"""Once a capture is large, starts the viewer's process that reads it while it is recorded."""

import os
import subprocess
import sys
from pathlib import Path

from tb_itt._backends.collector import CollectorBackend
from tb_itt._capture import launches
from tb_itt._core.session import Session
from tb_itt._guard import Guard, tolerating

# A smaller capture is read in less time than that process takes to start.
_LEAST_RECORDS = 200_000
# The shell leaves at once, so the follower is no child of the program's, and is not taken for its worker.
_DETACHED = ("/bin/sh", "-c", '"$@" &', "sh")


def have_followed(session: Session, guard: Guard) -> None:
    """Not where the user asked for few ops, and so for the least that a profile can cost."""
    backend = session.backend
    if not isinstance(backend, CollectorBackend) or session.options.every != 1:
        return

    def look() -> None:
        if backend.position() >= _LEAST_RECORDS:
            guard.stop()
            if not session.is_worker and _is_wanted():
                _start(backend.capture)

    session.listeners.step_ended.append(lambda: guard.call(look))


def _is_wanted() -> bool:
    """Ranks would each have one. Under a script, there is no telling when `tb-itt run` has done with a capture."""
    launcher = launches.told_by_launcher().get("launcher", os.getppid())
    # That of a bundled program is the program itself.
    is_python = Path(sys.executable).name.startswith("python")
    return is_python and launches.rank_and_world() is None and launcher == os.getppid()


def _start(capture: Path) -> None:
    command = [sys.executable, "-P", "-m", "tb_itt_plugin.ingest.following", str(capture), str(os.getpid())]
    environment = {name: value for name, value in os.environ.items() if name != launches.RUN_VARIABLE}
    quiet = subprocess.DEVNULL
    with tolerating(OSError):
        subprocess.run([*_DETACHED, *command], env=environment, stdin=quiet, stdout=quiet, stderr=quiet)
