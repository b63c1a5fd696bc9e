"""Reads a capture's tables with their ids and times shifted into its run's."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tb_itt_plugin.model.recording import Ids
from tb_itt_plugin.model.tables import ID_COLUMNS, MOMENT_COLUMNS
from tb_itt_plugin.store.cache import CacheDamagedError, Entry
from tb_itt_plugin.store.writer import ARROW_SCHEMAS, chunk_file

# One worker's trace files each hold the same threads and counters again. These columns tell that they are the same.
_IDENTITIES = {
    "tracks": ("rank", "pid", "tid", "name", "process", "kind"),
    "counters": ("rank", "pid", "tid", "name", "unit"),
}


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
    """Hands out a run's ids."""

    _used: Counter[str] = field(default_factory=Counter)
    _known: dict[str, dict[tuple[Any, ...], int]] = field(default_factory=lambda: defaultdict(dict))

    def assign(self, name: str, table: pa.Table) -> Ids:
        """The run's id for each of the capture's, followed by -1 for the id -1."""
        if name not in _IDENTITIES:
            ids = np.arange(len(table)) + self._used[name]
            self._used[name] += len(table)
            return np.append(ids, -1).astype(np.int32)
        known = self._known[name]
        repeats: Counter[tuple[Any, ...]] = Counter()
        assigned = np.full(len(table) + 1, -1, np.int32)
        for row in table.to_pylist():
            identity = tuple(row[column] for column in _IDENTITIES[name])
            repeats[identity] += 1
            assigned[row[table.column_names[0]]] = known.setdefault(
                (*identity, repeats[identity]), len(known)
            )
        return assigned


class PlacedCapture:
    def __init__(self, placement: Placement, numbering: Numbering) -> None:
        self._placement = placement
        self._numbering = numbering
        self._ids: dict[str, Ids] = {}

    def small_tables(self) -> dict[str, pa.Table]:
        """All but `slices`. Call this once, before `chunk`."""
        pieces = {name: [schema.empty_table()] for name, schema in ARROW_SCHEMAS.items() if name != "slices"}
        for file in self._placement.entry.files:
            if _table_of(file) in pieces:
                pieces[_table_of(file)].append(self._read(file))
        tables = {name: self._with_rank_and_epoch(pa.concat_tables(own)) for name, own in pieces.items()}
        self._ids = {name: self._numbering.assign(name, tables[name]) for name in set(ID_COLUMNS.values())}
        return {name: self._shifted(table) for name, table in tables.items()}

    def chunk(self, number: int) -> pa.Table:
        return self._shifted(self._read(chunk_file(number)))

    def _read(self, file: str) -> pa.Table:
        entry = self._placement.entry
        try:
            with pq.ParquetFile(entry.folder / file, page_checksum_verification=True) as parquet:
                return parquet.read(use_threads=False).cast(ARROW_SCHEMAS[_table_of(file)])
        except (OSError, ValueError, pa.ArrowException) as error:
            entry.discard()
            raise CacheDamagedError(
                f"A cache file could not be read ({error}). It will be rebuilt."
            ) from error

    def _with_rank_and_epoch(self, table: pa.Table) -> pa.Table:
        for name, value in (("rank", self._placement.rank), ("epoch", self._placement.epoch)):
            if name in table.column_names and value is not None:
                table = table.set_column(table.column_names.index(name), name, table[name].fill_null(value))
        return table

    def _shifted(self, table: pa.Table) -> pa.Table:
        columns = []
        for name, column in zip(table.column_names, table.columns, strict=True):
            if name in ID_COLUMNS:
                column = self._ids[ID_COLUMNS[name]][np.asarray(column)]
            elif name in MOMENT_COLUMNS:
                column = np.asarray(column) + self._placement.offset_ns
            columns.append(column)
        return pa.Table.from_arrays(columns, schema=table.schema)


def _table_of(file: str) -> str:
    return file.partition(".")[0]
