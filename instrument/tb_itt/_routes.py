"""Chooses how a profile is recorded."""

import importlib.util
import platform
import sys
from collections.abc import Callable
from pathlib import Path

from tb_itt import _collector
from tb_itt._backend import Backend, Options, log
from tb_itt._journal import Journal

_FALLING_BACK = (
    "ITT cannot be used, so ops are recorded through torch's profiler, without oneDNN's primitives, samples or "
    "shapes. {}"
)


def itt_obstacle() -> str | None:
    """Why nothing can be recorded through ITT here, with the remedy."""
    other = _collector.other_collector()
    if other is None and (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return (
            f"The ITT collector runs on x86-64 Linux, and this is {platform.machine()} {platform.system()}."
        )
    if sys.modules.get("ittapi") is None and importlib.util.find_spec("ittapi") is None:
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


def _reason_to_fall_back() -> tuple[str, str] | None:
    """A notice's code, and the reason with its remedy."""
    if (obstacle := itt_obstacle()) is not None:
        return "no-itt", obstacle
    if _collector.other_collector() is None and hasattr(sys.modules.get("torch"), "profiler"):
        from tb_itt._capture_backend import torch_obstacle

        return torch_obstacle()
    return None


def open_backend(run: Path, options: Options) -> Backend:
    reason, other = _reason_to_fall_back(), _collector.other_collector()
    if reason is None and other is not None:
        from tb_itt._itt_backend import IttBackend

        log.warning("tb-itt: Tasks go to the ITT collector %s, so no capture is written to %s.", other, run)
        return IttBackend()
    journal = None
    try:
        journal = Journal(run, options)
        backend = _backend_class(reason is not None)(journal, journal.folder, options)
    except OSError as error:
        if journal:
            journal.discard()
        log.warning(
            "tb-itt: Nothing is recorded, because %s cannot be written (%s). Record into another folder.",
            run,
            error.strerror,
        )
        return Backend()
    if reason is not None:
        backend.notice(reason[0], _FALLING_BACK.format(reason[1]))
    return backend


def join_backend(capture: Path, options: Options, is_fallback: bool) -> Backend | None:
    """For a spawned worker. None if the capture has gone."""
    try:
        return _backend_class(is_fallback)(None, capture, options)
    except OSError:
        return None


def _backend_class(is_fallback: bool) -> Callable[[Journal | None, Path, Options], Backend]:
    if is_fallback:
        from tb_itt._fallback.backend import FallbackBackend

        return FallbackBackend
    from tb_itt._capture_backend import CaptureBackend

    return CaptureBackend
