"""Single steps and epochs, with what was called in each."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np

from tb_itt_plugin.model.arrays.columns import Columns, Groups, length, take
from tb_itt_plugin.model.metrics.catalogue import STEP_READINGS
from tb_itt_plugin.model.recording import Floats, Ids, Ints
from tb_itt_plugin.runs.calls.groupings import selected_calls
from tb_itt_plugin.runs.lookups import has_role
from tb_itt_plugin.runs.run import Run, typed
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.step_table import reading, step_table
from tb_itt_plugin.runs.steps import Steps, selected_epochs
from tb_itt_plugin.runs.steps.clocks import likely_clocks


class StepCalls(TypedDict):
    """On the stepping thread."""

    row: Ints  # Of the steps.
    node: Ids
    count: Ints
    self_s: Floats


class NodeTimes(TypedDict):
    node: Ids
    self_s: Floats


class Calls(NamedTuple):
    steps: Steps
    calls: StepCalls


class Gaps(Steps):
    """Each is a finished epoch, less its iterations, compiling and our own work. What only a step has is null."""

    steps: Ints


def mean_readings(selection: Selection) -> dict[str, float | None]:
    """Over the timed steps after the first."""
    steps = selection.steps("timed", "number", *STEP_READINGS) | likely_clocks(selection)
    counts = steps["timed"] & (steps["number"] > 0)
    return {key: _mean(steps[key][counts]) for key in STEP_READINGS}


def in_steps(selection: Selection, steps: Steps) -> Calls:
    calls = selection.step_calls(steps["step"], "track", "node", "count", "self_ns")
    row_of = np.zeros(selection.run.database.count("steps"), np.int64)
    row_of[steps["step"]] = np.arange(length(steps))
    calls = calls | {"row": row_of[calls["step"]], "self_s": calls["self_ns"] / 1e9}
    return Calls(steps, typed(StepCalls, calls, rows=calls["track"] == steps["track"][calls["row"]]))


def epoch_rests(selection: Selection) -> Gaps | None:
    run, steps = selection.run, step_table(selection.run, *Steps.__annotations__)
    # What follows a described step is mostly its aftermath.
    is_aftermath = ~steps["timed"] & steps["has_gap"] & ~steps["is_interrupted"]
    steps_ns = steps["total_ns"] + np.nan_to_num(steps["compile_ns"]).astype(np.int64)
    steps_ns += np.where(is_aftermath, steps["programs_gap_ns"], steps["between_ns"])
    inside_ns, counts = (_by_epoch(run, steps, own) for own in (steps_ns, np.ones_like(steps_ns)))
    is_ours = has_role(run, "overhead") & run.paths["outermost"]
    calls = Selection(run).rollup(
        "calls", True, ["total_ns"], node=is_ours, period=run.periods["phase_id"] < 0
    )
    ours_ns = _by_epoch(run, calls, calls["total_ns"])

    tasks = selected_epochs(selection)
    tasks = take(tasks, np.isfinite(tasks["epoch"]))
    groups = Groups(tasks["track"], tasks["epoch"].astype(np.int64))
    epochs = {name: tasks[name][groups.rows] for name in ("track", "rank", "epoch")}
    keys = list(zip(epochs["track"].tolist(), epochs["epoch"].tolist(), strict=True))
    used_ns = np.array([inside_ns[key] + ours_ns[key] for key in keys], np.int64)
    epochs |= {
        "start_ns": groups.min(tasks["start_ns"]),
        "end_ns": groups.max(tasks["end_ns"]),
        "total_s": np.maximum(groups.sum(tasks["end_ns"] - tasks["start_ns"]) - used_ns, 0) / 1e9,
        "steps": np.array([counts[key] for key in keys], np.int64),
        "has_ops": np.zeros(len(keys), bool),
    }
    for name in Gaps.__annotations__.keys() - epochs.keys():
        epochs[name] = np.full(len(keys), None if steps[name].dtype in (bool, object) else np.nan)
    rows = np.flatnonzero((epochs["steps"] > 0) & ~groups.any(tasks["unfinished"]))
    return (
        typed(Gaps, epochs, rows=rows[np.argsort(epochs["start_ns"][rows], kind="stable")])
        if len(rows)
        else None
    )


def _by_epoch(run: Run, rows: Columns, values: Ints) -> Counter[tuple[int, float]]:
    """Sums by track and epoch."""
    groups, sums = Groups(rows["track"], rows["period"]), Counter[tuple[int, float]]()
    tracks, epochs = rows["track"][groups.rows], run.periods["epoch"][rows["period"][groups.rows]]
    for track, epoch, value in zip(
        tracks.tolist(), epochs.tolist(), groups.sum(values).tolist(), strict=True
    ):
        sums[track, epoch] += value
    return sums


def outside_steps(selection: Selection) -> NodeTimes:
    """What the threads that step called outside any step."""
    run = selection.run
    calls = selected_calls(selection if selection.step is not None else replace(selection, phase=None))
    does_step = np.bincount(run.database.table("steps")["track"], minlength=len(selection.tracks)) > 0
    counts = (run.periods["phase_id"][calls["period"]] < 0) & calls["nests"] & does_step[calls["track"]]
    own = np.flatnonzero(counts & ~has_role(run, "overhead")[calls["node"]])
    groups = Groups(calls["node"][own])
    return {"node": calls["node"][own[groups.rows]], "self_s": groups.sum(calls["self_ns"][own]) / 1e9}


def interruptions_s(selection: Selection) -> Floats:
    """For each step in the order of `selected_steps`, the program's time after it beyond its usual gap."""
    steps = selection.steps("timed", "usual_gap_s", "programs_gap_ns", "between_ns")
    excess_s = np.maximum(steps["programs_gap_ns"] - steps["between_ns"], 0) / 1e9
    return np.where(steps["timed"] & np.isnan(steps["usual_gap_s"]), excess_s, 0)


def denormal_share(selection: Selection) -> float | None:
    """Of the steps, those whose arithmetic met denormal numbers. None if that was not recorded."""
    return _mean(reading(selection.run, "met_denormals")[selection.steps("step")["step"]])


def _mean(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None
