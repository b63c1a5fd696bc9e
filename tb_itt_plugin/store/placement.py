"""Reads a capture's tables with their ids and times shifted into its run's."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tb_itt_plugin.model.arrays.columns import Array, Columns
from tb_itt_plugin.model.recording import Ids, Mask
from tb_itt_plugin.model.tables import ID_COLUMNS, MOMENT_COLUMNS, SCHEMAS
from tb_itt_plugin.store.cache import Entry
from tb_itt_plugin.store.writer import chunk_file

# One worker's trace files each hold the same threads and counters again, and each rank the same functions.
# These columns tell that they are the same.
IDENTITIES = {
    "tracks": ("rank", "pid", "tid", "name", "process", "kind"),
    "counters": ("rank", "pid", "tid", "name", "unit"),
    "python_functions": ("name", "file", "line", "origin"),
}
# Columns with a few different words in many rows.
CODED = {
    "step_readings": ("key",),
    **dict.fromkeys(("sample_calls", "run_samples", "sample_steps"), ("event",)),
    **dict.fromkeys(("stack_samples", "collections"), ("part",)),
}
_MOST_BYTES_AT_ONCE = 100_000

# Gives a word's number.
Coder = Callable[[str | None], int]


@dataclass(frozen=True)
class Placement:
    """Where a capture goes in its run."""

    entry: Entry
    offset_ns: int = 0
    rank: int = 0
    epoch: int | None = None  # For a file that holds no epochs of its own.
    launch: str | None = None


class StoredCapture:
    """Takes the bytes of its small tables at once, so that damage to them shows now, and decodes them when asked."""

    def __init__(self, placement: Placement) -> None:
        self.placement, entry = placement, placement.entry
        self.files: dict[str, list[str]] = defaultdict(list)
        self.rows: Counter[str] = Counter()
        for name in entry.files:
            self.files[name.partition(".")[0]].append(name)
        self._taken: dict[str, bytes] = {}
        for table, names in self.files.items():
            if table != "slices":
                stored = [entry.files[name] for name in names]
                self.rows[table] = sum([own.rows for own in stored])
                if sum([own.size for own in stored]) <= _MOST_BYTES_AT_ONCE:
                    self._taken |= {name: entry.read(name) for name in names}

    def decoded(self, file: str, code: Coder | None = None, names: Sequence[str] = ()) -> Columns:
        """With its own ids and times. Without `names`, all its columns."""
        data, kind = self._taken.get(file) or self.placement.entry.read(file), file.partition(".")[0]
        coded = CODED.get(kind, ())
        stored = pq.ParquetFile(pa.BufferReader(data), read_dictionary=coded, pre_buffer=False)
        places = [place for place, name in enumerate(SCHEMAS[kind]) if name in names]
        table = stored.reader.read_all(places or None, use_threads=False)
        columns = {
            name: _codes(column, code) if code and name in coded else _values(column)
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
        for name, value in (("rank", self.placement.rank), ("epoch", self.placement.epoch)):
            if name in columns and value is not None and columns[name].dtype == object:
                filled = [value if own is None else own for own in columns[name]]
                columns[name] = np.array(filled, np.int32 if name == "rank" else np.int64)
        return columns


class Numbering:
    """The run's ids for those of its captures. A table's are worked out when first needed."""

    def __init__(self, captures: Sequence[StoredCapture]) -> None:
        self._captures = captures
        self._ids: dict[str, list[Ids]] = {}

    def ids(self, table: str) -> list[Ids]:
        """For each capture, indexed by its own id, and followed by -1 for the id -1."""
        if table not in self._ids:
            self._ids[table] = list(self._identified(table) if table in IDENTITIES else self._appended(table))
        return self._ids[table]

    def _appended(self, table: str) -> Iterator[Ids]:
        used = 0
        for capture in self._captures:
            ids = np.arange(used, used + capture.rows[table] + 1, dtype=np.int32)
            ids[-1] = -1
            used += capture.rows[table]
            yield ids

    def _identified(self, table: str) -> Iterator[Ids]:
        known: dict[tuple[Any, ...], int] = {}
        names = (next(iter(SCHEMAS[table])), *IDENTITIES[table])
        for capture in self._captures:
            repeats: dict[tuple[Any, ...], int] = {}
            ids = np.full(capture.rows[table] + 1, -1, np.int32)
            for file in capture.files[table]:
                rows = capture.decoded(file, names=names)
                found = []
                for identity in zip(*(rows[name].tolist() for name in names[1:]), strict=True):
                    repeats[identity] = repeat = repeats.get(identity, 0) + 1
                    found.append(known.setdefault((identity, repeat), len(known)))
                ids[rows[names[0]]] = found
            yield ids


class PlacedCapture:
    def __init__(self, stored: StoredCapture, numbering: Numbering, place: int) -> None:
        self._stored, self._numbering, self._place = stored, numbering, place
        self.files, self.rows, self.chunks = stored.files, stored.rows, stored.rows["chunks"]

    def read(self, file: str, code: Coder, names: Sequence[str] = ()) -> Columns:
        return self._shifted(self._stored.decoded(file, code, names))

    def chunk(self, number: int) -> Columns:
        return self._shifted(self._stored.decoded(chunk_file(number)))

    def has_any(self, column: str, wanted: Mask) -> bool:
        return bool(self._as_own(column, wanted).any())

    def files_with(self, table: str, wanted: Mapping[str, Mask]) -> list[str]:
        """Those that may have rows with wanted values in all of these columns."""
        names, files = self.files[table], self._stored.placement.entry.files
        for column, mask in wanted.items():
            if names and column in files[names[0]].ranges:
                values = np.flatnonzero(self._as_own(column, mask)).tolist()
                names = [name for name in names if _has_any(files[name].ranges[column], values)]
        return names

    def _ids(self, column: str) -> Ids:
        return self._numbering.ids(ID_COLUMNS[column])[self._place]

    def _as_own(self, column: str, wanted: Mask) -> Mask:
        return wanted[self._ids(column)[:-1]] if column in ID_COLUMNS else wanted

    def _shifted(self, table: Columns) -> Columns:
        offset_ns = self._stored.placement.offset_ns
        for name, values in table.items():
            # The first capture's ids come first, unless they are told by their identities.
            if name in ID_COLUMNS and (self._place or ID_COLUMNS[name] in IDENTITIES):
                table[name] = self._ids(name).take(values)
            elif name in MOMENT_COLUMNS and offset_ns:
                table[name] = values + offset_ns
        return table


def _has_any(ranges: list[tuple[int, int]], rising: list[int]) -> bool:
    return any(bisect_left(rising, low) < bisect_right(rising, high) for low, high in ranges)


def _values(column: pa.ChunkedArray) -> Array:
    if column.null_count and pa.types.is_integer(column.type):
        # As floats, they would lose digits.
        return np.array(column.to_pylist(), object)
    return column.to_numpy()  # type: ignore[no-any-return]


def _codes(column: pa.ChunkedArray, code: Coder) -> Ids:
    pieces = []
    for chunk in column.chunks:
        codes = np.array([*map(code, chunk.dictionary.to_pylist()), code(None)], np.int32)
        indices = chunk.indices.to_numpy(zero_copy_only=False)
        pieces.append(
            codes.take(np.nan_to_num(indices, nan=-1).astype(np.int32) if chunk.null_count else indices)
        )
    return np.concatenate(pieces)
