"""Opens what a user types: `PATH` or `PATH@epoch=2,phase=train,rank=1,launch=0`."""

import os
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from tb_itt_plugin import importers, logdir, remote
from tb_itt_plugin.importers.strays import closest_source
from tb_itt_plugin.model.notices import CacheDamagedError, InputError
from tb_itt_plugin.model.sources import Progress, Source, is_url
from tb_itt_plugin.runs.run import Run, RunFolder
from tb_itt_plugin.runs.selection import Selection

_Result = TypeVar("_Result")

_KEYS = ("epoch", "phase", "rank", "launch", "step")


def open_selection(selection: str | os.PathLike[str], progress: Progress = lambda _: None) -> Selection:
    path, keys = parse_selection(os.fspath(selection))
    launch = keys.pop("launch", None)
    name = path.resolve().name if path.name in ("", "..") else path.name
    return again_if_damaged(
        lambda: Selection(open_sources(name, sources_at(path), launch, progress)[1], **keys)
    )


def open_sources(
    name: str, sources: list[Source], launch: int | None, progress: Progress, earlier: RunFolder | None = None
) -> tuple[RunFolder, Run]:
    def opened() -> tuple[RunFolder, Run]:
        folder = RunFolder(name, sources, progress, earlier)
        return folder, folder.run(launch)

    return again_if_damaged(opened)


def again_if_damaged(open_and_read: Callable[[], _Result]) -> _Result:
    """A large table's damage shows only when it is read. Its entry is then gone, and opening builds it again."""
    try:
        return open_and_read()
    except CacheDamagedError:
        return open_and_read()


def sources_at(path: Path) -> list[Source]:
    """Takes a run, or a single file or folder that an importer reads."""
    return recognised_sources(path) or [closest_source(path)]


def recognised_sources(path: Path) -> list[Source]:
    """Empty for a file that no importer recognises."""
    try:
        # Opening a pipe would block for ever.
        if not (path.is_file() or path.is_dir()):
            raise InputError(
                f"{path} is not a file or folder." if path.exists() else f"{path} does not exist."
            )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not os.access(path, os.R_OK):
        raise InputError(f"{path} cannot be read: permission denied.")
    if (sources := logdir.find_sources(path, importers.recognise)) or path.is_file():
        return sources
    if inner := [str(folder) for _, folder in islice(logdir.find_runs(path, importers.recognise), 5)]:
        raise InputError(
            f"{path} is not a run itself, but it holds some. Name one, such as {', '.join(inner)}."
        )
    raise InputError(f"{path} holds no capture, VTune report, VTune result or trace.")


def parse_selection(text: str) -> tuple[Path, dict[str, Any]]:
    path, at, narrowing = text.rpartition("@")
    if not at or "=" not in narrowing or os.path.lexists(text):
        return _local(text), {}
    keys: dict[str, Any] = {}
    for pair in narrowing.split(","):
        key, _, value = (part.strip() for part in pair.partition("="))
        if key not in _KEYS:
            raise InputError(
                f"'{key}' cannot narrow a selection. Use {', '.join(_KEYS)}, as in {path}@epoch=2,phase=train."
            )
        if key in keys:
            raise InputError(f"The selection gives {key} twice.")
        if key != "phase" and not re.fullmatch(r"-?\d{1,18}", value):
            raise InputError(f"The {key} must be a whole number, not '{value}'.")
        keys[key] = value if key == "phase" else int(value)
    return _local(path), keys


def _local(location: str) -> Path:
    return remote.fetch_run(location) if is_url(location) else Path(location).expanduser()
