"""Finds the epochs in which a figure was at another level: one alone, a stretch, or all from some epoch on."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tb_itt_plugin.analysis.changepoint import robust_spread
from tb_itt_plugin.model.arrays.columns import Array, median

# High, because the best of all possible stretches is what gets tested.
_LEAST_SCORE = 5.0
_LEAST_SHARE = 0.2  # Of the higher level.
# A level that comes and goes within fewer steps is those steps' outliers.
_LEAST_VALUES = 3
_NEIGHBOURS = 3


@dataclass(frozen=True)
class Change:
    epoch: int  # The first at the other level.
    before: float  # The usual level, for a change in the first epoch.
    after: float
    last_epoch: int | None = None
    """The last at the other level. Null unless the figure went back."""


class _Epochs:
    """Each one's median, with its standard error."""

    def __init__(self, epochs: Array, values: Array) -> None:
        known = np.isfinite(epochs) & np.isfinite(values)
        order = np.argsort(epochs[known], kind="stable")
        self.numbers, starts, self.counts = np.unique(
            epochs[known][order], return_index=True, return_counts=True
        )
        self.steps = np.split(values[known][order], starts[1:]) if len(starts) else []
        self.levels = np.array([median(own) for own in self.steps])

    def level(self, first: int, stop: int) -> float:
        return float(np.median(self.levels[first:stop]))


def find_stretches(epochs: Array, values: Array) -> list[Change]:
    """Takes an epoch and a value for each step. NaN is left out. The work grows with the square of the epochs.

    This describes one series: it cannot tell changed code from a machine that slowed down.
    """
    series = _Epochs(epochs, values)
    errors = np.array([robust_spread(own) / np.sqrt(len(own)) for own in series.steps])
    if not (cuts := _cuts(series.levels, errors, series.counts)):
        return []
    pieces = list(pairwise([0, *cuts, len(series.levels)]))
    # A stretch was set against both its sides at once, and may be like one of them.
    while alike := [
        at for at, two in enumerate(pairwise(pieces)) if not _differ(*(series.level(*own) for own in two))
    ]:
        pieces[alike[0] : alike[0] + 2] = [(pieces[alike[0]][0], pieces[alike[0] + 1][1])]
    return _changes(series, pieces)


def odd_epochs(epochs: Array, values: Array) -> Array:
    """Those unlike their neighbours, the oddest first. A sample of epochs would miss them."""
    series = _Epochs(epochs, values)
    if not len(series.levels):
        return series.numbers
    padded = np.pad(series.levels, _NEIGHBOURS, "reflect")
    around = np.median(np.lib.stride_tricks.sliding_window_view(padded, 2 * _NEIGHBOURS + 1), axis=1)
    order = np.argsort(-np.abs(series.levels - around))
    odd: Array = series.numbers[order][
        (_differ(series.levels, around) & (series.counts >= _LEAST_VALUES))[order]
    ]
    return odd


def _differ(one: Array | float, other: Array | float) -> Array:
    return np.asarray(np.abs(one - other) > _LEAST_SHARE * np.maximum(np.abs(one), np.abs(other)))


def _cuts(levels: Array, errors: Array, counts: Array) -> list[int]:
    """Sets the stretch that fits best against the rest, and goes on in each piece."""
    size = len(levels)
    # One that reaches the end is the same cut as one from the start.
    firsts, stops = np.triu_indices(size, 1)
    sums, seen = np.append(0, np.cumsum(levels)), np.append(0, np.cumsum(counts))
    lengths, inside = stops - firsts, sums[stops] - sums[firsts]
    means, others = inside / lengths, (sums[-1] - inside) / (size - lengths)
    can_be = _differ(means, others) & ((firsts == 0) | (seen[stops] - seen[firsts] >= _LEAST_VALUES))
    if not can_be.any():
        return []
    best = np.argmax(can_be * (means - others) ** 2 * lengths * (size - lengths))
    first, stop = int(firsts[best]), int(stops[best])
    cuts = [first, stop] if first else [stop]
    # From neighbours' differences, so that another change does not pass for noise.
    moves = np.delete(np.diff(levels), np.array(cuts) - 1)
    wander = robust_spread(np.append(moves, -moves)) / np.sqrt(2) if len(moves) > 2 else 0
    sides = np.arange(first, stop), np.r_[:first, stop:size]
    if len(sides[1]) > _NEIGHBOURS:  # Among few epochs, a second odd one makes most of the moves.
        wander = min(wander, robust_spread(levels[sides[1]]))
    error = np.hypot(*(max(wander, float(np.median(errors[own]))) / np.sqrt(len(own)) for own in sides))
    if abs(np.median(levels[sides[0]]) - np.median(levels[sides[1]])) <= _LEAST_SCORE * error:
        return []
    for start, end in pairwise([0, *cuts, size]):
        cuts += [start + cut for cut in _cuts(levels[start:end], errors[start:end], counts[start:end])]
    return sorted(cuts)


def _changes(series: _Epochs, pieces: list[tuple[int, int]]) -> list[Change]:
    levels, lengths = [series.level(*own) for own in pieces], [stop - first for first, stop in pieces]
    changes, at = [], 1
    if len(pieces) > 1 and lengths[0] == 1 < lengths[1] and levels[0] > levels[1]:
        changes, at = [Change(int(series.numbers[0]), levels[1], levels[0], int(series.numbers[0]))], 2
    while at < len(pieces):
        (first, stop), before, after = pieces[at], levels[at - 1], levels[at]
        # Between two slow stretches, a long quick one is the rule and no exception.
        is_exception = after > before or lengths[at] < lengths[at - 1]
        goes_back = is_exception and at + 1 < len(pieces) and not _differ(before, levels[at + 1])
        last_epoch = int(series.numbers[stop - 1]) if goes_back else None
        changes.append(Change(int(series.numbers[first]), before, after, last_epoch))
        at += 2 if goes_back else 1
    return changes
