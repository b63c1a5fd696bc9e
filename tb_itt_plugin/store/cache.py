"""The cache folder: `<source>/<fingerprint>/` holds one capture's tables, and never changes once it is there.

An entry is built under a temporary name and renamed, so viewers can share the cache without locks.
"""

import functools
import hashlib
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import platformdirs

from tb_itt_plugin.model.notices import CacheDamagedError, InputError
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.model.tables import SCHEMA_VERSION, CaptureInfo
from tb_itt_plugin.model.version import VERSION

MAX_CACHE_BYTES = 20 * 2**30
_MOST_SIZED = 60
_MANIFEST = "manifest"
_BUILDING = "building-"
_ABANDONED_AFTER_S = 3600


class StoredFile(NamedTuple):
    size: int
    checksum: int
    rows: int
    decoded_bytes: int
    ranges: dict[str, list[tuple[int, int]]]  # That hold all the values of some columns, with both ends.


@dataclass
class Entry:
    folder: Path
    info: CaptureInfo
    files: dict[str, StoredFile]
    manifest_bytes: int

    @property
    def memory_bytes(self) -> int:
        """Roughly, for all but the slices. Python's objects take several times the room of their JSON."""
        tables = (file for name, file in self.files.items() if not name.startswith("slices."))
        return 5 * self.manifest_bytes + sum(file.decoded_bytes for file in tables)

    def read(self, name: str) -> bytes:
        try:
            data = (self.folder / name).read_bytes()
            if zlib.crc32(data) == self.files[name].checksum:
                return data
            cause = f"{name} is not as it was written"
        except (OSError, KeyError) as error:
            cause = str(error)
        shutil.rmtree(self.folder, ignore_errors=True)
        raise CacheDamagedError(f"A cache file could not be read ({cause}). It will be rebuilt.")


def cache_folder() -> Path:
    # In a folder of its own, since trimming deletes things and the user's folder may hold others.
    return Path(os.environ.get("TB_ITT_CACHE_DIR") or platformdirs.user_cache_dir("tb-itt")) / "tb-itt-tables"


def has(source: Source) -> bool:
    """Only `find` tells whether the entry is whole."""
    return os.path.isdir(_entry_folder(source))  # noqa: PTH112


def find(source: Source) -> Entry | None:
    folder = _entry_folder(source)
    try:
        checksum, _, text = (folder / _MANIFEST).read_bytes().partition(b" ")
        if checksum != _checksum(text):
            return None
        info, files = msgspec.json.decode(text, type=tuple[CaptureInfo, dict[str, StoredFile]])
        # Of a long run's many files only the first are looked at. `read` checks each when it is needed.
        is_cut = any(
            os.stat(f"{folder}/{name}").st_size != files[name].size  # noqa: PTH116
            for name in islice(files, _MOST_SIZED)
        )
        if is_cut or not files.keys() <= set(os.listdir(folder)):  # noqa: PTH208
            return None
    except (OSError, msgspec.DecodeError):
        return None
    # Trimming goes by this time. A read-only cache still serves what it has.
    with suppress(OSError):
        os.utime(folder)
    return Entry(folder, info, files, len(text))


@contextmanager
def building(source: Source) -> Iterator[Path]:
    """A scratch folder for `publish`."""
    parent = _entry_folder(source).parent
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_BUILDING, dir=parent, ignore_cleanup_errors=True) as scratch:
            # Unlike the scratch folder, this one has the permissions that the user's umask asks for.
            folder = Path(scratch) / "tables"
            folder.mkdir()
            yield folder
    except OSError as error:
        raise InputError(
            f"The cache in {cache_folder()} could not be written ({error}). "
            "Free some room there, or set TB_ITT_CACHE_DIR to another folder."
        ) from error


def publish(source: Source, scratch: Path, info: CaptureInfo, files: dict[str, StoredFile]) -> Entry:
    text = msgspec.json.encode((info, files), enc_hook=lambda value: value.item())
    (scratch / _MANIFEST).write_bytes(b"%b %b" % (_checksum(text), text))
    folder = _entry_folder(source)
    # In this order, or an entry that another process publishes just now would be taken for a damaged one.
    if folder.exists() and find(source) is None:
        shutil.rmtree(folder, ignore_errors=True)
    try:
        scratch.rename(folder)
    except OSError:
        if theirs := find(source):  # Another viewer finished first.
            return theirs
        raise
    with suppress(OSError):  # Another viewer is trimming too.
        _trim(folder)
    return Entry(folder, info, files, len(text))


def unpacked(source: Source, fill: Callable[[Path], None]) -> Path:
    """An entry that holds an archive's files in place of tables. `fill` writes them, if it is not there."""
    folder = _entry_folder(source)
    if not folder.is_dir():
        with building(source) as scratch:
            fill(scratch)
            with suppress(OSError):  # Another viewer finished first, or is trimming too.
                scratch.rename(folder)
                _trim(folder)
    with suppress(OSError):
        os.utime(folder)
    return folder


def _entry_folder(source: Source) -> Path:
    fingerprint = f"{SCHEMA_VERSION} {VERSION} {source.importer} {source.fingerprint}"
    return cache_folder() / _digest(str(source.path.resolve())) / _digest(fingerprint)


@functools.lru_cache(maxsize=10_000)
def _stored_bytes(entry: Path) -> int:
    return sum(os.stat(f"{folder}/{name}").st_size for folder, _, names in os.walk(entry) for name in names)  # noqa: PTH116


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]


def _trim(newest: Path) -> None:
    """Drops what was abandoned or superseded, then the least recently used until the cache fits."""
    folders = sorted(cache_folder().glob("*/*"), key=lambda folder: folder.stat().st_mtime, reverse=True)
    # The version before the newest stays, since queries may still be reading it.
    superseded = [f for f in folders if f.parent == newest.parent and not f.name.startswith(_BUILDING)][2:]
    used_bytes = 0
    for folder in folders:
        if folder.name.startswith(_BUILDING):
            touched_s = max(path.stat().st_mtime for path in [folder, *folder.iterdir()])
            unwanted = time.time() - touched_s > _ABANDONED_AFTER_S
        else:
            used_bytes += _stored_bytes(folder)
            unwanted = folder in superseded or used_bytes > MAX_CACHE_BYTES
        if unwanted and folder != newest:
            shutil.rmtree(folder, ignore_errors=True)
