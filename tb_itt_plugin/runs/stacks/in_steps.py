"""Samples of Python stacks in chosen steps, each with the gap after it."""

from typing import TypedDict

import numpy as np

from tb_itt_plugin.model.arrays.columns import (
    Array,
    Groups,
    take,
)
from tb_itt_plugin.model.recording import Floats, Ids, Ints, Mask
from tb_itt_plugin.model.stacks import ThreadState
from tb_itt_plugin.runs.run import Run, typed
from tb_itt_plugin.runs.selection import Selection


class StepStacks(TypedDict):
    row: Ints  # Of the steps.
    stack: Ids
    node: Ids
    state: Array  # Of `ThreadState`.
    thread: Ids
    in_worker: Mask
    is_beside: Mask  # On another thread of a process that steps.
    in_wait: Mask
    in_gap: Mask
    samples: Ints
    wall_s: Floats


def stacks_in_steps(run: Run, steps: Ids) -> StepStacks:
    database, row_of = run.database, np.full(run.database.count("steps") + 1, -1)
    row_of[steps] = np.arange(len(steps))
    samples, own = database.table("stack_samples"), database.table("python_threads")
    samples = take(samples, np.flatnonzero((row_of[samples["step"]] >= 0) & ~samples["idle"]))
    keys = {"row": row_of[samples["step"]], **{name: samples[name] for name in ("stack", "node", "state")}}
    keys["thread"] = samples["python_thread"]
    keys["in_gap"], keys["in_wait"] = (samples["part"] == database.code(part) for part in (None, "data_wait"))
    groups = Groups(*keys.values())
    found = take(keys, groups.rows)
    found["in_worker"] = (own["place"] == "worker")[found["thread"]]
    stepping = database.table("steps")["thread_track"][steps[found["row"]]]
    found["is_beside"] = ~found["in_worker"] & (own["track"][found["thread"]] != stepping)
    return typed(
        StepStacks, found | {"samples": groups.sizes, "wall_s": groups.sum(samples["wall_ns"]) / 1e9}
    )


def running_share_of_gaps(selection: Selection) -> float:
    """Of the sampled time after the selected steps, on their own threads. 0 without such samples."""
    database, steps = selection.run.database, selection.steps("step", "thread_track", "usual_gap_s")
    steps, samples = take(steps, ~np.isnan(steps["usual_gap_s"])), database.table("stack_samples")
    stepping = np.full(database.count("steps") + 1, -2)
    stepping[steps["step"]] = steps["thread_track"]
    own = database.table("python_threads")["track"][samples["python_thread"]] == stepping[samples["step"]]
    wall_ns = samples["wall_ns"] * (own & (samples["part"] == database.code(None)))
    return int(wall_ns[samples["state"] == ThreadState.RUNNING].sum()) / max(int(wall_ns.sum()), 1)
