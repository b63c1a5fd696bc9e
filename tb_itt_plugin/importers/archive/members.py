"""The files in a zip or tar archive, one after another."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath, PurePosixPath
from typing import IO, Any, NamedTuple

from tb_itt_plugin.importers.packing import check_zip

# What the libraries raise for a damaged archive.
DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)

_TARS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".tar": lambda file: file,
    ".tar.gz": gzip.open,
    ".tgz": gzip.open,
    ".tar.bz2": bz2.open,
    ".tar.xz": lzma.open,
}


class Member(NamedTuple):
    path: PurePosixPath  # As the archive has it, so it may lead anywhere.
    open: Callable[[], IO[bytes]]  # Before the next member is asked for.


def suffix_of(path: PurePath) -> str | None:
    """None for what is no archive. Checkpoints and workbooks are zip files too, so the content cannot tell."""
    return next((suffix for suffix in (".zip", *_TARS) if path.name.lower().endswith(suffix)), None)


def members_of(file: IO[bytes], suffix: str, size: int, on_read: Callable[[int], None]) -> Iterator[Member]:
    """Leaves out links. A tar has no index, so `on_read` hears how far it has been unpacked, and may raise."""
    if suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            check_zip(archive, size)
            for entry in archive.infolist():
                # Windows' tools have written backslashes.
                name = entry.filename.replace("\\", "/")
                if not name.endswith("/"):
                    yield Member(PurePosixPath(name), partial(archive.open, entry))
        return
    stream: Any = _Counted(_TARS[suffix](file), on_read)
    with tarfile.open(fileobj=stream, mode="r|") as tar:
        for each in tar:
            if each.isfile() and (content := tar.extractfile(each)):
                yield Member(PurePosixPath(each.name.replace("\\", "/")), lambda content=content: content)  # type: ignore[misc]
    # The packing's checksum comes last.
    while stream.read(1 << 20):
        pass


class _Counted:
    def __init__(self, file: IO[bytes], on_read: Callable[[int], None]) -> None:
        self._file, self._on_read = file, on_read

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self._on_read(self._file.tell())
        return data
