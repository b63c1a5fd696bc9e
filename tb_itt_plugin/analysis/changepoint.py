"""Where a series splits into two levels, and how much it spreads."""

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, median

_SIGMAS_PER_MAD = 1.4826


def best_split(levels: Array) -> int:
    """The index at which two constant pieces fit best. Takes at least two levels."""
    left = np.arange(1, len(levels))
    left_sums = np.cumsum(levels - levels.mean())[:-1]
    return int(np.argmax(left_sums**2 / (left * (len(levels) - left)))) + 1


def robust_spread(values: Array) -> float:
    """A standard deviation that a few outliers do not move."""
    return _SIGMAS_PER_MAD * median(np.abs(values - median(values)))
