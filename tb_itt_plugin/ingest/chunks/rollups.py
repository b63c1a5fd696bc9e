"""Sums over a chunk's slices, so that tables never have to read the slices themselves."""

import numpy as np

from tb_itt_plugin.model.columns import Array, Columns, Groups, changes, evenly_spread, take

_BUCKETS_PER_E_FOLD = 1 / np.log(1.01)
# How many rows of `step_calls` a capture keeps before it starts to leave steps out.
_ALL_STEPS_ROWS = 400_000
_LEAST_STEPS = 6


def calls(slices: Columns) -> Columns:
    groups = Groups(slices["chunk"], slices["period"], slices["track"], slices["node"])
    duration_ns, timed = slices["duration_ns"], slices["timed"]
    timed_ns = np.where(timed, duration_ns, 0)
    slowest = groups.argmax(np.where(timed, duration_ns, -1))
    return {
        **{name: slices[name][slowest] for name in ("chunk", "period", "track", "node", "start_ns", "depth")},
        **_sums(slices, groups),
        "timed_count": groups.sum(timed.astype(np.int64)),
        "timed_ns": groups.sum(timed_ns),
        "max_ns": timed_ns[slowest],
    }


def durations(slices: Columns) -> Columns | None:
    timed = take(
        {name: slices[name] for name in ("period", "track", "label", "duration_ns")}, slices["timed"]
    )
    duration_ns = timed.pop("duration_ns")
    if not len(duration_ns):
        return None
    timed["bucket"] = (np.log(np.maximum(duration_ns, 0.5) * 2) * _BUCKETS_PER_E_FOLD).astype(np.int32)
    groups = Groups(*timed.values())
    longest = groups.argmax(duration_ns)
    return {**take(timed, longest), "count": groups.sizes, "max_ns": duration_ns[longest]}


def step_calls(slices: Columns, rows_so_far: int) -> Columns | None:
    names = ("step", "period", "track", "node", "duration_ns", "child_ns", "is_op")
    slices = take({name: slices[name] for name in names}, slices["step"] >= 0)
    if not len(slices["step"]):
        return None
    if rows_so_far > _ALL_STEPS_ROWS:
        slices = take(slices, ~np.isin(slices["step"], _steps_to_leave_out(slices)))
    groups = Groups(slices["step"], slices["track"], slices["node"])
    return {
        **{name: slices[name][groups.rows] for name in ("step", "track", "node")},
        **_sums(slices, groups),
    }


def _steps_to_leave_out(slices: Columns) -> Array:
    """All but a few evenly spread steps of each period. Those without ops are small, and all stay."""
    steps, first = np.unique(slices["step"][slices["is_op"]], return_index=True)
    periods = slices["period"][slices["is_op"]][first]
    order = np.argsort(periods, kind="stable")
    left_out = [steps[:0]]
    for own in np.split(steps[order], np.flatnonzero(changes(periods[order]))[1:]):
        if len(own) > _LEAST_STEPS:
            left_out.append(np.setdiff1d(own, evenly_spread(own, max(_LEAST_STEPS, len(own) // 100))))
    return np.concatenate(left_out)


def _sums(slices: Columns, groups: Groups) -> Columns:
    total_ns = groups.sum(slices["duration_ns"])
    return {"count": groups.sizes, "total_ns": total_ns, "self_ns": total_ns - groups.sum(slices["child_ns"])}
