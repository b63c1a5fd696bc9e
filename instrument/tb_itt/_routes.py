"""Chooses how a profile is recorded."""

import importlib.util
import platform
import sys
from pathlib import Path

from tb_itt import _collector
from tb_itt._backend import Backend, Options, log


def itt_obstacle() -> str | None:
    """Why nothing can be recorded through ITT here, with the remedy."""
    other = _collector.other_collector()
    if other is None and (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return (
            f"The ITT collector runs on x86-64 Linux, and this is {platform.machine()} {platform.system()}."
        )
    if importlib.util.find_spec("ittapi") is None:
        return "The ittapi package is missing. Install it with `pip install ittapi`."
    if other is not None:
        # A bare name is found on the library path.
        if Path(other).name != other and not Path(other).exists():
            return f"{_collector.VARIABLE} names {other}, which does not exist. Unset the variable."
        return None
    if not _collector.LIBRARY.exists():
        return (
            "tb-itt was installed without its ITT collector, which needs a C compiler to build. "
            "Install gcc or clang, then reinstall tb-itt with pip's `--force-reinstall --no-cache-dir`."
        )
    try:
        from tb_itt._capture_backend import LATE_IMPORT_REMEDY, ittapi_is_heard

        heard = ittapi_is_heard()
    except (ImportError, OSError) as error:
        return f"The ITT collector or ittapi could not be loaded ({error}). Reinstall them on this machine."
    return None if heard else f"ittapi was used before tb_itt was imported. {LATE_IMPORT_REMEDY}"


def open_backend(run: Path, options: Options) -> Backend:
    obstacle = itt_obstacle()
    if obstacle is not None:
        log.warning("tb-itt: Nothing is recorded. %s", obstacle)
        return Backend()

    from tb_itt._capture_backend import CaptureBackend
    from tb_itt._itt_backend import IttBackend

    other = _collector.other_collector()
    if other is not None:
        log.warning("tb-itt: Tasks go to the ITT collector %s, so no capture is written to %s.", other, run)
        return IttBackend()
    try:
        return CaptureBackend(run, options)
    except OSError as error:
        log.warning(
            "tb-itt: Nothing is recorded, because %s cannot be written (%s). Record into another folder.",
            run,
            error.strerror,
        )
        return Backend()
