"""All that is known of each of a run's steps: its parts, its readings, the gap after it, and whether it is timed."""

from collections import defaultdict
from itertools import chain, pairwise
from typing import Literal, cast

import numpy as np

from tb_itt_plugin.model.arrays.columns import (
    Array,
    Columns,
    Groups,
    changes,
    concatenate,
    length,
    median,
    take,
)
from tb_itt_plugin.model.metrics.catalogue import METRICS, STEP_READINGS
from tb_itt_plugin.model.recording import Floats, Ids, Ints, Mask
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.store.remembering import TABLES

# If more of a phase's gaps are interrupted, that is how this loop goes.
_NEARLY_ALL = 0.75


def step_table(run: Run, *names: str) -> Columns:
    """In time order. `Steps` in steps.py explains the columns. What is unknown is NaN.

    A step's parts and readings are there only if they are among `names`.
    """
    steps = _paced(run)
    return steps | {name: _measured(run, name) for name in names if name not in steps}


@TABLES
def _paced(run: Run) -> Columns:
    """When each step ran, for how long, and whether that counts."""
    stored = run.database.table("steps")
    steps = stored | {"rank": run.database.table("tracks")["rank"].take(stored["track"])}
    steps["input"] = np.full(length(stored), -1, np.int32)
    inputs = run.database.table("step_inputs")
    steps["input"][inputs["step"][inputs["step"] >= 0]] = inputs["input"][inputs["step"] >= 0]
    said_ops = reading(run, "has_ops")
    is_unsaid = np.isnan(said_ops)
    steps["has_ops"] = (np.where(is_unsaid, _part(run, "ops"), said_ops) if is_unsaid.any() else said_ops) > 0
    steps["is_described"] = reading(run, "untimed") > 0
    steps["compile_ns"] = np.minimum(_compiling_ns(run), stored["total_ns"])
    if not (np.diff(stored["start_ns"]) > 0).all():
        steps = take(steps, np.lexsort((steps["rank"], stored["start_ns"])))
    steps |= take(cast(Columns, run.periods), steps["period"].astype(np.intp))
    has_compiled = ~np.isnan(steps["compile_ns"])
    steps["total_ns"] = steps["total_ns"] - np.where(has_compiled, steps["compile_ns"], 0).astype(np.int64)
    steps["wait_ns"] = steps["wait_ns"].astype(float)

    phases = Groups(steps["rank"], steps["phase_id"])
    steps["number"] = np.empty(length(steps), np.int64)
    for rows in phases.members():
        steps["number"][rows] = np.arange(len(rows))
    is_plain = ~(steps["unfinished"] | steps["is_described"] | has_compiled)
    # A phase's only step is better than none.
    steps["timed"] = is_plain | ~(steps["unfinished"] | phases.spread(phases.any(is_plain)))
    steps |= _gaps(steps, run.database.table("asides"))
    steps |= _usual_gaps(steps, phases)

    for name in ("compile", "gap", "usual_gap", "between", "total", "wait"):
        steps[f"{name}_s"] = steps[f"{name}_ns"] / 1e9
    for name in ("gap", "usual_gap", "wait"):
        del steps[f"{name}_ns"]
    steps["iteration_s"] = (steps["total_ns"] + steps["between_ns"]) / 1e9
    for values in steps.values():
        values.flags.writeable = False
    return steps


@TABLES
def _measured(run: Run, name: str) -> Array:
    """In time order."""
    values: Array
    if name == "cpu_s":
        values = reading(run, "user_s", "sum") + reading(run, "kernel_s", "sum")
    elif name in STEP_READINGS:
        values = reading(run, name, METRICS[name].per_step or "sum")
    elif name == "has_calls":
        values = _part(run, "call_rows") > 0
    elif name == "optimizer_s" and hides_updates(run):
        values = np.full(run.database.count("steps"), np.nan)
    else:
        values = _part(run, f"{name.removesuffix('_s')}_ns") / 1e9
    values = values.take(_paced(run)["step"])
    values.flags.writeable = False
    return values


@TABLES
def reading(run: Run, key: str, combine: Literal["sum", "max"] = "max") -> Floats:
    """Indexed by step. NaN where there is none."""
    count = run.database.count("steps")
    if not (pieces := _readings(run).get(run.database.code(key))):
        return np.full(count, np.nan)
    readings = concatenate(pieces)
    steps, values = readings["step"].astype(np.intp), readings["value"]
    # The last place takes those outside any step.
    found = np.full(count + 1, np.nan)
    found[steps] = 0 if combine == "sum" else -np.inf
    with np.errstate(invalid="ignore"):
        (np.add if combine == "sum" else np.maximum).at(found, steps, values)
    return found[:-1]


