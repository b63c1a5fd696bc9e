"""Whether a series of sizes, one for each step, goes on growing.

Only rises above every earlier level count, so memory that is given back, as after each epoch, is no growth. Then:

1. Is it more than noise or a few jumps? A sign test asks whether stretch after stretch of the run rises.
2. Is it warm-up? An allocator grows with each record in what is asked of it, and records come at a rate of 1/t. So
   the rise is fitted as a line plus a logarithm, and the line must carry most of the present rate.
3. Has it stopped, as a cache does that is full? Then the present pause is far longer than any before it.
"""

from dataclasses import dataclass
from math import comb
from typing import Literal

import numpy as np

from tb_itt_plugin.model.arrays.columns import median
from tb_itt_plugin.model.recording import Floats

LEAST_STEPS = 24
# Start-up is over by then, or the run is too short to tell.
SETTLING_SHARE = 1 / 4
_LEVELS = 48
# Fewer and longer stretches find what grows only once an epoch.
_STRETCH_COUNTS = (12, 6)
_SIGNIFICANCE = 0.02

Shape = Literal["flat", "levels off", "steady"]


@dataclass(frozen=True)
class Trend:
    shape: Shape
    bytes_per_step: float = 0
    first_step: int = 0  # Of the part that it describes.


def trend(sizes: Floats, least_bytes: float) -> Trend | None:
    """None if there are too few. Growth by less than `least_bytes` over the tested steps is flat."""
    if len(sizes) < LEAST_STEPS:
        return None
    whole = _trend_from(sizes, int(len(sizes) * SETTLING_SHARE), least_bytes)
    if whole.shape == "steady" or len(sizes) < 2 * LEAST_STEPS:
        return whole
    # It may have begun late. The last tooth of a saw and the tail of a warm-up look so too, but do not speed up.
    middle = (whole.first_step + len(sizes)) // 2
    late = _trend_from(sizes, middle, least_bytes)
    levels = np.maximum.accumulate([median(own) for own in np.array_split(sizes[whole.first_step :], 12)])
    speeds_up = levels[-1] - levels[6] > max(levels[5] - levels[0], least_bytes)
    return late if late.shape == "steady" and speeds_up else whole


def _trend_from(sizes: Floats, first: int, least_bytes: float) -> Trend:
    blocks = np.array_split(np.arange(first, len(sizes)), min(_LEVELS, len(sizes) - first))
    steps = np.array([block.mean() + 1 for block in blocks])
    medians = np.array([median(sizes[block]) for block in blocks])
    levels = np.maximum.accumulate(medians)
    if levels[-1] - levels[0] < least_bytes:
        return Trend("flat", first_step=first)
    for count in _STRETCH_COUNTS:
        edges = np.linspace(0, len(steps) - 1, count + 1).round().astype(int)
        rates = np.diff(levels[edges]) / np.diff(steps[edges])
        if _is_mostly(rates * (steps[-1] - steps[0]) > least_bytes / 2):
            # One jump, such as the first evaluation's, is no part of the rate.
            rises = np.diff(levels)
            rises[rises > 4 * np.median(rates) * (steps[-1] - steps[0]) / count] = 0
            smooth = np.append(0, np.cumsum(rises))
            if smooth[-1] >= least_bytes and _lasts(steps, smooth) and not _has_stopped(steps, smooth):
                return Trend("steady", float(np.polyfit(steps, smooth, 1)[0]), first)
    return Trend("levels off", first_step=first)


def _is_mostly(rises: np.ndarray) -> bool:
    count = len(rises)
    chance: float = sum(comb(count, own) for own in range(int(rises.sum()), count + 1)) / 2**count
    return chance < _SIGNIFICANCE


def _lasts(steps: Floats, levels: Floats) -> bool:
    terms = np.column_stack([np.ones(len(steps)), steps, np.log(steps)])
    (_, lasting, fading), *_ = np.linalg.lstsq(terms, levels, rcond=None)
    return bool(lasting > max(fading / steps[-1], 0))


def _has_stopped(steps: Floats, levels: Floats) -> bool:
    """Pauses are the times that it takes from one of evenly spaced heights to the next."""
    heights = (np.arange(len(levels)) + 0.5) / len(levels) * levels[-1]
    pauses = np.diff(steps[np.searchsorted(levels, heights)], append=steps[-1])
    return bool(pauses[-1] > 2 * pauses[:-1].max())
