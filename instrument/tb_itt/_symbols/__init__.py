"""Tells which function, and which kind of instruction, each sampled place in a capture is."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_THREADING_RUNTIME = re.compile(r"lib(gomp|iomp5|omp|tbb)\b")


class Code(NamedTuple):
    """A label of the kind "code"."""

    kind: str  # "library" or "kernel"
    name: str  # A library's path.
    detail: str  # A library's build ID, or a kernel's offset and size in the file `code`.

    @property
    def library(self) -> str:
        return PurePosixPath(self.name).name if self.kind == "library" else "oneDNN (generated)"

    @property
    def spins(self) -> bool:
        return bool(_THREADING_RUNTIME.match(self.library))


class Place(NamedTuple):
    function: str | None
    work: str | None  # See `instructions`.


def resolve(folder: Path, code: Code, offsets: Iterable[int], *, is_loaded: bool) -> dict[int, Place] | None:
    """None if the library is not on this machine. One that `is_loaded` in this process needs no build ID."""
    from tb_itt._symbols import elf, names

    ordered = sorted(offsets)
    if code.kind == "kernel":
        kernel = _kernel_bytes(folder, code.detail)
        return {offset: Place(code.name, _work(lambda a, b: kernel[a:b], 0, offset)) for offset in ordered}
    with elf.open_library(code.name, code.detail, is_loaded) as library:
        if library is None:
            return None
        functions = library.functions_near(ordered)
        starts = [function.start for function in functions]
        places = {}
        for offset in ordered:
            function = _holding(functions, starts, offset)
            work = _work(library.read, function.start if function else 0, offset)
            places[offset] = Place(names.readable(function.symbol) if function else None, work)
        return places


class Function(NamedTuple):
    start: int
    size: int
    symbol: str


def _holding(functions: Sequence[Function], starts: Sequence[int], offset: int) -> Function | None:
    index = bisect_right(starts, offset) - 1
    return functions[index] if index >= 0 and offset < starts[index] + functions[index].size else None


def _work(read: Callable[[int, int], bytes], function_start: int, offset: int) -> str | None:
    from tb_itt._symbols import instructions

    start = max(function_start, offset - instructions.RUN_UP_BYTES)
    before = read(start, offset)
    return instructions.work_of_last(before) if len(before) == offset - start else None


def _kernel_bytes(folder: Path, place: str) -> bytes:
    try:
        offset, size = map(int, place.split())
        with (folder / "code").open("rb") as file:
            file.seek(offset)
            return file.read(min(size, 1 << 26))
    except (OSError, ValueError):
        return b""
