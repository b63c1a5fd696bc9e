"""Finds the epoch at which a figure moved to another level."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.model.columns import Array

_SIGMAS_PER_MAD = 1.4826
# High, because the best of all possible splits is what gets tested.
_LEAST_SCORE = 5.0


@dataclass(frozen=True)
class Change:
    epoch: int  # The first at the new level.
    before: float
    after: float


def best_split(levels: Array) -> int:
    """The index at which two constant pieces fit best. Takes at least two levels."""
    left = np.arange(1, len(levels))
    left_sums = np.cumsum(levels - levels.mean())[:-1]
    return int(np.argmax(left_sums**2 / (left * (len(levels) - left)))) + 1


def robust_spread(values: Array) -> float:
    """A standard deviation that a few outliers do not move."""
    return _SIGMAS_PER_MAD * float(np.median(np.abs(values - np.median(values))))


def find_changes(epochs: Array, values: Array, least_share: float = 0.2) -> list[Change]:
    """Takes an epoch and a value for each step, or for each epoch. NaN is left out.

    A change stands out from the spread of steps and of epochs, and is at least `least_share` of the higher
    level. This describes one series: it cannot tell changed code from a machine that slowed down.
    """
    known = np.isfinite(epochs) & np.isfinite(values)
    order = np.argsort(epochs[known], kind="stable")
    numbers, starts = np.unique(epochs[known][order], return_index=True)
    if len(numbers) < 2:
        return []
    steps = np.split(values[known][order], starts[1:])
    levels = np.array([np.median(own) for own in steps])
    errors = np.array([robust_spread(own) / np.sqrt(len(own)) for own in steps])

    def search(first: int, stop: int) -> list[Change]:
        if stop - first < 2:
            return []
        split = first + best_split(levels[first:stop])
        before, after = float(np.median(levels[first:split])), float(np.median(levels[split:stop]))
        # From neighbours' differences, so that a second change does not pass for noise.
        moves = np.delete(np.diff(levels[first:stop]), split - first - 1)
        wander = _SIGMAS_PER_MAD * float(np.median(np.abs(moves))) / np.sqrt(2) if len(moves) > 2 else 0
        noise = max(wander, float(np.median(errors[first:stop])))
        error = noise * np.sqrt(1 / (split - first) + 1 / (stop - split))
        if abs(after - before) <= max(_LEAST_SCORE * error, least_share * max(abs(before), abs(after))):
            return []
        return [*search(first, split), Change(int(numbers[split]), before, after), *search(split, stop)]

    return search(0, len(levels))
