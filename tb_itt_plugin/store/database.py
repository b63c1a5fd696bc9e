"""The captures of one launch as one set of tables of arrays. A table is decoded when it is first asked for."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

import numpy as np

from tb_itt_plugin.model.arrays.columns import Columns, Groups, concatenate, take
from tb_itt_plugin.model.recording import Mask
from tb_itt_plugin.model.tables import ID_COLUMNS, SCHEMAS
from tb_itt_plugin.store.placement import (
    CODED,
    IDENTITIES,
    Numbering,
    PlacedCapture,
    Placement,
    StoredCapture,
)
from tb_itt_plugin.store.remembering import FILES, TABLES, Memory

# Takes a stored table's name and contents.
TableEdit = Callable[[str, Columns], Columns]

# Of a longer table, only the files that a question needs are decoded.
_MOST_ROWS_AT_ONCE = 100_000
# More would push each other out before they are asked for again, and the timeline's chunks with them.
_MOST_REMEMBERED_FILES = 32
_TYPES = {"string": object}


class Database:
    """Whole numbers or text with nulls come as objects with None, and floats with NaN.

    A table that has ids is indexed by them. The `CODED` columns of text come as indices into `words`.
    """

    narrowing = None

    def __init__(self, placements: Sequence[Placement], edit: TableEdit = lambda _, table: table) -> None:
        self.memory, self._edit = Memory(), edit
        self.words: list[str | None] = []
        self._naming = threading.Lock()
        stored = list(map(StoredCapture, placements))
        numbering = Numbering(stored)
        self._captures = [PlacedCapture(own, numbering, place) for place, own in enumerate(stored)]
        self._chunks = [(capture, chunk) for capture in self._captures for chunk in range(capture.chunks)]

    def code(self, word: str | None) -> int:
        with self._naming:
            if word not in self.words:
                self.words.append(word)
            return self.words.index(word)

    def count(self, name: str) -> int:
        """Of the rows as they are stored."""
        return sum(capture.rows[name] for capture in self._captures)

    @TABLES
    def table(self, name: str) -> Columns:
        files = [(capture, file) for capture in self._captures for file in capture.files[name]]
        table = _joined(name, [capture.read(file, self.code) for capture, file in files])
        if name in ID_COLUMNS.values():
            table = _by_id(name, table)
        table = self._edit(name, table)
        for values in table.values():
            values.flags.writeable = False
        return table

    def select(self, name: str, columns: Sequence[str] = (), /, **wanted: Mask) -> Columns:
        """The rows whose ids are wanted. Each mask is indexed by a column's values, which are never -1.

        If `columns` are given, only those and the masks' are certain to be there.
        """
        return _joined(name, [piece for own in self.pieces(name, columns, **wanted) for piece in own])

    def pieces(self, name: str, columns: Sequence[str] = (), /, **wanted: Mask) -> list[Iterator[Columns]]:
        """As `select`. A large table comes capture by capture, with each file decoded only when its turn comes."""
        if self.count(name) <= _MOST_ROWS_AT_ONCE:
            return [iter([narrowed(self.table(name), **wanted)])]
        names, masks = (*columns, *wanted) if columns else (), _narrowing(wanted)
        files = [capture.files_with(name, masks) for capture in self._captures]
        read = self._file if sum(map(len, files)) <= _MOST_REMEMBERED_FILES else self._decoded

        def of_capture(capture: int) -> Iterator[Columns]:
            return (_masked(read(capture, file, names), masks) for file in files[capture])

        return list(map(of_capture, range(len(files))))

    @FILES
    def chunk(self, chunk: int) -> Columns:
        capture, own_number = self._chunks[chunk]
        return capture.chunk(own_number)

    def chunks_with(self, tracks: Mask) -> Mask:
        """Those of the captures that have any of these tracks."""
        having = [capture.has_any("track", tracks) for capture in self._captures]
        return np.repeat(having, [capture.chunks for capture in self._captures])

    def _decoded(self, capture: int, file: str, names: tuple[str, ...]) -> Columns:
        return self._captures[capture].read(file, self.code, names)

    @FILES
    def _file(self, capture: int, file: str, names: tuple[str, ...]) -> Columns:
        return self._decoded(capture, file, names)


def narrowed(table: Columns, **wanted: Mask) -> Columns:
    return _masked(table, _narrowing(wanted))


def _narrowing(wanted: dict[str, Mask]) -> dict[str, Mask]:
    return {name: mask for name, mask in wanted.items() if not mask.all()}


def _masked(table: Columns, masks: dict[str, Mask]) -> Columns:
    if not masks:
        return table
    is_wanted = reduce(np.logical_and, (mask.take(table[name]) for name, mask in masks.items()))
    return table if is_wanted.all() else take(table, np.flatnonzero(is_wanted))


def empty(name: str) -> Columns:
    return {column: np.empty(0, _TYPES.get(kind, kind)) for column, kind in SCHEMAS[name].items()} | {
        column: np.empty(0, np.int32) for column in CODED.get(name, ())
    }


def _joined(name: str, pieces: list[Columns]) -> Columns:
    return concatenate(pieces) if pieces else empty(name)


def _by_id(name: str, table: Columns) -> Columns:
    """A thread, function or counter that goes on from one capture into the next has a row from each."""
    ids = next(iter(table.values()))
    if name not in IDENTITIES:
        return table if (ids[1:] > ids[:-1]).all() else take(table, np.argsort(ids))
    groups = Groups(ids)
    merged = take(table, groups.rows)
    if name == "tracks":
        merged |= {column: groups.max(table[column]) for column in ("host", "rows")}
        merged["slices"] = groups.sum(table["slices"])
    return merged
