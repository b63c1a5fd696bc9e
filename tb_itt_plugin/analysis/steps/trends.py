"""A run's figures by epoch and phase: steps and their parts, every op and module, and hardware metrics."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tb_itt_plugin.analysis.steps.overview import parts_s, typical_and_slowest
from tb_itt_plugin.analysis.steps.percentiles import percentiles
from tb_itt_plugin.analysis.steps.stretches import Change, find_stretches, odd_epochs
from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.analysis.tables.sampled import SampleMetrics
from tb_itt_plugin.model.arrays.columns import Array, column, evenly_spread, length, take
from tb_itt_plugin.model.labels import SERVING_PHASE, Role
from tb_itt_plugin.model.metrics.catalogue import METRICS, STEP_READINGS
from tb_itt_plugin.model.metrics.descriptions import describe
from tb_itt_plugin.model.metrics.metric import Unit
from tb_itt_plugin.model.recording import Ints
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.model.tables import COMPUTE_PARTS
from tb_itt_plugin.runs.calls import costliest_names, times_in_steps
from tb_itt_plugin.runs.calls.samples import sampled_epochs
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import Steps, selected_steps
from tb_itt_plugin.runs.steps.inputs import samples_per_s_by_epoch

MOST_EPOCHS = 100
_MOST_ODD_EPOCHS = 20
MOST_NAMES = 400
# A part or an op that changes by less of a step than this is not marked.
_LEAST_SHARE = 0.01

SeriesKind = Literal["step", "op", "module", "scope", "hardware"]
_KINDS: dict[Role | None, SeriesKind] = {Role.MODULE: "module", Role.SCOPE: "scope"}


@dataclass
class TrendSeries:
    """A value for each epoch: the median over steps, and the 10th and 90th percentiles where there is a spread."""

    kind: SeriesKind
    name: str
    unit: Unit
    median: list[float | None]
    low: list[float | None] | None = None
    high: list[float | None] | None = None
    changes: list[Change] = field(default_factory=list)
    domain: str | None = None
    role: Role | None = None


@dataclass
class PhaseTrends:
    phase: str
    epochs: list[int]
    typical: list[Span | None]
    slowest: list[Span | None]
    series: list[TrendSeries]
    epochs_left_out: int
    names_left_out: int


def trends(selection: Selection) -> list[PhaseTrends]:
    """Over all epochs, or evenly spread ones, whichever is selected."""
    phases = [selection.phase] if selection.phase else selection.run.phases
    found = (_phase_trends(replace(selection, epoch=None, phase=phase, step=None)) for phase in phases)
    return [each for each in found if each]


def _phase_trends(selection: Selection) -> PhaseTrends | None:
    steps = selected_steps(selection, Steps, *STEP_READINGS)
    known = np.unique(steps["epoch"][np.isfinite(steps["epoch"])])
    if not len(known):
        return None
    epochs = _shown_epochs(steps, known)
    timed = take(steps, np.flatnonzero(np.isin(steps["epoch"], epochs) & steps["timed"]))
    spans = [typical_and_slowest(timed, rows) for rows in _rows_by_epoch(timed["epoch"], epochs)]
    if selection.phase == SERVING_PHASE:
        timed["iteration_s"] = timed["total_s"]
    least_s = _LEAST_SHARE * float(np.median(timed["iteration_s"])) if length(timed) else 0
    calls, names_left_out = _call_series(selection, timed, epochs, least_s)
    series = _step_series(timed, epochs, least_s)
    series[1:1] = _pace_series(selection, epochs)
    return PhaseTrends(
        selection.phase or "",
        epochs.tolist(),
        [typical for typical, _ in spans],
        [slowest for _, slowest in spans],
        [*series, *_sampled_series(selection, epochs), *calls],
        len(known) - len(epochs),
        names_left_out,
    )


def _shown_epochs(steps: Steps, known: Array) -> Array:
    """Of too many, the oddest and others that are evenly spread."""
    if len(known) <= MOST_EPOCHS:
        return known.astype(int)
    odd = odd_epochs(steps["epoch"], np.where(steps["timed"], steps["iteration_s"], np.nan))[
        :_MOST_ODD_EPOCHS
    ]
    return np.union1d(odd, evenly_spread(known, MOST_EPOCHS - len(odd))).astype(int)


def _rows_by_epoch(step_epochs: Array, epochs: Array) -> list[Ints]:
    """Takes steps that are all in these epochs."""
    order = np.argsort(step_epochs, kind="stable")
    return np.split(order, np.searchsorted(step_epochs[order], epochs[1:]))


def _spreads(step_epochs: Array, values: Array, epochs: Array) -> Array:
    """Takes a column for each step. Gives the percentiles of each row in each epoch, without what is NaN."""
    spreads = np.full((3, len(values), len(epochs)), np.nan)
    for index, rows in enumerate(_rows_by_epoch(step_epochs, epochs)):
        if len(rows):
            spreads[:, :, index] = percentiles(values[:, rows], [50, 10, 90])
    return spreads


def _changes(step_epochs: Array, values: Array, medians: Array, least: float) -> list[Change]:
    known = medians[np.isfinite(medians)]
    if not len(known) or np.ptp(known) <= least:
        return []
    return [
        change for change in find_stretches(step_epochs, values) if abs(change.after - change.before) > least
    ]


def _step_series(steps: Steps, epochs: Array, least_s: float) -> list[TrendSeries]:
    parts, total_s = parts_s(steps), steps["total_s"]
    columns: list[tuple[SeriesKind, str, Unit, Array]] = [
        ("step", "Step time", "s", total_s),
        ("step", "Step with its gap", "s", steps["iteration_s"]),
        ("step", "Data wait", "s", parts["wait"]),
        *(("step", part.capitalize(), "s", parts[part]) for part in COMPUTE_PARTS if np.nansum(parts[part])),
        ("step", "Other", "s", np.where(steps["has_ops"], parts["other"], np.nan)),
        ("step", "Between steps", "s", steps["between_s"]),
        ("hardware", "Cores used", "cores", steps["cpu_s"] / np.maximum(total_s, 1e-9)),
        *(("hardware", METRICS[key].label, METRICS[key].unit, column(steps, key)) for key in STEP_READINGS),
    ]
    columns = [own for own in columns if np.isfinite(own[-1]).any()]
    spreads = _spreads(steps["epoch"], np.array([own[-1] for own in columns]), epochs)
    found = []
    for (kind, name, unit, values), median, low, high in zip(columns, *spreads, strict=True):
        changes = _changes(steps["epoch"], values, median, least_s if unit == "s" else 0)
        found.append(TrendSeries(kind, name, unit, median.tolist(), low.tolist(), high.tolist(), changes))
    return found


def _pace_series(selection: Selection, epochs: Array) -> list[TrendSeries]:
    by_epoch = samples_per_s_by_epoch(selection)
    rates = [by_epoch.get(epoch) for epoch in epochs.tolist()]
    return [TrendSeries("step", METRICS["samples_per_s"].label, "", rates)] if any(rates) else []


def _sampled_series(selection: Selection, epochs: Array) -> list[TrendSeries]:
    metrics, samples = SampleMetrics(selection), sampled_epochs(selection)
    values: dict[str, Array] = defaultdict(lambda: np.full(len(epochs), np.nan))
    for index, epoch in enumerate(epochs.tolist()):
        row = Row("")
        metrics.fill(row, samples.get(epoch))
        for key, value in row.metrics.items():
            if isinstance(value, int | float) and key != "samples":
                values[key][index] = value
    described = [describe(key, selection.run.metric_source) for key in values]
    return [TrendSeries("hardware", own.label, own.unit, values[own.key].tolist()) for own in described]


def _call_series(
    selection: Selection, steps: Steps, epochs: Array, least_s: float
) -> tuple[list[TrendSeries], int]:
    """An op's self time, or a module's total, in each step that has op detail."""
    steps = take(steps, steps["has_ops"] & steps["has_calls"])
    kept, names = costliest_names(selection, MOST_NAMES)
    if not (kept and length(steps)):
        return [], 0
    series_of = np.full(len(selection.run.paths["name"]), len(kept))
    for index, name in enumerate(kept):
        series_of[name.nodes] = index
    calls = times_in_steps(selection)
    row_of = np.full(max(steps["step"].max(), calls["step"].max(initial=0)) + 1, -1)
    row_of[steps["step"]] = np.arange(length(steps))
    row, width = row_of[calls["step"]], length(steps) + 1
    # The first column takes the calls of other steps.
    cells = series_of[calls["node"]] * width + row + 1
    time_s = np.bincount(cells, calls["time_s"], (len(kept) + 1) * width).reshape(-1, width)[:-1, 1:]
    series = []
    for index, (name, median, low, high) in enumerate(
        zip(kept, *_spreads(steps["epoch"], time_s, epochs), strict=True)
    ):
        kind = _KINDS.get(name.role, "op")
        changes = _changes(steps["epoch"], time_s[index], median, least_s)
        spread = median.tolist(), low.tolist(), high.tolist()
        series.append(TrendSeries(kind, name.name, "s", *spread, changes, name.domain, name.role))
    return series, names - len(kept)
