"""Looking into packed files, and how far they may expand."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tb_itt_plugin.model.notices import InputError

GZIP_MAGIC = b"\x1f\x8b"
GZIP_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile)
# Real profiles expand 10 to 40 times. Small files may expand more.
MAX_EXPANSION = 250
_FREE_EXPANSION_BYTES = 32 << 20


def check_expansion(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > max(_FREE_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes):
        raise InputError(
            f"The packed data expands more than {MAX_EXPANSION} times, which no real profile does. "
            "If you trust the file, unpack it first."
        )


def check_zip(archive: zipfile.ZipFile, packed_bytes: int) -> None:
    members = archive.infolist()
    # Only with these methods does `zipfile` stop at the size that a member declares.
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
        raise InputError("The archive is packed by another method than Deflate. Unpack it first.")
    if any(each.flag_bits & 1 for each in members):
        raise InputError("The archive has a password. Unpack it first.")
    check_expansion(sum(each.file_size for each in members), packed_bytes)


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(GZIP_MAGIC)) == GZIP_MAGIC


def is_damaged_gzip(path: Path) -> bool:
    """As far as its start shows, so that a large file costs no more than a small one."""
    if not is_gzip(path):
        return False
    try:
        with gzip.open(path) as file:
            file.read(1 << 16)
    except GZIP_DAMAGE:
        return True
    return False


def first_blocks(path: Path, most_bytes: int) -> Iterator[bytes]:
    """Of the file or, if it is gzipped, of as much as can be unpacked."""
    with (
        gzip.open(path) if is_gzip(path) else path.open("rb") as file,
        suppress(*GZIP_DAMAGE),
    ):
        # Unlike `read`, `read1` loses nothing when the stream breaks off.
        while most_bytes and (block := file.read1(min(most_bytes, 1 << 20))):
            most_bytes -= len(block)
            yield block


def head_of(path: Path, most_bytes: int) -> bytes:
    return b"".join(first_blocks(path, most_bytes))
