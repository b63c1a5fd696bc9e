"""Stream files: a header, then records of one size that each carry a check.

Pieces are read on demand and no file stays open or mapped: a long run has thousands of workers' files, and a
mapped file that something shortens would kill the viewer.
"""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tb_itt_plugin.model.recording import Ids, Ints, Mask

Words = NDArray[np.uint64]

# The magic and the number of words in a record.
STREAMS = {
    ".tasks": (b"TBITTtsk", 2),
    ".side": (b"TBITTsid", 4),
    ".samples": (b"TBITTsmp", 4),
    ".stacks": (b"TBITTstk", 4),
    ".memory": (b"TBITTmem", 4),
    ".load": (b"TBITTlod", 4),
}
END_ID = -1
VOID_ID = -2
_HEADER = struct.Struct("<8sQ16x")
_SEAL = 0xA55A
_MAX_LABELS = 1 << 24


@dataclass(frozen=True)
class StreamFile:
    path: Path
    words: int
    count: int  # The records that can be read.
    missing: int  # Those that were written and have been cut off.
    header_is_whole: bool

    @property
    def tid(self) -> int:
        return int(self.path.stem.partition("-")[0])

    def read(self, start: int, stop: int) -> Words:
        """Gives zeros, which are no whole record, for whatever has gone since the file was opened."""
        records = np.empty((stop - start, self.words), np.uint64)
        with self.path.open("rb") as file:
            file.seek(_HEADER.size + start * self.words * 8)
            records.reshape(-1)[file.readinto(records.data) // 8 :] = 0
        return records


def stream_paths(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[0-9]*-*") if _is_stream(path))


def _is_stream(path: Path) -> bool:
    return path.suffix in STREAMS and path.stem.replace("-", "", 1).isdecimal()


def open_stream(path: Path) -> StreamFile:
    magic, words = STREAMS[path.suffix]
    with path.open("rb") as file:
        head = file.read(_HEADER.size)
        stored = max(0, file.seek(0, 2) - _HEADER.size) // (words * 8)
    found_magic, sealed_count = _HEADER.unpack(head.ljust(_HEADER.size, b"\0"))
    if found_magic != magic or _fold(np.array([sealed_count], np.uint64))[0] != _SEAL:
        return StreamFile(path, words, stored, 0, header_is_whole=False)
    count = sealed_count & (1 << 48) - 1
    return StreamFile(path, words, min(count, stored), max(0, count - stored), header_is_whole=True)


def times_of(records: Words) -> Ints:
    return records.view(np.int64)[:, 0]


def label_ids_of(records: Words) -> Ids:
    return records.view(np.int32)[:, -2]


def tags_of(records: Words) -> NDArray[np.uint16]:
    """A task record's depth, or a side record's kind."""
    return records.view(np.uint16)[:, -2]


def whole(records: Words, start: int) -> Mask:
    """Which records are as they were written. The first is at position `start`."""
    folded = np.arange(start, start + len(records), dtype=np.uint64)
    for column in records.T:
        folded ^= column
    # One random record in 65,536 has the right check, so the fields must be possible too.
    ids, times = label_ids_of(records), times_of(records)
    possible = (ids >= VOID_ID) & (ids < _MAX_LABELS) & (times >= 0) & (times < 1 << 60)
    is_whole: Mask = (_fold(folded) == _SEAL) & possible & (records[:, -1] != 0)
    return is_whole


def _fold(words: Words) -> NDArray[np.uint16]:
    words ^= words >> 32
    words ^= words >> 16
    return words.astype(np.uint16)
