"""Chooses where a profile's tasks go."""

import platform
import sys
from pathlib import Path

from tb_itt._backends import library
from tb_itt._backends.backend import Backend
from tb_itt._backends.capture import CaptureBackend
from tb_itt._backends.collector import CollectorBackend
from tb_itt._backends.portable import PortableBackend
from tb_itt._backends.vtune import VtuneBackend
from tb_itt._capture.journal import Journal
from tb_itt._capture.options import Options, folder_obstacle
from tb_itt._guard import is_the_programs, log, tolerating


def _can_be_found(collector: str) -> bool:
    """A bare name is found on the library path."""
    return Path(collector).name == collector or Path(collector).exists()


def collector_obstacle() -> str | None:
    """Why our collector cannot be used here, with the remedy."""
    if (other := library.other_collector()) is not None:
        if not _can_be_found(other):
            return f"{library.VARIABLE} names {other}, which does not exist. Unset the variable."
        return f"{library.VARIABLE} names another ITT collector, {other}. Unset it to record without that."
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return (
            f"The ITT collector runs on x86-64 Linux, and this is {platform.machine()} {platform.system()}."
        )
    if not library.LIBRARY.exists():
        return (
            "tb-itt was installed without its ITT collector, which needs a C compiler to build. "
            "Install gcc or clang, then reinstall tb-itt with pip's `--force-reinstall --no-cache-dir`."
        )
    try:
        library.load()
    except OSError as error:
        if is_the_programs(error):
            raise
        return f"The ITT collector could not be loaded ({error}). Reinstall tb-itt on this machine."
    return None


def open_backend(run: Path, options: Options, obstacle: str | None) -> Backend:
    """Takes what `collector_obstacle` gave."""
    other = library.other_collector()
    if other is not None and _can_be_found(other):
        with tolerating(ImportError):
            vtune = VtuneBackend()
            log.warning(
                "tb-itt: Tasks go to the ITT collector %s, so no capture is written to %s.", other, run
            )
            return vtune
        obstacle = f"Tasks reach the ITT collector {other} only through ittapi: `pip install ittapi`."
    if unusable := folder_obstacle(run):
        log.warning("tb-itt: Nothing is recorded, because %s", unusable)
        return Backend()
    journal = None
    try:
        journal = Journal(run, options)
        backend = (PortableBackend if obstacle else CollectorBackend)(journal, journal.folder, options)
    except BaseException as error:
        if not obstacle:
            library.load().tbitt_close()
        if journal:
            journal.discard()
        if not isinstance(error, OSError) or is_the_programs(error):
            raise
        text = "tb-itt: Nothing is recorded, because %s cannot be written (%s). Record into another folder."
        log.warning(text, run, error.strerror)
        return Backend()
    if obstacle:
        text = "ITT cannot be used, so ops come through torch's profiler, without oneDNN's primitives or samples."
        backend.notice("no-itt", f"{text} {obstacle}")
    return backend


def join_backend(kind: type[CaptureBackend], capture: Path, options: Options) -> Backend:
    """For a spawned worker, whose parent has a backend of that kind. The capture may have gone."""
    with tolerating(OSError):
        return kind(None, capture, options)
    return Backend()
