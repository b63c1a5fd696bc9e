"""Compute against communication and waiting for each rank, and the rank that the others wait for."""

from dataclasses import dataclass, field, replace

import numpy as np

from tb_itt_plugin.analysis.compare import compare
from tb_itt_plugin.analysis.compare.result import plain
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import StepTimes, selected_steps
from tb_itt_plugin.store.remembering import RESULTS

_LEAST_LATENESS = 0.1  # Of a step.
_LEAST_SHARE_OF_STEPS = 0.7


@dataclass(frozen=True)
class RankTimes:
    """Means over steps."""

    rank: int
    data_s: float
    compute_s: float
    # The last rank to arrive waits for no one, so its time in collectives is what they take.
    communication_s: float
    waiting_s: float


@dataclass(frozen=True)
class Straggler:
    rank: int
    waiting_rank: int  # The one that waits longest.
    late_s: float
    text: str


@dataclass
class Balance:
    phase: str | None = None
    steps: int = 0
    ranks: list[RankTimes] = field(default_factory=list)
    straggler: Straggler | None = None


def rank_balance(selection: Selection) -> Balance:
    """From the steps that have op detail on every rank, whichever rank is selected."""
    phase = selection.main_phase
    if phase is None or len(selection.run.ranks) < 2:
        return Balance()
    return _balance(replace(selection, phase=phase, rank=None, step=None), phase)


@RESULTS
def _balance(selection: Selection, phase: str) -> Balance:
    steps = selected_steps(selection, StepTimes)
    ranks = np.unique(steps["rank"])
    if len(ranks) < 2:
        return Balance(phase)
    column, row = np.searchsorted(ranks, steps["rank"]), steps["number"] - steps["number"].min()
    times_s = np.full((3, row.max() + 1, len(ranks)), np.nan)
    usable = np.flatnonzero(steps["timed"] & steps["has_ops"] & (steps["number"] > 0))
    own_s = (steps["total_s"], np.nan_to_num(steps["wait_s"]), steps["communication_s"])
    times_s[:, row[usable], column[usable]] = [values[usable] for values in own_s]
    total_s, data_s, collective_s = times_s[:, np.isfinite(times_s[0]).all(axis=1)]
    if not len(total_s):
        return Balance(phase)

    communication_s = collective_s.min(axis=1, keepdims=True)
    waiting_s = (collective_s - communication_s).mean(axis=0)
    compute_s = (total_s - data_s - collective_s).mean(axis=0)
    balance = Balance(phase, len(total_s))
    for index, rank in enumerate(ranks.tolist()):
        parts_s = (data_s[:, index].mean(), compute_s[index], communication_s.mean(), waiting_s[index])
        balance.ranks.append(RankTimes(rank, *map(float, parts_s)))
    late, early = int(waiting_s.argmin()), int(waiting_s.argmax())
    late_s = float(waiting_s[early] - waiting_s[late])
    share = float((collective_s[:, late] < np.median(collective_s, axis=1)).mean())
    if late_s >= _LEAST_LATENESS * total_s.mean() and share >= _LEAST_SHARE_OF_STEPS:
        balance.straggler = _straggler(selection, int(ranks[late]), int(ranks[early]), late_s)
    return balance


def _straggler(selection: Selection, rank: int, waiting_rank: int, late_s: float) -> Straggler:
    comparison = compare(replace(selection, rank=waiting_rank), replace(selection, rank=rank))
    text = f"Rank {rank} arrives last: rank {waiting_rank} waits {quantity(late_s, 's')} a step for it."
    causes = [cause for cause in comparison.causes if cause.kind != "rest" and cause.delta_s >= late_s / 5]
    if causes:
        text += f" It spends {quantity(causes[0].delta_s, 's')} more on {plain(causes[0].text)}."
    else:
        text += " No op, module or scope of its own stands out."
    return Straggler(rank, waiting_rank, late_s, text)
