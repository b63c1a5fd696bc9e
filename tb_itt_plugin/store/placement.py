"""Reads a capture's tables with their ids and times shifted into its run's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tb_itt_plugin.model.arrays.columns import Array, Columns, concatenate
from tb_itt_plugin.model.recording import Ids, Mask
from tb_itt_plugin.model.tables import ID_COLUMNS, MOMENT_COLUMNS
from tb_itt_plugin.store.cache import Entry
from tb_itt_plugin.store.writer import chunk_file

# One worker's trace files each hold the same threads and counters again, and each rank the same functions.
# These columns tell that they are the same.
IDENTITIES = {
    "tracks": ("rank", "pid", "tid", "name", "process", "kind"),
    "counters": ("rank", "pid", "tid", "name", "unit"),
    "python_functions": ("name", "file", "line", "origin"),
}
_MOST_BYTES_AT_ONCE = 100_000


@dataclass(frozen=True)
class Placement:
    """Where a capture goes in its run."""

    entry: Entry
    offset_ns: int = 0
    rank: int = 0
    epoch: int | None = None  # For a file that holds no epochs of its own.
    launch: str | None = None


@dataclass
class Numbering:
    """Gives the run's id for each of a capture's, followed by -1 for the id -1."""

    _used: Counter[str] = field(default_factory=Counter)
    _known: dict[str, dict[tuple[Any, ...], int]] = field(default_factory=lambda: defaultdict(dict))

    def append(self, name: str, rows: int) -> Ids:
        ids = np.arange(self._used[name], self._used[name] + rows + 1, dtype=np.int32)
        ids[-1] = -1
        self._used[name] += rows
        return ids

    def identify(self, name: str, table: Columns) -> Ids:
        known, ids = self._known[name], next(iter(table.values())).tolist()
        repeats: Counter[tuple[Any, ...]] = Counter()
        assigned = np.full(len(ids) + 1, -1, np.int32)
        identities = zip(*(table[column].tolist() for column in IDENTITIES[name]), strict=True)
        for own, identity in zip(ids, identities, strict=True):
            repeats[identity] += 1
            assigned[own] = known.setdefault((*identity, repeats[identity]), len(known))
        return assigned


class PlacedCapture:
    """Takes the bytes of its small tables at once, so that damage to them shows now, and decodes them when asked."""

    # Columns with a few different words in many rows.
    CODED: ClassVar = {
        "step_readings": ("key",),
        **dict.fromkeys(("sample_calls", "run_samples", "sample_steps"), ("event",)),
        **dict.fromkeys(("stack_samples", "collections"), ("part",)),
    }

    def __init__(self, placement: Placement, numbering: Numbering) -> None:
        self._placement, entry = placement, placement.entry
        self.files: dict[str, list[str]] = defaultdict(list)
        self.rows: Counter[str] = Counter()
        for name in entry.files:
            self.files[name.partition(".")[0]].append(name)
        self._taken: dict[str, bytes] = {}
        for table, names in self.files.items():
            stored = [entry.files[name] for name in names]
            self.rows[table] = sum([own.rows for own in stored])
            if table != "slices" and sum([own.size for own in stored]) <= _MOST_BYTES_AT_ONCE:
                self._taken |= {name: entry.read(name) for name in names}
        self.chunks = self.rows["chunks"]
        self._ids = {
            name: numbering.identify(name, concatenate([*map(self._own, self.files[name])]))
            if name in IDENTITIES and self.files[name]
            else numbering.append(name, self.rows[name])
            for name in set(ID_COLUMNS.values())
        }

    def read(self, file: str, code: Callable[[str | None], int]) -> Columns:
        return self._shifted(self._own(file, code))

    def chunk(self, number: int) -> Columns:
        return self._shifted(self._own(chunk_file(number)))

    def has_any(self, column: str, wanted: Mask) -> bool:
        return bool(wanted[self._ids[ID_COLUMNS[column]][:-1]].any())

    def files_with(self, table: str, wanted: Mapping[str, Mask]) -> list[str]:
        """Those that may have rows with wanted values in all of these columns."""

        def may_have(column: str, ranges: list[tuple[int, int]]) -> bool:
            return any(before[column][high + 1] > before[column][low] for low, high in ranges)

        # How many of the capture's own values before each are wanted.
        before = {
            column: [
                0,
                *np.cumsum(
                    mask[self._ids[ID_COLUMNS[column]][:-1]] if column in ID_COLUMNS else mask
                ).tolist(),
            ]
            for column, mask in wanted.items()
        }
        files = self._placement.entry.files
        return [
            name
            for name in self.files[table]
            if all(
                may_have(column, ranges) for column, ranges in files[name].ranges.items() if column in wanted
            )
        ]

    def _own(self, file: str, code: Callable[[str | None], int] | None = None) -> Columns:
        data = self._taken.get(file) or self._placement.entry.read(file)
        coded = self.CODED.get(file.partition(".")[0], ())
        stored = pq.ParquetFile(pa.BufferReader(data), read_dictionary=coded, pre_buffer=False)
        table = stored.reader.read_all(use_threads=False)
        columns = {
            name: _codes(column, code) if code and name in coded else _values(column)
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
        for name, value in (("rank", self._placement.rank), ("epoch", self._placement.epoch)):
            if name in columns and value is not None and columns[name].dtype == object:
                filled = [value if own is None else own for own in columns[name]]
                columns[name] = np.array(filled, np.int32 if name == "rank" else np.int64)
        return columns

    def _shifted(self, table: Columns) -> Columns:
        for name, values in table.items():
            if name in ID_COLUMNS:
                table[name] = self._ids[ID_COLUMNS[name]].take(values)
            elif name in MOMENT_COLUMNS and self._placement.offset_ns:
                table[name] = values + self._placement.offset_ns
        return table


def _values(column: pa.ChunkedArray) -> Array:
    if column.null_count and pa.types.is_integer(column.type):
        # As floats, they would lose digits.
        return np.array(column.to_pylist(), object)
    return column.to_numpy()  # type: ignore[no-any-return]


def _codes(column: pa.ChunkedArray, code: Callable[[str | None], int]) -> Ids:
    pieces = []
    for chunk in column.chunks:
        codes = np.array([*map(code, chunk.dictionary.to_pylist()), code(None)], np.int32)
        indices = chunk.indices.to_numpy(zero_copy_only=False)
        pieces.append(
            codes.take(np.nan_to_num(indices, nan=-1).astype(np.int32) if chunk.null_count else indices)
        )
    return np.concatenate(pieces)
