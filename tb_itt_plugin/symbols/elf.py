"""A 64-bit shared library's functions and bytes. The program waits for this, and importing a parser takes as long."""

import os
import re
import struct
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import compress, repeat
from operator import add, ne
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

# The magic, the places of the segments' and sections' headers, and their numbers.
_HEADER = struct.Struct("<6s26xQQ8xH2xH2x")
_MAGIC = b"\x7fELF\2\1"
_SEGMENT = struct.Struct("<I4xQQ8xQ8xQ")
_SECTION = struct.Struct("<4xI16xQQI12xQ")
_NOTE = struct.Struct("<III")
_LOADED, _NOTES, _BUILD_ID = 1, 4, 3
_FUNCTION_TYPES = (2, 10)  # Plain, and chosen at load time.
_SYMBOL_TABLES = (2, 11)  # All symbols, and the exported ones.
_SYMBOLS_A_PIECE = 1 << 16
_LONGEST_SYMBOL = 16_384


class Function(NamedTuple):
    start: int
    size: int
    symbol: str


class _Segment(NamedTuple):
    kind: int
    position: int
    address: int
    size: int
    alignment: int


class _Section(NamedTuple):
    kind: int
    position: int
    size: int
    link: int
    entry_size: int


class Library:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, os.fstat(file.fileno()).st_size
        magic, segments_at, sections_at, segments, sections = _HEADER.unpack(self._bytes_at(0, _HEADER.size))
        if magic != _MAGIC:
            raise ValueError("It is no library of x86-64.")
        self._segments = [_Segment(*own) for own in self._headers(_SEGMENT, segments_at, segments)]
        self._sections = [_Section(*own) for own in self._headers(_SECTION, sections_at, sections)]

    @property
    def build_id(self) -> str:
        for segment in (own for own in self._segments if own.kind == _NOTES):
            notes, at, unit = self._bytes_at(segment.position, segment.size), 0, max(segment.alignment, 4)
            while at + _NOTE.size <= len(notes):
                name_size, size, kind = _NOTE.unpack_from(notes, at)
                name_end = at + _NOTE.size + name_size
                start = name_end + -name_end % unit
                if kind == _BUILD_ID and notes[at + _NOTE.size : name_end] == b"GNU\0":
                    return notes[start : start + size].hex()
                at = start + size + -size % unit
        return ""

    def read(self, start: int, stop: int) -> bytes:
        for own in self._segments:
            if own.kind == _LOADED and own.address <= start <= stop <= own.address + own.size:
                return self._bytes_at(start - own.address + own.position, stop - start)
        return b""

    def functions_near(self, offsets: Sequence[int]) -> list[Function]:
        """In order. torch has half a million symbols, too many to parse one by one, so they are sifted as words."""
        table = next((own for kind in _SYMBOL_TABLES for own in self._sections if own.kind == kind), None)
        if not offsets or table is None or table.entry_size != 24 or table.link >= len(self._sections):
            return []
        strings, found = self._sections[table.link].position, {}
        for at in range(0, min(table.size, self._size), 24 * _SYMBOLS_A_PIECE):
            piece = self._bytes_at(table.position + at, min(24 * _SYMBOLS_A_PIECE, table.size - at))
            for head, start, size in _symbols_holding(offsets, piece[: len(piece) // 24 * 24]):
                if head >> 32 & 0xF in _FUNCTION_TYPES:
                    text = self._bytes_at(strings + (head & 0xFFFFFFFF), _LONGEST_SYMBOL)
                    found[start] = Function(start, size, text.partition(b"\0")[0].decode(errors="replace"))
        return sorted(found.values())

    def _headers(self, layout: struct.Struct, position: int, number: int) -> Iterator[tuple[int, ...]]:
        return layout.iter_unpack(self._bytes_at(position, number * layout.size))

    def _bytes_at(self, position: int, size: int) -> bytes:
        position = min(position, self._size)
        self._file.seek(position)
        return self._file.read(min(size, self._size - position))


def _symbols_holding(offsets: Sequence[int], table: bytes) -> list[memoryview]:
    """The three words of each. No Python code runs for the others."""
    # First by the second 16 bits of the start and of the size: those near an offset, and those that are large.
    regions = {f"\\u{(offset >> 16) - back & 0x7FFF:04x}" for offset in offsets for back in (0, 1)}
    letters = bytearray(len(table) // 12)
    # Without their top bit they are letters, which `re` sifts ten times faster than a set does numbers.
    letters[::2], letters[1::2] = table[10::24], table[11::24].translate(bytes(range(128)) * 2)
    near: Iterator[re.Match[Any]] = re.finditer(f"[{''.join(sorted(regions))}]", letters.decode("utf-16-le"))
    large = (re.finditer(rb"[^\0]", table[place::24]) for place in (18, 19))
    rows, words = (
        sorted({own.start() for found in (near, *large) for own in found}),
        memoryview(table).cast("Q"),
    )
    starts, sizes = (list(map(words[field::3].__getitem__, rows)) for field in (1, 2))
    before_start, before_end = (
        map(bisect_left, repeat(offsets), own) for own in (starts, map(add, starts, sizes))
    )
    return [words[3 * row : 3 * row + 3] for row in compress(rows, map(ne, before_start, before_end))]


@contextmanager
def open_library(path: str, build_id: str, has_just_run: bool) -> Iterator[Library | None]:
    """Gives None unless the file is the very build that was sampled."""
    with ExitStack() as stack:
        try:
            is_file = (build_id or has_just_run) and Path(path).is_file()
            library = Library(stack.enter_context(Path(path).open("rb"))) if is_file else None
            if library and library.build_id != build_id:
                library = None
        except (OSError, ValueError, struct.error):
            library = None
        yield library
