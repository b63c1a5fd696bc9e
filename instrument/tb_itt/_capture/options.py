"""What a profile was asked to record."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, Literal, SupportsIndex

AUTO: Final = "auto"
_MIN_BYTES = 16_384
_LONGEST_NOTE = 500
# `Path` makes one slash of the two.
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+]+:/")


@dataclass(frozen=True)
class Options:
    every: int | Literal["auto"] = 1
    max_bytes: int = 2**30
    sample_hz: int = 1000
    events: tuple[str, ...] | None = None
    describe: bool = True
    python_hz: int = 50
    note: str | None = None


def checked_options(
    every: float | str = Options.every,
    max_bytes: float = Options.max_bytes,
    sample_hz: float = Options.sample_hz,
    events: str | Iterable[str] | None = None,
    describe: bool = True,
    python_hz: float = Options.python_hz,
    note: object = None,
) -> Options:
    """Raises ValueError, whose text starts with the option's name."""
    if isinstance(events, str):
        events = [event.strip() for event in events.split(",")]
    return Options(
        every=AUTO if every == AUTO else _at_least("every", every, 1, otherwise='"auto" or '),
        max_bytes=_at_least("max_bytes", max_bytes, _MIN_BYTES),
        sample_hz=_at_least("sample_hz", sample_hz, 0),
        events=None if events is None else tuple(events),
        describe=bool(describe),
        python_hz=_at_least("python_hz", python_hz, 0),
        note=None if note is None else str(note)[:_LONGEST_NOTE].encode(errors="backslashreplace").decode(),
    )


def _at_least(name: str, value: Any, least: int, otherwise: str = "") -> int:
    is_number = isinstance(value, SupportsIndex | float)
    if not is_number or not least <= value < 2**63 or value != int(value):
        raise ValueError(f"{name} must be {otherwise}a whole number of at least {least:,}, and is {value!r}")
    return int(value)


def run_folder(logdir: str | os.PathLike[str]) -> Path:
    """Absolute, because the program may change its directory. A URL stays one, for `folder_obstacle`."""
    return Path(logdir) if _URL.match(os.fspath(logdir)) else Path(logdir).expanduser().absolute()


def folder_obstacle(run: Path) -> str | None:
    if not _URL.match(run.as_posix()):
        return None
    return (
        f"{run.as_posix().replace(':/', '://', 1)} is a URL, and a capture is written through mapped files. "
        "Record into a local folder, and copy that there."
    )
