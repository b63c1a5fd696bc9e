"""A process's sample file, by thread."""

import copy
import os
from enum import IntEnum
from pathlib import Path

import numpy as np

from tb_itt_plugin.importers.capture.journal import Sampling
from tb_itt_plugin.importers.capture.labels import ProcessLabels
from tb_itt_plugin.importers.capture.losses import Losses
from tb_itt_plugin.importers.capture.records import StreamFile, Words, label_ids_of, tags_of, times_of, whole
from tb_itt_plugin.importers.capture.samples.cpu_use import CpuUse
from tb_itt_plugin.importers.capture.samples.sites import sites_at
from tb_itt_plugin.model.arrays.columns import Columns, concatenate, take
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import CPU_NS, Samples
from tb_itt_plugin.model.sites import Site, SiteKind

_BLOCK_RECORDS = 1 << 18
_KERNEL, _UNSEEN = Site("[kernel]", "Linux", SiteKind.KERNEL), Site("[not sampled]", "", SiteKind.UNSEEN)


class _Kind(IntEnum):
    USER = 1
    KERNEL = 2
    UNSEEN = 3
    THREAD_NAME = 4
    CREATOR = 5
    LOST = 6
    REFUSED = 7
    COUNTS = 16


class SampleRecords:
    """A process's samples as far as they have been read. Nothing inside its dictionaries is changed in place."""

    def __init__(self, sampling: Sampling, origin_ns: int) -> None:
        self._sampling, self._origin_ns = sampling, origin_ns
        self._counts: dict[Path, int] = {}
        self._pieces: dict[int, tuple[Columns, ...]] = {}
        # In order of first appearance, so that a place keeps its number as the file grows.
        self._places: dict[int, int] = {}
        self._gaps = self._damaged = 0
        self._refusals: dict[int, int] = {}
        self._last_weight_ns = 0.0
        self.name_labels: dict[int, int] = {}
        self.creators: dict[int, int] = {}
        self.cpu_use: dict[int, CpuUse] = {}

    def since(self, time_ns: int) -> "SampleRecords":
        """A copy without the samples before that time, for reading on."""
        later = copy.copy(self)
        vars(later).update(
            {name: value.copy() for name, value in vars(self).items() if isinstance(value, dict)}
        )
        for tid, pieces in self._pieces.items():
            columns = concatenate(pieces)
            later._pieces[tid] = (take(columns, columns["time_ns"] >= time_ns),)
        return later

    def read(self, files: list[StreamFile], losses: Losses) -> None:
        for file in files:
            for start in range(self._counts.get(file.path, 0), file.count, _BLOCK_RECORDS):
                # With the counts of the block's last sample.
                records = file.read(start, min(start + _BLOCK_RECORDS + 8, file.count))
                is_whole = whole(records, start)
                self._damaged += int((~is_whole[:_BLOCK_RECORDS]).sum()) * file.header_is_whole
                records[~is_whole] = 0
                self._add(records)
            self._counts[file.path] = file.count
        losses.damaged_records += self._damaged

    def resolved(
        self, folder: Path, labels: ProcessLabels, numbers: dict[Site, int]
    ) -> tuple[dict[int, Samples], list[Notice]]:
        """`numbers` holds the recording's sites, and gains this process's."""
        if not self._pieces:
            return {}, self._notices()
        at_places, notices = sites_at(folder, labels, list(self._places))
        sites = (_KERNEL, _UNSEEN, *at_places)
        site_of = np.array([numbers.setdefault(site, len(numbers)) for site in sites], np.int32)
        threads = {}
        for tid in self._pieces:
            columns = concatenate(self._pieces[tid])
            columns = take(columns, np.argsort(columns["time_ns"], kind="stable"))
            self._pieces[tid] = (columns.copy(),)
            threads[tid] = Samples(columns.pop("time_ns"), site_of[columns.pop("place")], columns)
        return threads, notices + self._notices()

    def _add(self, records: Words) -> None:
        kinds, tids = tags_of(records), label_ids_of(records)
        own_kinds = kinds[:_BLOCK_RECORDS]
        for row in np.flatnonzero((own_kinds >= _Kind.THREAD_NAME) & (own_kinds <= _Kind.REFUSED)).tolist():
            self._note(int(kinds[row]), int(tids[row]), int(records[row, 1]))
        rows = np.flatnonzero((own_kinds >= _Kind.USER) & (own_kinds <= _Kind.UNSEEN))
        if not len(rows):
            return
        place = kinds[rows].astype(np.int32) - int(_Kind.KERNEL)
        distinct, first, which = np.unique(
            records[rows[place < 0], 1], return_index=True, return_inverse=True
        )
        for value in distinct[np.argsort(first)].tolist():
            self._places.setdefault(value, len(self._places) + 2)
        place[place < 0] = np.array([self._places[value] for value in distinct.tolist()], np.int32)[which]

        columns: Columns = {
            "time_ns": np.maximum(times_of(records)[rows] - self._origin_ns, 0),
            "place": place,
            CPU_NS: records[rows, 2].astype(np.float64),
        }
        for index, event in enumerate(self._sampling.events):
            at = np.minimum(rows + 1 + index // 2, len(records) - 1)
            follows = (kinds[at] == _Kind.COUNTS + index // 2) & (kinds[rows] == _Kind.USER)
            columns[event] = np.where(follows, records[at, 1 + index % 2], 0).astype(np.float64)
        self._last_weight_ns = float(np.median(columns[CPU_NS][-200:]))
        for tid in np.unique(tids[rows]).tolist():
            own = take(columns, tids[rows] == tid)
            self._pieces[tid] = (*self._pieces.get(tid, ()), own)
            self.cpu_use[tid] = self.cpu_use.get(tid, CpuUse()).plus(own["time_ns"], own[CPU_NS])

    def _note(self, kind: int, tid: int, value: int) -> None:
        if kind == _Kind.THREAD_NAME:
            self.name_labels[tid] = value
        elif kind == _Kind.CREATOR:
            self.creators[tid] = value
        elif kind == _Kind.LOST:
            self._gaps += 1
        else:
            self._refusals[tid] = value

    def _notices(self) -> list[Notice]:
        notices = []
        if self._gaps:
            text = (
                f"The kernel dropped samples {self._gaps:,} times, so ops' CPU times are too low. Steps' CPU times "
                "come from the clocks, and are whole. Lower sample_hz."
            )
            notices.append(Notice("samples-lost", text))
        if self._refusals:
            text = (
                f"{len(self._refusals):,} threads could not be sampled ({os.strerror(max(self._refusals.values()))}), "
                "so ops' CPU times are too low. Raise kernel.perf_event_mlock_kb or `ulimit -l`."
            )
            notices.append(Notice("threads-not-sampled", text))
        if self._last_weight_ns > 1.7 * self._sampling.period_ns > 0:
            text = (
                f"To stay within max_bytes, fewer samples were kept as the run went on: in the end, "
                f"{1e9 / self._last_weight_ns:,.3g} a second. Each stands for more time, so totals hold."
            )
            notices.append(Notice("samples-thinned", text, "info"))
        return notices
