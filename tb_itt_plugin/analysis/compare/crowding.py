"""Tells when a program waits for cores because of its own threads, and not because of another program."""

import numpy as np

from tb_itt_plugin.analysis.compare.causes import opening_epoch, typical_steps
from tb_itt_plugin.analysis.compare.machine import extra_core_wait_s
from tb_itt_plugin.analysis.compare.result import Cause, Difference
from tb_itt_plugin.analysis.compare.steps import Pair
from tb_itt_plugin.analysis.steps.changepoint import find_changes
from tb_itt_plugin.runs.selection import Selection

_THREADS = "Intra-op threads"
_LEAST_WAIT_SHARE = 0.25
# Beside a busy process, a program cannot get this share of its cores' time.
_SATURATED = 0.93


def own_crowding(before: Selection, after: Selection, phase: str, pair: Pair) -> Cause | None:
    """The cause has the sign of the change, and is yet to be given its size."""
    extra_s = extra_core_wait_s(pair.before, pair.after)
    if not abs(extra_s) >= _LEAST_WAIT_SHARE * min(
        pair.before["total_s"].mean(), pair.after["total_s"].mean()
    ):
        return None
    calm, crowded, steps = (before, after, pair.after) if extra_s > 0 else (after, before, pair.before)
    cpus, threads, calm_threads = (
        _number(crowded, "Usable CPUs"),
        _number(crowded, _THREADS),
        _number(calm, _THREADS),
    )
    waiting = steps["core_wait_s"] >= np.nanmean(steps["core_wait_s"])
    has_more_threads = threads > cpus and threads > calm_threads
    if not (
        has_more_threads
        or steps["cpu_s"][waiting].sum() >= _SATURATED * cpus * steps["total_s"][waiting].sum()
    ):
        return None

    old_s, new_s = (np.nan_to_num(own["core_wait_s"]) for own in (pair.before, pair.after))
    rises = [
        change.epoch
        for change in find_changes(pair.after["epoch"], new_s, 0.5)
        if change.after > change.before
    ]
    first_epoch = rises[0] if rises and extra_s > 0 else None
    name = "waiting for a core"
    return Cause(
        "threads",
        "code",
        extra_s,
        [name],
        [
            f", with {threads:.0f} threads on {cpus:.0f} CPUs"
            if has_more_threads
            else " behind its own threads"
        ],
        phase=phase,
        name=name,
        first_epoch=opening_epoch(after) if first_epoch is None else first_epoch,
        starts_late=first_epoch is not None,
        exact=[Difference(_THREADS, before.run.setup[_THREADS], after.run.setup[_THREADS])]
        if has_more_threads
        else [],
        steps=typical_steps(pair.before, old_s, pair.after, new_s, first_epoch),
    )


def _number(selection: Selection, label: str) -> float:
    text = selection.run.setup.get(label, "")
    return int(text) if text.isdecimal() else np.nan
