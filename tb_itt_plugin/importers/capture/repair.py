"""Works out, from the depths in a damaged task file, which begins and ends still belong together."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.importers.capture.records import (
    END_ID,
    VOID_ID,
    StreamFile,
    Words,
    label_ids_of,
    tags_of,
    times_of,
    whole,
)

BLOCK_RECORDS = 1 << 15


class Gap(NamedTuple):
    """Positions without a whole record. The first `cuts` of them end tasks that may have ended there."""

    start: int
    stop: int
    cuts: int
    time_ns: int  # Of the last whole record before it.


@dataclass
class Repair:
    length: int
    gaps: list[Gap] = field(default_factory=list)
    orphan_ends: list[int] = field(default_factory=list)  # The positions of ends whose begin is not known.
    damaged_records: int = 0


def plan_repair(file: StreamFile) -> Repair:
    repair = Repair(0)
    # For each depth, whether the task open there is one that the reader has seen begin.
    shown = np.zeros(1 << 16, bool)
    position = depth = time_ns = 0
    for start, records in _whole_runs(file):
        ids, depths = label_ids_of(records), tags_of(records).astype(np.int64)
        if start > position:
            depth_after = int(depths[0]) + (1 if ids[0] == END_ID else -1)
            # So few records cannot have gone down any further and come back up.
            floor = max(0, min(depth, depth_after, (depth + depth_after - (start - position)) // 2))
            cuts = min(int(shown[floor + 1 : depth + 1].sum()), start - position)
            repair.gaps.append(Gap(position, start, cuts, time_ns))
            repair.damaged_records += start - position
            shown[floor + 1 :] = False
            depth = depth_after

        lowest = np.minimum.accumulate(np.append(depth, depths))
        closes_earlier = np.flatnonzero(np.diff(lowest))
        repair.orphan_ends += (start + closes_earlier[~shown[lowest[closes_earlier]]]).tolist()
        begins = np.diff(depths, prepend=depth) > 0
        shown[depths[begins]] = ids[begins] != VOID_ID
        position, depth, time_ns = start + len(records), int(depths[-1]), int(times_of(records)[-1])

    # Without a header, what follows the last whole record is space that was never used.
    repair.damaged_records += file.count - position if file.header_is_whole else 0
    cuts = int(shown[1 : depth + 1].sum())
    repair.length = position + cuts
    repair.gaps.append(Gap(position, repair.length, cuts, time_ns))
    return repair


def _whole_runs(file: StreamFile) -> Iterator[tuple[int, Words]]:
    """Stretches of whole records, with their positions."""
    after_gap = False
    for start in range(0, file.count, BLOCK_RECORDS):
        records = file.read(start, min(start + BLOCK_RECORDS, file.count))
        is_whole = whole(records, start)
        changes = np.flatnonzero(np.diff(is_whole)) + 1
        for first, stop in pairwise([0, *changes.tolist(), len(records)]):
            # A void record does not say whether it begins or ends, so it gives no depth to carry on from.
            while after_gap and first < stop and label_ids_of(records)[first] == VOID_ID:
                first += 1
            after_gap = first == stop or not is_whole[first]
            if not after_gap:
                yield start + first, records[first:stop]
