"""The captures of one launch as one set of tables: SQL for the small ones, arrays for the slices."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from cachetools import LRUCache, cached

from tb_itt_plugin.model.columns import Columns
from tb_itt_plugin.model.tables import SCHEMAS
from tb_itt_plugin.store.placement import Numbering, PlacedCapture, Placement

Parameters = Mapping[str, Any]

_Result = tuple[list[str], list[tuple[Any, ...]]]

_STATEMENT = re.compile(r"^CREATE (?:TABLE|VIEW) (\w+).*?;$", re.MULTILINE | re.DOTALL)
# A thread or counter that goes on from one capture into the next has a row from each.
_MERGED = {
    "counters": "SELECT DISTINCT * FROM stored",
    "tracks": """SELECT * EXCLUDE (host, rows, slices), max(host) AS host, max(rows) AS rows,
        sum(slices)::BIGINT AS slices FROM stored GROUP BY ALL""",
}
_DECODED_CHUNKS = 8
# The tables never change, and the views of a selection ask much the same. One budget, in cells, serves all runs.
RESULTS: LRUCache[Any, _Result] = LRUCache(1_000_000, lambda result: 50 + len(result[0]) * len(result[1]))


@cached(RESULTS, key=lambda *arguments: arguments[:-1], condition=threading.Condition())
def _remembered(identity: object, sql: str, parameters: str, execute: Callable[[], _Result]) -> _Result:
    return execute()


class Database:
    """A table is made when a query first names it, so a view pays only for what it reads."""

    def __init__(self, placements: Sequence[Placement], definitions: str) -> None:
        """`definitions` has statements that each create a table or view from those before it."""
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_access": False,
            }
        )
        self._identity = object()
        numbering = Numbering()
        self._captures = [PlacedCapture(placement, numbering) for placement in placements]
        self._chunks = [(capture, chunk) for capture in self._captures for chunk in range(capture.chunks)]
        self.chunk = lru_cache(_DECODED_CHUNKS)(self._read_chunk)

        self._making = threading.RLock()
        self._unmade: dict[str, str | None] = dict.fromkeys(SCHEMAS.keys() - {"slices"})
        self._unmade |= {statement[1]: statement[0] for statement in _STATEMENT.finditer(definitions)}

    def rows(self, sql: str, parameters: Parameters | None = None) -> list[tuple[Any, ...]]:
        return list(self._fetch(sql, parameters)[1])

    def records(self, sql: str, parameters: Parameters | None = None) -> list[dict[str, Any]]:
        names, rows = self._fetch(sql, parameters)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def columns(self, sql: str, parameters: Parameters | None = None) -> Columns:
        """A column of numbers with nulls comes as floats with NaN; one of text, as objects with None."""
        with self._cursor_for(sql) as cursor:
            return _numpy(cursor.sql(sql, params=_used(sql, parameters)).to_arrow_table())

    def _fetch(self, sql: str, parameters: Parameters | None) -> _Result:
        used = _used(sql, parameters)
        return _remembered(self._identity, sql, repr(used), lambda: self._execute(sql, used))

    def _execute(self, sql: str, parameters: Parameters) -> _Result:
        with self._cursor_for(sql) as cursor:
            rows = cursor.execute(sql, parameters).fetchall()
            return [column[0] for column in cursor.description], rows

    def _cursor_for(self, sql: str) -> duckdb.DuckDBPyConnection:
        # A column that is named like a table costs only time.
        for name in self._unmade.keys() & re.findall(r"\w+", sql):
            with self._making:
                if name in self._unmade:
                    self._make(name, self._unmade[name])
                    del self._unmade[name]
        return self._connection.cursor()

    def _make(self, name: str, statement: str | None) -> None:
        if statement:
            with self._cursor_for(statement.split(name, 1)[1]) as cursor:
                cursor.execute(statement)
            return
        with self._connection.cursor() as cursor:
            cursor.register("stored", pa.concat_tables(each.take_table(name) for each in self._captures))
            cursor.execute(f"CREATE TABLE {name} AS {_MERGED.get(name, 'FROM stored')}")

    def _read_chunk(self, chunk: int) -> Columns:
        capture, own_number = self._chunks[chunk]
        return _numpy(capture.chunk(own_number))


def _used(sql: str, parameters: Parameters | None) -> dict[str, Any]:
    """DuckDB refuses parameters that a statement does not name."""
    return {name: value for name, value in (parameters or {}).items() if f"${name}" in sql}


def _numpy(table: pa.Table) -> Columns:
    return {name: np.asarray(column) for name, column in zip(table.column_names, table.columns, strict=True)}
