"""A thread's task file as a stream of edges."""

import functools
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from tb_itt_plugin.importers.capture.labels import ProcessLabels
from tb_itt_plugin.importers.capture.losses import Losses
from tb_itt_plugin.importers.capture.records import (
    VOID_ID,
    StreamFile,
    label_ids_of,
    tags_of,
    times_of,
    whole,
)
from tb_itt_plugin.importers.capture.repair import Repair, plan_repair
from tb_itt_plugin.model.arrays.parallel import in_order
from tb_itt_plugin.model.recording import CUT, Edges, Ints, Mask

_PAGE_RECORDS = 256
# So many are checked at once, in about that time.
_CHECKED_RECORDS, _BLOCK_S = 1 << 18, 0.002


class _Checked(NamedTuple):
    records: int
    nameless: int
    is_damaged: bool
    leaves_open: bool


class TaskEdges:
    def __init__(self, file: StreamFile, labels: ProcessLabels, origin_ns: int) -> None:
        self._file = file
        self._labels = labels
        self._origin_ns = origin_ns
        self._repair = Repair(file.count)
        # Searches by time ask for the same few pages again and again.
        self._page = functools.lru_cache(maxsize=32)(self._read_page)

    def check(self, losses: Losses, checked: int, cut_at_end: bool, advance: Callable[[int], None]) -> int:
        """Finds damage after the first `checked` records, and gives how many need no check the next time.

        With `cut_at_end`, tasks still open are known only up to the last record.
        """
        file, damaged, left_open, nameless = self._file, False, False, losses.nameless_records
        starts = range(max(min(checked, file.count) - 1, 0), file.count, _CHECKED_RECORDS)
        for block in in_order(self._checked, starts, len(starts) * _BLOCK_S):
            damaged, left_open = damaged or block.is_damaged, block.leaves_open
            losses.nameless_records += block.nameless
            advance(block.records)
        if damaged or (left_open and (cut_at_end or file.missing)):
            self._repair = plan_repair(file)
            losses.damaged_records += self._repair.damaged_records
        return 0 if damaged or losses.nameless_records > nameless else file.count

    def _checked(self, start: int) -> _Checked:
        records = self._file.read(start, min(start + _CHECKED_RECORDS, self._file.count))
        is_whole, ids = whole(records, start), label_ids_of(records)
        is_damaged = not is_whole.all()
        nameless = self._labels.count_lost(ids[is_whole] if is_damaged else ids)
        return _Checked(len(records), nameless, is_damaged, bool(tags_of(records)[-1]))

    def __len__(self) -> int:
        return self._repair.length

    def time_at(self, position: int) -> int:
        page, place = divmod(position, _PAGE_RECORDS)
        return int(self._page(page)[place])

    def read(self, start: int, stop: int) -> Edges:
        edges, kept = self.positions(start, stop)
        return edges if kept.all() else Edges(edges.time_ns[kept], edges.label[kept])

    def _read_page(self, page: int) -> Ints:
        start = page * _PAGE_RECORDS
        return self.positions(start, min(start + _PAGE_RECORDS, len(self)))[0].time_ns

    def positions(self, start: int, stop: int) -> tuple[Edges, Mask]:
        """An edge for each position, and which of them count."""
        records = self._file.read(start, stop)
        time_ns, ids = times_of(records) - self._origin_ns, label_ids_of(records).copy()
        label, kept = self._labels.numbers_of(ids), ids != VOID_ID

        gaps, orphans = self._repair.gaps, self._repair.orphan_ends
        first = bisect_right(gaps, start, key=lambda gap: gap.stop)
        for gap in gaps[first : bisect_left(gaps, stop, key=lambda gap: gap.start)]:
            inside = slice(max(0, gap.start - start), gap.stop - start)
            time_ns[inside], label[inside], kept[inside] = gap.time_ns - self._origin_ns, CUT, False
            kept[inside.start : max(0, gap.start + gap.cuts - start)] = True
        for position in orphans[bisect_left(orphans, start) : bisect_left(orphans, stop)]:
            kept[position - start] = False
        return Edges(time_ns if time_ns.min(initial=0) >= 0 else time_ns.clip(0), label), kept
