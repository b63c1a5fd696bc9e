"""The few numbers by which runs are told apart."""

from dataclasses import dataclass, replace

import numpy as np

from tb_itt_plugin.analysis.memory.growth import rss_growth_bytes_per_step
from tb_itt_plugin.analysis.memory.resident import peak_rss_bytes
from tb_itt_plugin.analysis.steps.overview import step_statistics
from tb_itt_plugin.analysis.steps.wall_clock import WallClock
from tb_itt_plugin.model.arrays.columns import take
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import StepTimes, selected_steps
from tb_itt_plugin.runs.steps.inputs import samples_per_s

# Of each kind, with op detail and without.
_LEAST_STEPS = 3


@dataclass
class KeyFigures:
    """All but the first and the peak are of the main phase."""

    elapsed_s: float | None
    steps: int | None
    """On one rank."""
    step_s: float | None
    """A typical iteration, with the gap after it."""
    step_p99_s: float | None
    samples_per_s: float | None
    recording_cost_pct: float | None
    peak_rss_bytes: int | None
    rss_growth_bytes_per_step: float | None


@dataclass
class Distortion:
    """What op detail did. A step without it is the nearest that we have to one unrecorded."""

    steps: int
    """That had it, and were timed."""
    slower_pct: float
    """Each of those."""
    cost_pct: float
    """Over all steps."""


def main_steps(selection: Selection) -> StepTimes:
    return selected_steps(replace(selection, phase=selection.main_phase), StepTimes)


def key_figures(selection: Selection, clock: WallClock, steps: StepTimes) -> KeyFigures:
    statistics = step_statistics(steps)
    return KeyFigures(
        elapsed_s=clock.elapsed_s,
        steps=int(np.bincount(steps["rank"]).max()) if statistics.steps else None,
        step_s=statistics.iteration_s,
        step_p99_s=statistics.iteration_p99_s,
        samples_per_s=samples_per_s(selection),
        recording_cost_pct=found.cost_pct if (found := distortion(steps)) else None,
        peak_rss_bytes=peak_rss_bytes(selection),
        rss_growth_bytes_per_step=rss_growth_bytes_per_step(selection),
    )


def distortion(steps: StepTimes) -> Distortion | None:
    timed = take(steps, steps["timed"] & (steps["number"] > 0))
    detailed_s, plain_s = (timed["total_s"][timed["has_ops"] == has_ops] for has_ops in (True, False))
    if min(len(detailed_s), len(plain_s)) < _LEAST_STEPS:
        return None
    usual_s = np.median(plain_s)
    excess_s = max(np.median(detailed_s) - usual_s, 0)
    added_s = excess_s * len(detailed_s)
    if not usual_s or (unrecorded_s := timed["iteration_s"].sum() - added_s) <= 0:
        return None
    return Distortion(len(detailed_s), float(100 * excess_s / usual_s), float(100 * added_s / unrecorded_s))
