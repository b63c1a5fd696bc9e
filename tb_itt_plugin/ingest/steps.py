"""Joins one thread's steps with their waits, and takes inner steps out of outer ones."""

import math

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, Columns, take
from tb_itt_plugin.model.recording import Ints

NO_PHASE = 0


def find_steps(ranges: Columns) -> tuple[Columns, Columns]:
    """Takes one thread's steps and waits, outer first, with their `epoch`, `phase` and `is_wait`.

    Gives the steps, and the waits that come before them, each with the `row` of its step.
    """
    owner, is_wait = _owners(ranges), ranges["is_wait"]
    is_owned, is_before = owner >= 0, owner > np.arange(len(owner))
    length_ns = ranges["end_ns"] - ranges["start_ns"]

    def by_owner(values: Array, chosen: Array) -> Ints:
        sums = np.zeros(len(owner), np.int64)
        np.add.at(sums, owner[chosen], values[chosen])
        return sums

    gross_ns = length_ns + by_owner(length_ns, is_before)
    start_ns = ranges["start_ns"].copy()
    np.minimum.at(start_ns, owner[is_before], start_ns[is_before])
    steps = ranges | {
        "start_ns": start_ns,
        "begin_ns": ranges["start_ns"],
        "total_ns": gross_ns - by_owner(gross_ns, is_owned & ~is_wait),
        "idle_ns": ranges["end_ns"] - start_ns - gross_ns,
        "wait_ns": by_owner(length_ns, is_owned & is_wait),
        "has_wait": np.bincount(owner[is_owned & is_wait], minlength=len(owner)) > 0,
        "is_nested": is_owned,
    }
    rows = np.cumsum(~is_wait) - 1
    return take(steps, ~is_wait), take(ranges, is_before) | {"row": rows[owner[is_before]]}


def _owners(ranges: Columns) -> Ints:
    """For a step, the step around it. For a wait, the step that it fed or lies in. -1 where there is none."""
    phases, epochs = ranges["phase"].tolist(), ranges["epoch"].tolist()
    owner = [-1] * len(phases)
    # The open step, its end, and the waits in it that nothing has claimed yet. The thread itself is the step -1.
    step, until_ns, waits = -1, math.inf, list[int]()
    around: list[tuple[int, float, list[int]]] = []
    waiting_until_ns: float = 0
    # One more row closes what is open.
    starts_ns, ends_ns = [*ranges["start_ns"].tolist(), -1], [*ranges["end_ns"].tolist(), math.inf]
    for row, is_wait in enumerate([*ranges["is_wait"].tolist(), True]):
        end_ns = ends_ns[row]
        while until_ns < end_ns:
            for wait in waits:
                # The others ended an inner loop.
                if phases[wait] in (NO_PHASE, phases[step]):
                    owner[wait] = step
            step, until_ns, waits = around.pop()
        if is_wait:
            # torch's own range for the loader lies inside the recorder's wait.
            if starts_ns[row] >= waiting_until_ns:
                waits.append(row)
                waiting_until_ns = end_ns
            continue
        if waits and (own := [wait for wait in waits if epochs[wait] == epochs[row]]):
            if step < 0 and not any(map(phases.__getitem__, own)):
                # A trace's loader calls: several loaders may feed one step.
                for wait in own:
                    owner[wait] = row
            elif phases[own[-1]] in (NO_PHASE, phases[row]):
                # The recorder's: only the last can have brought this batch; one before it found its loader exhausted.
                owner[own[-1]] = row
                waits.remove(own[-1])
        owner[row] = step
        around.append((step, until_ns, waits if step >= 0 else []))
        step, until_ns, waits = row, end_ns, []
    return np.array(owner, np.int64)
