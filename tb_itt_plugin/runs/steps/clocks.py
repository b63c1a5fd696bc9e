"""What the process's clocks read in steps. With every="auto" they are read in only some of the short ones."""

import numpy as np

from tb_itt_plugin.model.arrays.columns import Columns, Groups, lazily, length, take
from tb_itt_plugin.model.recording import Floats, Mask
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.step_table import step_table
from tb_itt_plugin.store.remembering import TABLES

_CPU_TIMES = ("user_s", "kernel_s", "cpu_s")
_CLOCKS = (*_CPU_TIMES, "core_wait_s", "page_faults", "context_switches")
# For an epoch to have rates of its own, and not those of its phase.
_LEAST_STAND_INS = 8


def likely_clocks(selection: Selection, names: tuple[str, ...] = _CLOCKS) -> Columns:
    """For totals and means: a step that was not read gets an estimate, unless it alone is selected."""
    if selection.step is not None:
        return selection.steps(*names)
    rows = selection.step_rows()
    return {name: values[rows] for name, values in _likely_clocks(selection.run, names).items()}


@TABLES
def _likely_clocks(run: Run, names: tuple[str, ...]) -> Columns:
    steps = step_table(run, "user_s", *names)
    is_read = np.isfinite(steps["user_s"])
    is_passed_over = ~(is_read | steps["unfinished"])
    if not (is_read.any() and is_passed_over.any()):
        return {name: steps[name] for name in names}
    phases, epochs = (Groups(steps["rank"], steps[name]) for name in ("phase_id", "period"))
    # A run's and an epoch's first steps, and those with ops, are always read, and are unlike the rest.
    stands_in = np.zeros(length(steps), bool)
    for rows in phases.members():
        stands_in[rows[:-1]] = is_passed_over[rows[1:]]
    stands_in &= is_read & steps["timed"] & ~steps["has_ops"]
    has_own_rates = epochs.spread(epochs.sum(stands_in.astype(np.int64))) >= _LEAST_STAND_INS
    time_s, likely = _elapsed_s(steps), {}
    for name in names:
        of_phase, of_epoch = (_rates(own, steps[name], time_s, stands_in) for own in (phases, epochs))
        estimates = np.where(has_own_rates, of_epoch, of_phase) * time_s
        likely[name] = np.where(is_passed_over, estimates, steps[name])
    return likely


def _rates(groups: Groups, values: Floats, time_s: Floats, counts: Mask) -> Floats:
    return groups.spread(
        groups.sum_known(values, counts) / np.maximum(groups.sum_known(time_s, counts), 1e-9)
    )


def _elapsed_s(steps: Columns) -> Floats:
    elapsed_s: Floats = steps["total_s"] + np.nan_to_num(steps["compile_s"])
    return elapsed_s


def clock_totals(selection: Selection) -> dict[str, float]:
    """By metric. What was not measured is absent."""
    steps = likely_clocks(selection, _CPU_TIMES) | selection.steps("compile_s")
    totals = {name: float(np.nansum(values)) for name, values in steps.items() if np.isfinite(values).any()}
    if "cpu_s" in totals and (steps_s := clocked_s(selection)):
        totals["cores_used"] = totals["cpu_s"] / steps_s
    return totals


def clocked_s(selection: Selection) -> float | None:
    """The wall time that `clock_totals` cover, on the mean rank."""
    steps = lazily(selection.steps("compile_s", "total_s", "rank"))
    if not length(steps := take(steps, np.isfinite(likely_clocks(selection, _CPU_TIMES)["user_s"]))):
        return None
    return float(_elapsed_s(steps).sum()) / len(np.unique(steps["rank"]))
