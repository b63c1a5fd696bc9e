"""The pace of the ops that did not change, which a change must stand out from to be in one place.

It excuses nothing: if all ops are slower, that is a change of the whole step.
"""

import numpy as np

from tb_itt_plugin.analysis.compare.walk.strata import StepMatrix, Stratum
from tb_itt_plugin.model.arrays.columns import Array

_LEAST_CONTROLS = 8


def weighted_quantile(values: Array, weights: Array, quantile: float) -> Array:
    """Along the last axis."""
    order = np.argsort(values, axis=-1)
    reached = np.cumsum(weights[order], axis=-1)
    position = (reached < quantile * weights.sum()).sum(axis=-1, keepdims=True)
    found: Array = np.take_along_axis(values, np.take_along_axis(order, position, -1), -1)[..., 0]
    return found


def measure(stratum: Stratum, reshaped: Array) -> None:
    """Uses the ops that every step calls as often and on the same shapes."""
    before = stratum.before
    controls = np.flatnonzero(~reshaped & np.array([key.role in ("op", "module") for key in stratum.keys]))
    usual_s, usual_calls = (np.median(own[:, controls], axis=0) for own in (before.time_s, before.calls))
    steady = (usual_s > 0) & (usual_calls > 0)
    for side in stratum.sides:
        steady &= (side.calls[:, controls] == usual_calls).mean(axis=0) > 0.9
    controls, usual_s = controls[steady], usual_s[steady]
    if len(controls) < _LEAST_CONTROLS:
        return
    stratum.controls, stratum.knows_machine = controls, True
    for side in stratum.sides:
        # Long ops say more than short ones, but must not outvote them: they are the likeliest to have changed.
        ratios = side.time_s[:, controls] / usual_s
        slowness = weighted_quantile(ratios, usual_s**0.25, 0.5)
        side.slowness = np.where(slowness > 0, slowness, 1)


def interpolate(stratum: Stratum, measured: Stratum) -> None:
    """For steps without ops, from the nearest ones that have them."""
    stratum.knows_machine = measured.knows_machine
    for side, known in zip(stratum.sides, measured.sides, strict=True):
        side.slowness = np.interp(side.steps["start_ns"], known.steps["start_ns"], known.slowness)


def jitter(stratum: Stratum, side: StepMatrix, rows: Array) -> tuple[float, float]:
    """What unchanged ops take beyond their undisturbed time: a step's sum in seconds, and the usual op's share."""
    ops = [column for column in stratum.controls if stratum.keys[column].role == "op"]
    if not ops:
        return 0, 0
    time_s = side.time_s[np.ix_(rows, ops)] / side.slowness[rows, None]
    mean_s = time_s.mean(axis=0) + 1e-12
    beyond_s = np.maximum(mean_s - np.quantile(time_s, 0.25, axis=0), 0)
    return float(beyond_s.sum()), float(weighted_quantile(beyond_s / mean_s, mean_s, 0.5))
