"""Finds runs and their files. A run is a folder that holds something an importer reads."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from tb_itt_plugin.model.sources import Source

Recognise = Callable[[Path], Source | None]

_PLUGINS = "plugins"
CAPTURES = Path(_PLUGINS, "itt")
_NEVER_RUNS = (".git", "node_modules", "__pycache__", "site-packages")


def find_sources(run: Path, recognise: Recognise) -> list[Source]:
    source = _recognised(run, recognise)
    return [source] if source else _look_into(run, recognise)[0]


def find_runs(logdir: Path, recognise: Recognise) -> Iterator[tuple[str, Path]]:
    """Each run with the name that TensorBoard gives its folder. Follows links, but not in circles."""
    if _recognised(logdir, recognise):
        yield ".", logdir
        return
    waiting: list[tuple[Path, frozenset[str]]] = [(logdir, frozenset())]
    while waiting:
        folder, ancestors = waiting.pop()
        real = os.path.realpath(folder)
        if real in ancestors:
            continue
        sources, subfolders = _look_into(folder, recognise)
        if sources:
            yield folder.relative_to(logdir).as_posix(), folder
        waiting += [(subfolder, ancestors | {real}) for subfolder in reversed(subfolders)]


def _look_into(folder: Path, recognise: Recognise) -> tuple[list[Source], list[Path]]:
    """A folder's sources, and those of its folders that may be runs themselves."""
    sources, subfolders = [], []
    for path in [*_children(folder), *_children(folder / CAPTURES)]:
        if source := _recognised(path, recognise):
            sources.append(source)
        elif path.parent == folder and _may_hold_runs(path):
            subfolders.append(path)
    return sources, subfolders


def _may_hold_runs(path: Path) -> bool:
    if path.name == _PLUGINS and os.path.isdir(path.parent / CAPTURES):  # noqa: PTH112
        return False
    # Unlike Path.is_dir, this does not raise where permission is denied.
    return path.name not in _NEVER_RUNS and os.path.isdir(path)  # noqa: PTH112


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _recognised(path: Path, recognise: Recognise) -> Source | None:
    try:
        # Opening a pipe would block for ever.
        return recognise(path) if path.is_file() or path.is_dir() else None
    except OSError:
        return None
