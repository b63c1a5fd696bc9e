"""Writes a capture's tables as Parquet files, holding only a bounded number of rows."""

import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tb_itt_plugin.model.columns import Columns, length
from tb_itt_plugin.model.tables import SCHEMAS

ARROW_SCHEMAS = {
    table: pa.schema([(name, pa.type_for_alias(kind)) for name, kind in columns.items()])
    for table, columns in SCHEMAS.items()
}

_BUFFERED_ROWS = 250_000
# Default encodings take twice the room.
_ENCODINGS = {
    "start_ns": "DELTA_BINARY_PACKED",
    "time_ns": "DELTA_BINARY_PACKED",
    **dict.fromkeys(("duration_ns", "child_ns", "total_ns", "self_ns", "max_ns"), "BYTE_STREAM_SPLIT"),
}


def chunk_file(chunk: int) -> str:
    return f"slices.{chunk}.parquet"


class Writer:
    """Files are named `<table>.<number>.parquet`. `previous` is the folder that `adopt` takes files from."""

    def __init__(self, folder: Path, previous: Path | None = None) -> None:
        self._folder = folder
        self._previous = previous
        self._files: list[str] = []
        self._buffers: dict[str, list[pa.Table]] = defaultdict(list)
        # Compression releases the GIL, so it overlaps with the next chunk's arithmetic.
        self._background = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def adopt(self, files: Sequence[str]) -> None:
        for name in files:
            assert self._previous
            os.link(self._previous / name, self._folder / name)
        self._files += files

    def append(self, table: str, columns: Columns | None) -> None:
        if columns and length(columns):
            self._buffer(table, _arrow(table, [columns[name] for name in SCHEMAS[table]]))

    def append_rows(self, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
        if rows:
            self._buffer(table, _arrow(table, list(zip(*rows, strict=True))))

    def write_chunk(self, chunk: int, slices: Columns) -> None:
        self._write(chunk_file(chunk), _arrow("slices", [slices[name] for name in SCHEMAS["slices"]]))

    def flush(self) -> tuple[str, ...]:
        """Gives the names of all files so far."""
        for table in list(self._buffers):
            self._write_buffer(table)
        self._wait()
        return tuple(self._files)

    def close(self) -> None:
        self._background.shutdown()

    def _buffer(self, table: str, rows: pa.Table) -> None:
        self._buffers[table].append(rows)
        if sum(map(len, self._buffers[table])) >= _BUFFERED_ROWS:
            self._write_buffer(table)

    def _write_buffer(self, table: str) -> None:
        self._write(f"{table}.{len(self._files)}.parquet", pa.concat_tables(self._buffers.pop(table)))

    def _write(self, name: str, rows: pa.Table) -> None:
        self._wait()
        self._files.append(name)
        encodings = {column: _ENCODINGS[column] for column in rows.column_names if column in _ENCODINGS}
        self._writing = self._background.submit(
            pq.write_table,
            rows,
            self._folder / name,
            compression="zstd",
            use_dictionary=[column for column in rows.column_names if column not in encodings],
            column_encoding=encodings,
            write_statistics=False,
            write_page_checksum=True,
        )

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()


def _arrow(table: str, columns: list[Any]) -> pa.Table:
    schema = ARROW_SCHEMAS[table]
    arrays = [pa.array(values, type=field.type) for values, field in zip(columns, schema, strict=True)]
    return pa.Table.from_arrays(arrays, schema=schema)