@TABLES
def _readings(run: Run) -> dict[int, list[Columns]]:
    """By key. They are written one key after another."""
    found = defaultdict(list)
    for piece in chain.from_iterable(run.database.pieces("step_readings")):
        keys, readings = piece["key"], {name: piece[name] for name in ("step", "value")}
        for start, stop in pairwise([*np.flatnonzero(changes(keys)).tolist(), len(keys)]):
            found[int(keys[start])].append(take(readings, slice(start, stop)))
    return found


def hides_updates(run: Run) -> bool:
    """Whether it has backward passes and no optimizer. Ops that update weights by hand look like any others."""
    parts = run.database.table("step_parts")
    return bool(parts["backward_ns"].any() and not parts["optimizer_ns"].any())


def by_step(run: Run, name: str, otherwise: object) -> Array:
    """A column, indexed by step, with a last entry for the step -1."""
    steps = step_table(run)
    values = np.full(length(steps) + 1, otherwise, steps[name].dtype)
    values[steps["step"]] = steps[name]
    return values


def _sums(rows: Ids | Ints, values: Ints, count: int) -> Ints:
    """The row -1 is left out."""
    sums = np.zeros(count + 1, np.int64)
    np.add.at(sums, rows, values)
    return sums[:-1]


def _part(run: Run, name: str) -> Ints:
    """A column of `step_parts`, indexed by step."""
    parts = run.database.table("step_parts")
    return _sums(parts["step"], parts[name], run.database.count("steps"))


def _compiling_ns(run: Run) -> Floats:
    """There is no reading if the process was killed meanwhile, or if VTune took the tasks."""
    asides, count = run.database.table("asides"), run.database.count("steps")
    asides = take(asides, asides["aside"] == "compile")
    marked_ns = _sums(asides["step"], asides["end_ns"] - asides["start_ns"], count)
    is_marked = _sums(asides["step"], np.ones(length(asides), np.int64), count) > 0
    return np.fmax(np.rint(reading(run, "compile_s", "sum") * 1e9), np.where(is_marked, marked_ns, np.nan))


def _gaps(steps: Columns, asides: Columns) -> Columns:
    """A gap lasts from a step's end to the start of the next on its thread.

    The last has none, and nor has a nested step, whose outer step has the time. An interrupted gap holds more than the
    loop's usual work.
    """
    count, outer = length(steps), np.flatnonzero(~steps["is_nested"])
    following = np.full(count, -1)
    for own in Groups(steps["thread_track"][outer], steps["origin_ns"][outer]).members():
        following[outer[own[:-1]]] = outer[own[1:]]
    has_gap = following >= 0
    gap_ns = np.where(has_gap, np.maximum(steps["start_ns"][following] - steps["end_ns"], 0), 0)

    asides = take(asides, asides["step"] < 0)
    before = np.full(length(asides), -1)
    for own in Groups(asides["track"]).members():
        rows = outer[steps["thread_track"][outer] == asides["track"][own[0]]]
        rows = rows[np.argsort(steps["end_ns"][rows], kind="stable")]
        ended = np.searchsorted(steps["end_ns"][rows], asides["start_ns"][own], side="right")
        before[own] = np.append(rows, -1)[ended - 1]
    is_ours = asides["aside"] == "recorder"
    recorder_ns = _sums(before, (asides["end_ns"] - asides["start_ns"]) * is_ours, count)
    has_aside = _sums(before, (~is_ours & (asides["aside"] != "wait")).astype(np.int64), count) > 0
    return {
        "has_gap": has_gap,
        "gap_ns": gap_ns,
        "programs_gap_ns": np.maximum(gap_ns - recorder_ns, 0),
        "is_interrupted": has_gap & (has_aside | (steps["period"][following] != steps["period"])),
    }


def _usual_gaps(steps: Columns, phases: Groups) -> Columns:
    """An iteration is a step with its usual gap. The recorder's time is never in that.

    One whose gap is interrupted, by an evaluation or a checkpoint, gets the median of its epoch and phase.
    """
    counts = steps["timed"] & steps["has_gap"]
    is_the_rule = phases.sum(counts & steps["is_interrupted"]) > _NEARLY_ALL * phases.sum(counts)
    is_usual = counts & (~steps["is_interrupted"] | phases.spread(is_the_rule))
    between_ns = usual_ns = np.where(is_usual, steps["programs_gap_ns"], np.nan)
    for groups in (Groups(steps["rank"], steps["period"]), phases):
        if np.isnan(between_ns).any():
            between_ns = np.where(
                np.isnan(between_ns), np.rint(medians(groups, usual_ns, is_usual)), between_ns
            )
    between_ns = steps["idle_ns"] + np.nan_to_num(between_ns).astype(np.int64)
    return {"usual_gap_ns": usual_ns, "between_ns": np.where(steps["is_nested"], 0, between_ns)}


def medians(groups: Groups, values: Array, counts: Mask) -> Floats:
    """For each row, of those in its group that count. NaN if none does."""
    return groups.spread(np.array([median(values[rows[counts[rows]]]) for rows in groups.members()], float))
