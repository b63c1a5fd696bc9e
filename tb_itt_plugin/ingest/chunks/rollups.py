"""Sums over a chunk's slices, so that tables never have to read the slices themselves."""

import numpy as np

from tb_itt_plugin.ingest.chunks.bins import Bins
from tb_itt_plugin.model.arrays.columns import Columns, changes, evenly_spread, take

_BUCKETS_PER_E_FOLD = 1 / np.log(1.01)
# How many rows of `step_calls` a capture keeps before it starts to leave steps out.
_ALL_STEPS_ROWS = 400_000
_LEAST_STEPS = 6


def calls(slices: Columns) -> Columns:
    bins = Bins(slices["chunk"], slices["period"], slices["track"], slices["node"])
    duration_ns, timed = slices["duration_ns"], slices["timed"]
    untimed, sums = np.flatnonzero(~timed), _sums(slices, bins)
    slowest = bins.argmax(np.where(timed, duration_ns, -1) if len(untimed) else duration_ns)
    return {
        **{name: slices[name][slowest] for name in ("chunk", "period", "track", "node", "start_ns", "depth")},
        **sums,
        "timed_count": sums["count"] - bins.sum(~timed, untimed),
        "timed_ns": sums["total_ns"] - bins.sum(duration_ns, untimed),
        "max_ns": duration_ns[slowest] * timed[slowest],
    }


def durations(slices: Columns) -> Columns | None:
    timed = {name: slices[name] for name in ("period", "track", "label", "duration_ns")}
    timed = timed if slices["timed"].all() else take(timed, slices["timed"])
    duration_ns = timed.pop("duration_ns")
    if not len(duration_ns):
        return None
    logs = np.maximum(2 * duration_ns, 1).astype(np.float64)
    timed["bucket"] = (np.log(logs, out=logs) * _BUCKETS_PER_E_FOLD).astype(np.int32)
    bins = Bins(*timed.values())
    return {**take(timed, bins.any_rows()), "count": bins.sizes(), "max_ns": bins.max(duration_ns)}


def step_calls(slices: Columns) -> Columns | None:
    if not (slices["step"] >= 0).any():
        return None
    bins = Bins(slices["step"], slices["track"], slices["node"])
    rows = bins.any_rows()
    sums = {name: slices[name][rows] for name in ("step", "track", "node", "period", "is_op")}
    return take(sums | _sums(slices, bins), sums["step"] >= 0)


def thinned(rows: Columns, rows_so_far: int) -> Columns:
    """Of `step_calls`: in a long capture, a few evenly spread steps of each period. Those without ops all stay."""
    if rows_so_far <= _ALL_STEPS_ROWS:
        return rows
    steps, periods = rows["step"][rows["is_op"]], rows["period"][rows["is_op"]]
    first = changes(steps)
    steps, periods = steps[first], periods[first]
    order = np.argsort(periods, kind="stable")
    is_kept = np.ones(rows["step"][-1] - rows["step"][0] + 1, bool)
    for own in np.split(steps[order] - rows["step"][0], np.flatnonzero(changes(periods[order]))[1:]):
        is_kept[own] = False
        is_kept[evenly_spread(own, max(_LEAST_STEPS, len(own) // 100))] = True
    return take(rows, is_kept[rows["step"] - rows["step"][0]])


def _sums(slices: Columns, bins: Bins) -> Columns:
    total_ns = bins.sum(slices["duration_ns"])
    return {"count": bins.sizes(), "total_ns": total_ns, "self_ns": total_ns - bins.sum(slices["child_ns"])}
