"""A file or folder that an importer recognised, and what can be told of it without reading it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

# Takes the fraction of the work that is done.
Progress = Callable[[float], None]
_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Source:
    path: Path
    importer: str  # A module of `tb_itt_plugin.importers`.
    # Changes whenever reading would give something else.
    fingerprint: str
    # Shared by processes that were started together.
    launch: str | None = None
    # For a source that is only ever appended to: stays the same while it grows, so ingest can resume.
    identity: str | None = None
    # Files of one series, such as one worker's traces, follow one another in time.
    series: str | None = None
    # What it was unpacked from, if `path` is in the cache.
    archive: Path | None = None
    growing: bool = False

    @property
    def name(self) -> str:
        return f"{self.path.name} in {self.archive.name}" if self.archive else self.path.name


def is_url(location: str) -> bool:
    return bool(re.match(r"[a-zA-Z][0-9a-zA-Z.+-]*://", location))


def file_fingerprint(*paths: Path) -> str:
    return ";".join(f"{stat.st_size}:{stat.st_mtime_ns}" for stat in map(Path.stat, paths))


def remembered(look: Callable[[Path], _Answer]) -> Callable[[Path], _Answer]:
    """For a costly look into a file, which each scan of a logdir would repeat. It holds until the file changes."""
    recall = lru_cache(10_000)(lambda path, _: look(path))
    return lambda path: recall(path.absolute(), file_fingerprint(path))
