"""A shared library's functions and bytes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.common.utils import struct_parse
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import NoteSegment

_FUNCTION_TYPES = (2, 10)  # Plain, and chosen at load time.
_SYMBOL_TABLES = ("SHT_SYMTAB", "SHT_DYNSYM")
_SYMBOLS_A_PIECE = 1 << 16
_LONGEST_SYMBOL = 16_384


class Function(NamedTuple):
    start: int
    size: int
    symbol: str


class Library:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, os.fstat(file.fileno()).st_size
        self._elf: Any = ELFFile(file)
        self._segments = self._headers(self._elf.structs.Elf_Phdr, "e_phoff", self._elf.num_segments())
        self._sections = self._headers(self._elf.structs.Elf_Shdr, "e_shoff", self._elf.num_sections())

    @property
    def build_id(self) -> str:
        segments = (
            NoteSegment(own, self._file, self._elf) for own in self._segments if own.p_type == "PT_NOTE"
        )
        notes = (note for segment in segments for note in segment.iter_notes())
        return next((note["n_desc"] for note in notes if note["n_type"] == "NT_GNU_BUILD_ID"), "")

    def read(self, start: int, stop: int) -> bytes:
        for segment in (own for own in self._segments if own.p_type == "PT_LOAD"):
            if segment.p_vaddr <= start <= stop <= segment.p_vaddr + segment.p_filesz:
                return self._bytes_at(start - segment.p_vaddr + segment.p_offset, stop - start)
        return b""

    def functions_near(self, offsets: Sequence[int]) -> list[Function]:
        """In order. torch has half a million symbols, too many to parse one by one, so they are sifted as words."""
        sections = self._sections
        table = next((own for kind in _SYMBOL_TABLES for own in sections if own.sh_type == kind), None)
        if not offsets or table is None or table["sh_entsize"] != 24 or table.sh_link >= len(sections):
            return []
        strings = sections[table.sh_link].sh_offset
        found = {}
        for at in range(0, min(table["sh_size"], self._size), 24 * _SYMBOLS_A_PIECE):
            piece = self._bytes_at(table["sh_offset"] + at, min(24 * _SYMBOLS_A_PIECE, table["sh_size"] - at))
            for head, start, size in _symbols_holding(offsets, piece):
                if head >> 32 & 0xF in _FUNCTION_TYPES:
                    text = self._bytes_at(strings + (head & 0xFFFFFFFF), _LONGEST_SYMBOL)
                    found[start] = Function(start, size, text.partition(b"\0")[0].decode(errors="replace"))
        return sorted(found.values())

    def _headers(self, layout: Any, place: str, number: int) -> list[Any]:
        """pyelftools' own iterators parse every hash table on their way, which is slow in a large library."""
        self._file.seek(self._elf[place])
        return [struct_parse(layout, self._file) for _ in range(number)]

    def _bytes_at(self, position: int, size: int) -> bytes:
        position = min(position, self._size)
        self._file.seek(position)
        return self._file.read(min(size, self._size - position))


def _symbols_holding(offsets: Sequence[int], table: bytes) -> list[list[int]]:
    """The three words of each."""
    symbols, places = (
        np.frombuffer(table, "<u8", len(table) // 24 * 3).reshape(-1, 3),
        np.array(offsets, "<u8"),
    )
    starts = symbols[:, 1]
    following = places.take(np.searchsorted(places, starts), mode="clip")
    holding: list[list[int]] = symbols[(following - starts < symbols[:, 2]) & (starts <= following)].tolist()
    return holding


@contextmanager
def open_library(path: str, build_id: str, has_just_run: bool) -> Iterator[Library | None]:
    """Gives None unless the file is the very build that was sampled."""
    with ExitStack() as stack:
        try:
            is_file = (build_id or has_just_run) and Path(path).is_file()
            library = Library(stack.enter_context(Path(path).open("rb"))) if is_file else None
            if library and library.build_id != build_id:
                library = None
        except (OSError, ValueError, OverflowError, ELFError):
            library = None
        yield library
