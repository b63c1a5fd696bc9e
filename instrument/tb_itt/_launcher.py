"""What `tb-itt run` tells the processes that it starts, and what each of them does about it.

The first Python process records from its start. Those that it starts are its workers, or stay silent, until they
show that they train: so helpers leave no captures, and each rank of a job gets its own.
"""

import atexit
import dataclasses
import json
import os
import re
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tb_itt import _collector, _launch, _session
from tb_itt._backend import Options
from tb_itt._patches import Patches
from tb_itt._routes import open_backend
from tb_itt._session import Session

NATIVE_VARIABLE = "TB_ITT_CAPTURE"  # The collector reads it too.
_VARIABLE = "TB_ITT_RUN"
_STARTED_VARIABLE = "TB_ITT_STARTED"
_STARTS_OTHERS = re.compile(r"torchrun|accelerate|deepspeed|torch\.distributed\.(run|launch)")

_own: Session | None = None  # The session that infers its steps.
_has_given_way = False
_has_optimizer = False  # It may be what starts the session.


def environment_for(run: Path, given: dict[str, Any]) -> dict[str, str]:
    """`given` holds the options that were set on the command line."""
    _collector.announce()
    environment = dict(os.environ)
    environment.pop(_STARTED_VARIABLE, None)
    environment[_VARIABLE] = json.dumps({"run": str(run.absolute()), "options": given})
    paths = [str(Path(__file__).with_name("_boot")), os.environ.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    # Where each rank has its own `tb-itt run`, the job's variables tie them together.
    if _launch.rank_and_world() is None:
        environment[_launch.VARIABLE] = secrets.token_hex(8)
    return environment


def redirected(run: Path, options: Options) -> tuple[Path, Options]:
    """Under `tb-itt run`, its folder and its flags win over a profile's own."""
    if _VARIABLE not in os.environ:
        return run, options
    told = json.loads(os.environ[_VARIABLE])
    given: dict[str, Any] = {
        key: tuple(value) if key == "events" else value for key, value in told["options"].items()
    }
    return Path(told["run"]), dataclasses.replace(options, **given)


def give_way() -> None:
    """The program opens a profile of its own, which says better than we could what to record."""
    global _has_given_way
    _has_given_way = True
    if _own is not None and _own is _session.current:
        _own.close(keep=bool(_own.steps) and not _own.is_worker)


def boot() -> None:
    """Called as each Python process starts."""
    if _VARIABLE not in os.environ:
        return
    os.environ.pop(NATIVE_VARIABLE, None)
    atexit.register(_finish)
    is_pool_worker = any("from multiprocessing." in argument for argument in sys.orig_argv[:6])
    starts_others = any(_STARTS_OTHERS.fullmatch(Path(argument).name) for argument in sys.orig_argv[1:4])
    if not (is_pool_worker or starts_others or _STARTED_VARIABLE in os.environ):
        _start()

    patches = Patches()

    def on_sign(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        global _has_optimizer
        _has_optimizer |= bool(args) and isinstance(args[0], sys.modules["torch"].optim.Optimizer)
        session = _session.current
        if not _has_given_way and (session is None or session.is_worker) and not _is_loader_worker():
            _start()
        return original(*args, **kwargs)

    def watch_for_signs() -> None:
        torch = sys.modules["torch"]
        patches.wrap(torch.optim.Optimizer, "__init__", on_sign)
        patches.wrap(torch.distributed, "init_process_group", on_sign)
        if _own is None and not (is_pool_worker or starts_others):
            patches.wrap(torch.nn.Module, "eval", on_sign)

    patches.when_imported("torch", watch_for_signs)


def _is_loader_worker() -> bool:
    return sys.modules["torch"].utils.data.get_worker_info() is not None


def _start() -> None:
    global _own
    from tb_itt._inference import InferredSteps

    if _session.current is not None:
        _session.current.close()
    os.environ[_STARTED_VARIABLE] = "1"
    run, options = redirected(Path(), Options())
    session = _own = Session(run, options, open_backend(run, options))
    session.patches.when_imported(
        "torch", lambda: session.on_closing.append(InferredSteps(session, _has_optimizer).finish)
    )
    # A child of multiprocessing runs no exit handlers but these.
    if utilities := sys.modules.get("multiprocessing.util"):
        utilities.Finalize(None, _finish, exitpriority=0)


def _finish() -> None:
    """A process that only started others leaves no capture."""
    if _own is None or not _own.is_open or _own.is_worker:
        return
    capture = _own.backend.capture
    is_idle = capture is not None and not (_own.steps or any(capture.rglob("*.tasks")))
    _own.close(
        keep=not (
            capture and is_idle and any(other.name > capture.name for other in capture.parent.iterdir())
        )
    )
