"""Runs on S3 and other stores. What the importers read of a run is copied into the cache, and read there."""

import functools
import os
import secrets
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from tb_itt_plugin import importers, logdir
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.store.cache import MAX_CACHE_BYTES, cache_folder

# As much of each end of a file as any importer looks at to recognise it.
_END_BYTES = 128 * 1024
_TRANSFERS = 8
# Looking into a file costs a request, and a logdir can hold thousands of these.
_NEVER_PROFILES = {
    *(".bin", ".ckpt", ".distcp", ".h5", ".keras", ".npy", ".npz", ".onnx", ".parquet"),
    *(".pkl", ".pt", ".pth"),
    *(".safetensors", ".jpeg", ".jpg", ".mp4", ".png", ".wav", ".py", ".tar", ".yaml", ".yml", ".zip"),
}


def find_runs(url: str) -> list[tuple[str, str]]:
    """Each run's name and URL."""
    with _store(url) as store:
        runs = {run for run in store.owners().values() if run.is_relative_to(store.root)}
    names = sorted(run.relative_to(store.root).as_posix() for run in runs)
    return [(name, url if name == "." else f"{url.rstrip('/')}/{name}") for name in names]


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
        if key.suffix.lower() in _NEVER_PROFILES or "tfevents" in key.name:
            return None
        info = self.files[key]
        return key.parent if _is_profile(self._file_system, key, info["size"], _stamp(info)) else None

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
        finally:
            part.unlink(missing_ok=True)
        return True


def _copies_folder() -> Path:
    return cache_folder().with_name("tb-itt-copies")


def _stamp(info: dict[str, Any]) -> int:
    """Stores share no field for a file's date, so a copy's date is a hash of all that they tell of it."""
    from fsspec.utils import tokenize

    return int(tokenize(info), 16) % 2**31


@functools.lru_cache(100_000)
def _is_profile(file_system: Any, key: PurePosixPath, size: int, stamp: int) -> bool:
    ends = file_system.cat_file(str(key), start=0, end=min(size, _END_BYTES)) if size else b""
    if size > _END_BYTES:
        ends += file_system.cat_file(str(key), start=max(_END_BYTES, (size - _END_BYTES) // 4 * 4), end=size)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, key.name).write_bytes(ends)
        return importers.recognise(Path(folder, key.name)) is not None


def _trim(newest: Path) -> None:
    """Drops what was fetched longest ago. It is fetched again when its run is opened."""
    with suppress(OSError):  # Another viewer is trimming too.
        files = {file: file.stat() for file in _copies_folder().rglob("*") if file.is_file()}
        used_bytes = 0
        for file in sorted(files, key=lambda file: -files[file].st_ctime):
            used_bytes += files[file].st_size
            if used_bytes > MAX_CACHE_BYTES and not file.is_relative_to(newest):
                file.unlink()
