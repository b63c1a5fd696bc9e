"""Writes a capture's tables as Parquet files, holding only a bounded number of rows."""

import os
import shutil
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tb_itt_plugin.model.arrays.columns import Array, Columns, length, take
from tb_itt_plugin.model.tables import SCHEMAS
from tb_itt_plugin.store.cache import StoredFile

# Columns that can hold no null are written faster.
ARROW_SCHEMAS = {
    table: pa.schema([(name, pa.type_for_alias(kind), table != "slices") for name, kind in columns.items()])
    for table, columns in SCHEMAS.items()
}

_BUFFERED_ROWS = 100_000
# Fewer are written again with each reload of a growing run, which would otherwise leave thousands of tiny files.
_LEAST_SETTLED_ROWS = 20_000
# The columns by which a question can pass over the files of a large table.
_RANGED = {
    **dict.fromkeys(("calls", "durations", "sample_calls"), ("period", "track")),
    "step_calls": ("step",),
    "coarse_slices": ("chunk", "track", "last_zoom"),
}
_MOST_RANGES = 4
_RANGED_ROWS = 10_000
# The few coarse slices that show when minutes fill the screen have files of their own.
_FAR_ZOOM = 26
# Numbers take half the room and time of the default dictionary if their bytes are split, or rising ones subtracted.
_ENCODINGS = {
    table: {
        name: "DELTA_BINARY_PACKED" if name in ("start_ns", "time_ns") else "BYTE_STREAM_SPLIT"
        for name, kind in columns.items()
        if kind not in ("string", "bool")
    }
    for table, columns in SCHEMAS.items()
}
# Setting up the compression of each column takes longer than writing a smaller table.
_LEAST_COMPRESSED_BYTES = 32 << 10


def chunk_file(chunk: int) -> str:
    return f"slices.{chunk}.parquet"


@dataclass(frozen=True)
class Written:
    """What a writer has been given up to some moment: files, and the rows that are in none yet."""

    files: Mapping[str, StoredFile] = field(default_factory=dict)
    rows: Mapping[str, pa.Table] = field(default_factory=dict)


class Writer:
    """Files are named `<table>.<number>.parquet`. `previous` is the folder that `adopt` takes files from."""

    def __init__(self, folder: Path, previous: Path | None = None) -> None:
        self._folder = folder
        self._previous = previous
        self._files: dict[str, StoredFile] = {}
        self._buffers: dict[str, list[pa.Table]] = defaultdict(list)
        self._buffered: Counter[str] = Counter()  # Rows.
        self._numbers: Counter[str] = Counter()  # Of the next files.

    def adopt(self, written: Written) -> None:
        for name in written.files:
            assert self._previous
            try:
                os.link(self._previous / name, self._folder / name)
            except OSError:  # FAT, and many network and FUSE filesystems, have no hard links.
                shutil.copyfile(self._previous / name, self._folder / name)
        self._files |= written.files
        self._numbers.update(name.partition(".")[0] for name in written.files)
        self._buffers |= {table: [rows] for table, rows in written.rows.items()}
        self._buffered.update({table: len(rows) for table, rows in written.rows.items()})

    def append(self, table: str, columns: Columns | None, **texts: str) -> None:
        """`texts` are the columns that have the same in every row."""
        if columns and table == "coarse_slices":
            is_far = columns["last_zoom"] >= _FAR_ZOOM
            self.append(f"{table}.far", take(columns, is_far))
            columns = take(columns, ~is_far)
        if columns and (rows := length(columns)):
            given = columns | {
                name: pa.repeat(pa.scalar(text, pa.string()), rows) for name, text in texts.items()
            }
            kind = table.partition(".")[0]
            self._buffer(table, _arrow(kind, [given[name] for name in SCHEMAS[kind]]))

    def append_rows(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        rows = iter(rows)
        while some := list(islice(rows, _BUFFERED_ROWS // 4)):
            self._buffer(table, _arrow(table, list(zip(*some, strict=True))))

    def write_chunk(self, chunk: int, slices: Columns) -> StoredFile:
        """A fork may do this, so the file counts only once `add_chunk` has been told of it."""
        return self._store(chunk_file(chunk), _arrow("slices", [slices[name] for name in SCHEMAS["slices"]]))

    def add_chunk(self, chunk: int, file: StoredFile) -> None:
        self._files[chunk_file(chunk)] = file

    def settle(self) -> Written:
        """For a later writer to adopt."""
        self._write_buffers(_LEAST_SETTLED_ROWS)
        rows = {table: pa.concat_tables(own).combine_chunks() for table, own in self._buffers.items()}
        return Written(self._files.copy(), rows)

    def flush(self) -> dict[str, StoredFile]:
        self._write_buffers(0)
        return self._files

    def _buffer(self, table: str, rows: pa.Table) -> None:
        self._buffers[table].append(rows)
        self._buffered[table] += len(rows)
        if self._buffered[table] >= _file_rows(table.partition(".")[0]):
            self._write_buffer(table)

    def _write_buffers(self, least_rows: int) -> None:
        for table in [table for table, rows in self._buffered.items() if rows >= least_rows]:
            self._write_buffer(table)

    def _write_buffer(self, table: str) -> None:
        name, rows = f"{table}.{self._numbers[table]}.parquet", pa.concat_tables(self._buffers.pop(table))
        del self._buffered[table]
        self._numbers[table] += 1
        self._files[name] = self._store(name, rows)

    def _store(self, name: str, rows: pa.Table) -> StoredFile:
        encodings = _ENCODINGS[name.partition(".")[0]]
        decoded_bytes = rows.get_total_buffer_size()
        stream = pa.BufferOutputStream()
        pq.write_table(
            rows,
            stream,
            compression="zstd" if decoded_bytes >= _LEAST_COMPRESSED_BYTES else "none",
            use_dictionary=[column for column in rows.column_names if column not in encodings],
            column_encoding=encodings,
            write_statistics=False,
            store_schema=False,
            write_batch_size=1 << 14,
        )
        data = stream.getvalue()
        size = (self._folder / name).write_bytes(data)
        ranges = {
            column: _ranges(rows[column].to_numpy()) for column in _RANGED.get(name.partition(".")[0], ())
        }
        return StoredFile(size, zlib.crc32(data), len(rows), decoded_bytes, ranges)


def _file_rows(table: str) -> int:
    # The calls of steps are read from all over a run, so small files would spare little.
    return _BUFFERED_ROWS if table not in _RANGED else _RANGED_ROWS * (4 if table == "step_calls" else 1)


def _ranges(values: Array) -> list[tuple[int, int]]:
    """A few that hold all the values. One would not do: most files have some rows of the period outside epochs."""
    low = int(values.min())
    seen = np.flatnonzero(np.bincount(values - low)) + low
    gaps = np.diff(seen)
    widest = np.sort(np.argsort(-gaps)[: min(_MOST_RANGES - 1, int((gaps > 1).sum()))])
    return [(int(own[0]), int(own[-1])) for own in np.split(seen, widest + 1)]


def _arrow(table: str, columns: list[Any]) -> pa.Table:
    schema = ARROW_SCHEMAS[table]
    arrays = [pa.array(values, type=field.type) for values, field in zip(columns, schema, strict=True)]
    return pa.Table.from_arrays(arrays, schema=schema)
