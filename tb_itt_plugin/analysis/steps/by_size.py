"""Step time against input size, for the phases in which that varies."""

from dataclasses import dataclass, replace

import numpy as np

from tb_itt_plugin.analysis.tables.input_sizes import is_varying, measured
from tb_itt_plugin.model.arrays.columns import evenly_spread, length, take
from tb_itt_plugin.model.shapes import fact_text
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps.inputs import all_inputs, step_sizes

_MOST_POINTS = 400
_MOST_STEPS = 20_000


@dataclass(frozen=True)
class SizedStep(Span):
    step: int
    rank: int
    size: float
    total_s: float
    shapes: str


@dataclass
class PhaseSizes:
    phase: str
    measure: str
    """Such as "padded length"."""
    where: list[str]
    """Which dimension that is, as plain text and names by turns."""
    steps: int
    mean_size: float
    explained_pct: float | None
    """How much of the variance in step time a curve through the points accounts for."""
    points: list[SizedStep]
    """Timed steps. Of many, evenly spread ones and the slowest."""


@dataclass
class InputSizes:
    phases: list[PhaseSizes]


def input_sizes(selection: Selection) -> InputSizes:
    phases = [selection.phase] if selection.phase else selection.run.phases
    found = (_phase_sizes(replace(selection, phase=phase), phase) for phase in phases)
    return InputSizes([each for each in found if each])


def _phase_sizes(selection: Selection, phase: str) -> PhaseSizes | None:
    steps = step_sizes(selection)
    steps = take(steps, steps["timed"])
    if not is_varying(steps["input_size"]):
        return None
    count, slowest = length(steps), steps["total_s"].argmax()
    steps = take(steps, np.union1d(evenly_spread(np.arange(count), _MOST_STEPS), slowest))
    inputs = [*all_inputs(selection.run), None]
    given = [inputs[own] for own in steps["input"]]
    measure, sizes = measured(given)
    known = np.flatnonzero(np.isfinite(sizes))
    total_s = steps["total_s"]
    points = [
        SizedStep(
            start_ns=int(steps["start_ns"][row]),
            end_ns=int(steps["end_ns"][row]),
            step=int(steps["number"][row]),
            rank=int(steps["rank"][row]),
            size=float(sizes[row]),
            total_s=float(total_s[row]),
            shapes=fact_text(own.shapes if (own := given[row]) else []),
        )
        for row in np.union1d(evenly_spread(known, _MOST_POINTS), known[total_s[known].argmax()])
    ]
    explained_pct = None
    if len(known) >= 10 and total_s[known].var():
        terms = np.vander(sizes[known] / max(sizes[known].max(), 1), 3)
        residual_s = total_s[known] - terms @ np.linalg.lstsq(terms, total_s[known], rcond=None)[0]
        explained_pct = float(100 * max(1 - residual_s.var() / total_s[known].var(), 0))
    return PhaseSizes(
        phase, measure.kind, measure.where, count, float(sizes[known].mean()), explained_pct, points
    )
