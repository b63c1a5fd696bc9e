"""A result's SQLite database, read in batches into numpy.

The schema is undocumented, and tables and columns come and go between versions. Joins go through rowids, where 0
is a valid row and -1 or NULL is none. Times count 100 ps from 2008 and are too big for a double.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tb_itt_plugin.model.recording import Ints

NONE = -1
TICKS_PER_NS = 10
UNIX_EPOCH_OFFSET_NS = 1_199_145_600 * 10**9

BATCH_ROWS = 50_000
# Reading everything takes a few SQLite instructions for each byte of the file. A view that loops takes more.
_INSTRUCTIONS_PER_BYTE = 100
_INSTRUCTIONS_PER_CHECK = 100_000


class Database:
    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        # Immutable, so that SQLite takes no lock and leaves no file, even on a read-only mount.
        self._connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True)
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        self._checks_left = path.stat().st_size * _INSTRUCTIONS_PER_BYTE // _INSTRUCTIONS_PER_CHECK + 100
        self._connection.set_progress_handler(self._is_over_budget, _INSTRUCTIONS_PER_CHECK)

    def close(self) -> None:
        self._connection.close()

    def columns(self, table: str) -> set[str]:
        """Empty for a table that does not exist."""
        return {name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", table)}

    def has_rows(self, table: str) -> bool:
        return bool(self.columns(table) and self.rows(f"SELECT 1 FROM {table} LIMIT 1"))

    def rows(self, query: str, *parameters: object) -> list[Any]:
        return self._connection.execute(query, parameters).fetchall()

    def records(self, table: str, *columns: str) -> dict[int, Any]:
        """By rowid. A missing table gives no records, and a missing column gives None."""
        present = self.columns(table)
        if not present:
            return {}
        selected = ", ".join(column if column in present else "NULL" for column in columns)
        return {row[0]: row[1:] for row in self.rows(f"SELECT rowid, {selected} FROM {table}")}

    def batches(self, table: str, *columns: str) -> Iterator[Ints]:
        """Arrays with one row for each column."""
        selected = ", ".join(f"ifnull(CAST({column} AS INTEGER), {NONE})" for column in columns)
        cursor = self._connection.execute(f"SELECT {selected} FROM {table}")
        while rows := cursor.fetchmany(BATCH_ROWS):
            yield np.array(rows, np.int64).T

    def link(self, table: str, column: str) -> "Link":
        """A foreign key. One that this version lacks leads nowhere."""
        present = column in self.columns(table)
        parts = list(self.batches(table, "rowid", column)) if present else []
        return Link(*np.concatenate([np.empty((2, 0), np.int64), *parts], axis=1))

    def _is_over_budget(self) -> bool:
        self._checks_left -= 1
        return self._checks_left < 0


class Link:
    """Maps whole arrays of rowids to values, and unknown ones to NONE."""

    def __init__(self, keys: Ints, values: Ints) -> None:
        order = np.argsort(keys)
        self._keys = np.append(keys[order], np.iinfo(np.int64).max)
        self._values = np.append(values[order], NONE)

    @classmethod
    def of(cls, mapping: dict[int, int]) -> "Link":
        return cls(np.array(list(mapping), np.int64), np.array(list(mapping.values()), np.int64))

    def __call__(self, keys: Ints) -> Ints:
        position = np.searchsorted(self._keys, keys)
        return np.where(self._keys[position] == keys, self._values[position], NONE)
