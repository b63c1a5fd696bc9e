"""The captures of one launch as one set of tables: SQL for the small ones, arrays for the slices."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from cachetools import LRUCache, cached

from tb_itt_plugin.model.columns import Columns
from tb_itt_plugin.store.placement import Numbering, PlacedCapture, Placement

Parameters = Mapping[str, Any]

_Result = tuple[list[str], list[tuple[Any, ...]]]

_DECODED_CHUNKS = 8
# The tables never change, and the views of a selection ask much the same. One budget, in cells, serves all runs.
RESULTS: LRUCache[Any, _Result] = LRUCache(1_000_000, lambda result: 50 + len(result[0]) * len(result[1]))


@cached(RESULTS, key=lambda *arguments: arguments[:-1], condition=threading.Condition())
def _remembered(identity: object, sql: str, parameters: str, execute: Callable[[], _Result]) -> _Result:
    return execute()


class Database:
    def __init__(self, placements: Sequence[Placement]) -> None:
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_access": False,
            }
        )
        self._identity = object()
        self._chunks: list[tuple[PlacedCapture, int]] = []
        self.chunk = lru_cache(_DECODED_CHUNKS)(self._read_chunk)

        tables: dict[str, list[pa.Table]] = defaultdict(list)
        numbering = Numbering()
        for placement in placements:
            capture = PlacedCapture(placement, numbering)
            for name, table in capture.small_tables().items():
                tables[name].append(table)
            self._chunks += [(capture, chunk) for chunk in range(len(tables["chunks"][-1]))]
        for name, pieces in tables.items():
            self._connection.from_arrow(pa.concat_tables(pieces)).create(name)
        # A thread or counter that goes on from one capture into the next has a row from each.
        self.define(
            """
            CREATE OR REPLACE TABLE counters AS SELECT DISTINCT * FROM counters;
            CREATE OR REPLACE TABLE tracks AS
            SELECT * EXCLUDE (host, rows, slices), max(host) AS host, max(rows) AS rows, sum(slices)::BIGINT AS slices
            FROM tracks GROUP BY ALL
            """
        )

    def define(self, sql: str) -> None:
        self._connection.execute(sql)

    def rows(self, sql: str, parameters: Parameters | None = None) -> list[tuple[Any, ...]]:
        return list(self._fetch(sql, parameters)[1])

    def records(self, sql: str, parameters: Parameters | None = None) -> list[dict[str, Any]]:
        names, rows = self._fetch(sql, parameters)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def columns(self, sql: str, parameters: Parameters | None = None) -> Columns:
        """A column of numbers with nulls comes as floats with NaN; one of text, as objects with None."""
        with self._connection.cursor() as cursor:
            return _numpy(cursor.sql(sql, params=_used(sql, parameters)).to_arrow_table())

    def _fetch(self, sql: str, parameters: Parameters | None) -> _Result:
        used = _used(sql, parameters)
        return _remembered(self._identity, sql, repr(used), lambda: self._execute(sql, used))

    def _execute(self, sql: str, parameters: Parameters) -> _Result:
        with self._connection.cursor() as cursor:
            rows = cursor.execute(sql, parameters).fetchall()
            return [column[0] for column in cursor.description], rows

    def _read_chunk(self, chunk: int) -> Columns:
        capture, own_number = self._chunks[chunk]
        return _numpy(capture.chunk(own_number))


def _used(sql: str, parameters: Parameters | None) -> dict[str, Any]:
    """DuckDB refuses parameters that a statement does not name."""
    return {name: value for name, value in (parameters or {}).items() if f"${name}" in sql}


def _numpy(table: pa.Table) -> Columns:
    return {name: np.asarray(column) for name, column in zip(table.column_names, table.columns, strict=True)}
