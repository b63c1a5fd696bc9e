"""Intervals for changes in time."""

import numpy as np

from tb_itt_plugin.analysis.compare.steps import Pair
from tb_itt_plugin.model.arrays.columns import Array, dot

_NEARLY_ALL = 0.9
_LEAST_PAIRS = 10


def margin_s(pair: Pair, times_s: list[Array] | None = None) -> float:
    """About half of a 95% interval for the difference of two means: of a part of each step, or of iterations."""
    old_s, new_s = times_s or [steps["iteration_s"] for steps in pair]
    variance = _variance_of_mean(pair.before["epoch"], old_s) + _variance_of_mean(pair.after["epoch"], new_s)
    return _margin_s(variance, min(len(old_s), len(new_s)))


def paired_margin_s(pair: Pair, times_s: list[Array]) -> float:
    """What is slow at the same steps of both, such as an epoch's first, is no noise."""
    places = [
        (steps["number"] - steps["number"].min()) * (steps["rank"].max() + 1) + steps["rank"]
        for steps in pair
    ]
    _, old, new = np.intersect1d(*places, return_indices=True)
    unpaired_s = margin_s(pair, times_s)
    if len(new) < max(_NEARLY_ALL * max(map(len, places)), _LEAST_PAIRS):
        return unpaired_s
    variance = _variance_of_mean(pair.after["epoch"][new], times_s[1][new] - times_s[0][old])
    return min(unpaired_s, _margin_s(variance, len(new)))


def _margin_s(variance: float, count: int) -> float:
    """Close to Student's t."""
    return float((1.96 + 3 / max(count - 1, 1)) * np.sqrt(variance))


def interval_s(delta_s: float, at_equal_speed_s: float, margin: float) -> tuple[float, float]:
    """Reaches from the change as measured to what it would be on an unchanged machine."""
    return min(delta_s, at_equal_speed_s) - margin, max(delta_s, at_equal_speed_s) + margin


def _variance_of_mean(epochs: Array, time_s: Array) -> float:
    """Within epochs, since a slowdown that starts late is no noise. Neighbouring steps share the machine's
    load, and so count for less than one each."""
    if len(time_s) < 2:
        return float(time_s.mean() / 4) ** 2
    _, epoch, sizes = np.unique(epochs, return_inverse=True, return_counts=True)
    if len(sizes) * 2 > len(time_s):
        return float(time_s.var(ddof=1) / len(time_s))
    residual_s = time_s - (np.bincount(epoch, time_s) / sizes)[epoch]
    squares = dot(residual_s, residual_s)
    correlation = np.clip(dot(residual_s[1:], residual_s[:-1]) / squares, 0, 0.9) if squares else 0
    return float(squares / (len(time_s) - len(sizes)) / len(time_s) * (1 + correlation) / (1 - correlation))
