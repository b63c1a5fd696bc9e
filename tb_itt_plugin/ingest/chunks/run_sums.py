"""The rollups again over all epochs, so that opening a long run, or reloading one, need not add up its past."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from tb_itt_plugin.ingest.training_loop import Periods
from tb_itt_plugin.model.arrays.columns import Columns, Groups, concatenate, length, take

# For each rollup: its sum's table, the keys besides the period, and the columns to add up.
_SUMS = {
    "calls": ("run_calls", ("track", "node"), ("count", "total_ns", "self_ns", "timed_count", "timed_ns")),
    "durations": ("run_durations", ("track", "label", "bucket"), ("count",)),
    "sample_calls": ("run_samples", ("track", "host", "node", "own_node", "site"), ("samples", "weight")),
}
_PENDING_ROWS = 100_000


@dataclass
class RunSums:
    """A phase's first period stands for all of its periods."""

    step_call_rows: int = 0  # How many were kept so far.
    # By rollup and, for samples, event.
    _pieces: dict[tuple[str, str | None], tuple[Columns, ...]] = field(default_factory=dict)
    _durations: tuple[Columns, ...] = ()  # Of the periods that still go on.

    def ended_durations(self, rows: Columns) -> Columns:
        """Takes a chunk's. An epoch's are stored as one sum, which is hardly longer than any of its chunks'."""
        held, self._durations = self._durations, (*self._durations, rows)
        if not held or (np.isin(held[-1]["period"], rows["period"]).all() and _length(held) < _PENDING_ROWS):
            return take(rows, slice(0))
        summed = _summed("durations", concatenate(held))
        goes_on = np.isin(summed["period"], rows["period"]) & (2 * length(summed) < _PENDING_ROWS)
        self._durations = take(summed, goes_on), rows
        return take(summed, ~goes_on)

    def add(self, rollup: str, rows: Columns, periods: Periods) -> None:
        if rollup not in _SUMS:
            return
        key = rollup, rows["event"][0] if "event" in rows else None
        summed, *pending = self._pieces[key] = (*self._pieces.get(key, ()), rows)
        if _length(pending) > max(length(summed), _PENDING_ROWS):
            self._fold(key, periods)

    def tables(self, periods: Periods) -> Iterator[tuple[str, Columns]]:
        if held := self._durations:
            rows = _summed("durations", concatenate(held)) if len(held) > 1 else held[0]
            self.add("durations", rows, periods)
            yield "durations", rows
        for key in self._pieces:
            yield _SUMS[key[0]][0], self._fold(key, periods)

    def _fold(self, key: tuple[str, str | None], periods: Periods) -> Columns:
        rows, firsts = concatenate(self._pieces[key]), dict[str | None, int]()
        first_periods = np.array([firsts.setdefault(phase, index) for (_, phase), index in periods.items()])
        summed = _summed(key[0], rows | {"period": first_periods[rows["period"]]})
        self._pieces[key] = (summed,)
        return summed


def _summed(rollup: str, rows: Columns) -> Columns:
    _, keys, amounts = _SUMS[rollup]
    if "timed_count" in rows:
        # Of two calls that are as slow, the earlier is kept.
        rows = take(rows, np.argsort(rows["start_ns"], kind="stable"))
    groups = Groups(rows["period"], *(rows[name] for name in keys))
    kept = groups.rows
    if "max_ns" in rows:
        kept = groups.argmax(np.where(rows.get("timed_count", 1) > 0, rows["max_ns"], -1))
    return take(rows, kept) | {name: groups.sum(rows[name]) for name in amounts}


def _length(pieces: Sequence[Columns]) -> int:
    return sum(map(length, pieces))
