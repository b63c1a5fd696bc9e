"""Runs on S3 and other stores. What the importers read of a run is copied into the cache, and read there."""

import functools
import os
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from tb_itt_plugin import importers, logdir
from tb_itt_plugin.importers import archive, names
from tb_itt_plugin.importers.packing import GZIP_MAGIC
from tb_itt_plugin.importers.vtune.report.content import END_BYTES, MAX_WORKBOOK_BYTES, is_workbook
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.store.cache import MAX_CACHE_BYTES, cache_folder

_TRANSFERS = 8


def find_runs(url: str) -> list[tuple[str, str]]:
    """Each run's name and URL."""
    with _store(url) as store:
        runs = {run for run in store.owners().values() if run.is_relative_to(store.root)}
    paths = sorted(run.relative_to(store.root).as_posix() for run in runs)
    return [(name, url if name == "." else f"{url.rstrip('/')}/{name}") for name in paths]


def fetch_run(url: str) -> Path:
    """Takes a run, or a file or folder in one. Gives its copy, brought up to date."""
    with _store(url) as store:
        owners = store.owners()
        own = [key for key, run in owners.items() if store.root.is_relative_to(run)]
        if not own and owners:
            raise InputError(
                f"{url} is not a run itself, but it holds some, such as {min(owners.values()).name}."
            )
        if not own:
            raise InputError(f"{url} holds no capture, VTune report, VTune result or trace.")
        return store.copy(own)


def fetch_folder(url: str) -> Path:
    with _store(url) as store:
        return store.copy(list(store.files))


@contextmanager
def _store(url: str) -> Iterator["_Store"]:
    try:
        yield _Store(url)
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"Reading {url} needs `pip install 'tb-itt[remote]'`, or more: {error}") from error
    except Exception as error:  # Each store's client has errors of its own.
        raise InputError(f"{url} could not be read: {error}") from error


class _Store:
    def __init__(self, url: str) -> None:
        import fsspec

        self._file_system, path = fsspec.url_to_fs(url, use_listings_cache=False)
        self.root = PurePosixPath(path)
        self._copies = _copies_folder() / url.partition(":")[0]
        if ".." in self.root.parts:
            raise InputError(f"{url} has “..” in it. Write it without.")
        listed = self._file_system.find(path, detail=True)
        # A key can be anything, and must not lead out of the folder of copies.
        self.files: dict[PurePosixPath, dict[str, Any]] = {
            key: info
            for name, info in listed.items()
            if (key := PurePosixPath(name)).is_relative_to(self.root)
            and ".." not in key.parts
            and name[-1] != "/"
        }

    def owners(self) -> dict[PurePosixPath, PurePosixPath]:
        """The run of each file that an importer reads."""
        with ThreadPoolExecutor(_TRANSFERS) as pool:
            runs = list(pool.map(self._owner, self.files))
        return {key: run for key, run in zip(self.files, runs, strict=True) if run}

    def copy(self, keys: list[PurePosixPath]) -> Path:
        folder, present = self._copy_of(self.root), set(map(self._copy_of, self.files))
        for file in list(folder.rglob("*")):
            if file.is_file() and file not in present and file.suffix != ".part":
                file.unlink(missing_ok=True)
        with ThreadPoolExecutor(_TRANSFERS) as pool:
            if sum(pool.map(self._download, keys)):
                _trim(folder)
        return folder

    def _owner(self, key: PurePosixPath) -> PurePosixPath | None:
        for folder in key.parents:
            if folder.parts[-2:] == logdir.CAPTURES.parts:
                return folder.parents[1]
        if source := importers.source_holding(key):
            return source.parent
        # Looking into a file costs a request, and a logdir can hold thousands of these.
        if names.is_never_a_profile(key):
            return None
        info = self.files[key]
        try:
            return key.parent if _is_profile(self._file_system, key, info["size"], _stamp(info)) else None
        except FileNotFoundError:  # It was deleted after it was listed.
            return None
        except OSError:
            # Locked or archived, say. If it was meant as a profile, opening its run tells why.
            return key.parent if names.names_a_profile(key.name) else None

    def _copy_of(self, key: PurePosixPath) -> Path:
        return self._copies / key.relative_to(key.anchor)

    def _download(self, key: PurePosixPath) -> bool:
        copy, stamp = self._copy_of(key), _stamp(self.files[key])
        if copy.is_file() and (copy.stat().st_mtime, copy.stat().st_size) == (stamp, self.files[key]["size"]):
            return False
        copy.parent.mkdir(parents=True, exist_ok=True)
        part = self._copies / f"{secrets.token_hex(8)}.part"
        try:
            self._file_system.get_file(str(key), str(part))
            os.utime(part, (stamp, stamp))
            part.replace(copy)
        except FileNotFoundError:  # It was deleted after it was listed.
            copy.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"{key} could not be fetched: {error}") from error
        finally:
            part.unlink(missing_ok=True)
        return True


def _copies_folder() -> Path:
    return cache_folder().with_name("tb-itt-copies")


def _stamp(info: dict[str, Any]) -> int:
    """Stores share no field for a file's date, so a copy's date is a hash of all that they tell of it.

    It lies before 2001, so that no copy seems to have been saved after a launch.
    """
    from fsspec.utils import tokenize

    return int(tokenize(info), 16) % 10**9


@functools.lru_cache(100_000)
def _is_profile(file_system: Any, key: PurePosixPath, size: int, stamp: int) -> bool:
    if archive.is_archive(key):
        with file_system.open(str(key), block_size=END_BYTES) as file:
            return archive.may_hold_profiles(key, file, size)
    # No part of a workbook can be read without the rest.
    head_bytes = MAX_WORKBOOK_BYTES if is_workbook(key) and size <= MAX_WORKBOOK_BYTES else END_BYTES
    ends = file_system.cat_file(str(key), start=0, end=min(size, head_bytes)) if size else b""
    if size > head_bytes and not ends.startswith(GZIP_MAGIC):
        ends += file_system.cat_file(str(key), start=max(END_BYTES, (size - END_BYTES) // 4 * 4), end=size)
    return importers.recognises_excerpt(key.name, ends)


def _trim(newest: Path) -> None:
    """Drops what was fetched longest ago. It is fetched again when its run is opened."""
    with suppress(OSError):  # Another viewer is trimming too.
        files = {file: file.stat() for file in _copies_folder().rglob("*") if file.is_file()}
        used_bytes = 0
        for file in sorted(files, key=lambda file: -files[file].st_ctime):
            used_bytes += files[file].st_size
            if used_bytes > MAX_CACHE_BYTES and not file.is_relative_to(newest):
                file.unlink()
