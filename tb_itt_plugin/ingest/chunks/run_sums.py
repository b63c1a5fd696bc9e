"""The rollups again over all epochs, so that opening a long run, or reloading one, need not add up its past."""

from collections.abc import Iterator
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

    def add(self, rollup: str, rows: Columns, periods: Periods) -> None:
        if rollup not in _SUMS:
            return
        key = rollup, rows["event"][0] if "event" in rows else None
        summed, *pending = self._pieces[key] = (*self._pieces.get(key, ()), rows)
        if sum(map(length, pending)) > max(length(summed), _PENDING_ROWS):
            self._fold(key, periods)

    def tables(self, periods: Periods) -> Iterator[tuple[str, Columns]]:
        for key in self._pieces:
            yield _SUMS[key[0]][0], self._fold(key, periods)

    def _fold(self, key: tuple[str, str | None], periods: Periods) -> Columns:
        _, keys, amounts = _SUMS[key[0]]
        rows, firsts = concatenate(self._pieces[key]), dict[str | None, int]()
        first_periods = np.array([firsts.setdefault(phase, index) for (_, phase), index in periods.items()])
        rows = rows | {"period": first_periods[rows["period"]]}
        if "timed_count" in rows:
            # Of two calls that are as slow, the earlier is kept.
            rows = take(rows, np.argsort(rows["start_ns"], kind="stable"))
        groups = Groups(rows["period"], *(rows[name] for name in keys))
        kept = groups.rows
        if "max_ns" in rows:
            kept = groups.argmax(np.where(rows.get("timed_count", 1) > 0, rows["max_ns"], -1))
        summed = take(rows, kept) | {name: groups.sum(rows[name]) for name in amounts}
        self._pieces[key] = (summed,)
        return summed
