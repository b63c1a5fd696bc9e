"""A run's figures by epoch and phase: steps and their parts, every op and module, and hardware metrics."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from tb_itt_plugin.analysis.changepoint import Change, find_changes
from tb_itt_plugin.analysis.steps.overview import selected_steps, step_statistics
from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.analysis.tables.sampled import Sampler, sampled_epochs
from tb_itt_plugin.model.columns import Array, Columns, length, take
from tb_itt_plugin.model.metrics import METRICS, STEP_READINGS, describe
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.model.tables import COMPUTE_PARTS
from tb_itt_plugin.runs.selection import SELECTED, Selection

MOST_EPOCHS = 100
MOST_NAMES = 400
# A part or an op that changes by less of a step than this is not marked.
_LEAST_SHARE = 0.01


@dataclass
class Series:
    """Medians over steps, with the 10th and 90th percentiles. NaN where an epoch has none."""

    kind: str  # "step", "op", "module" or "hardware"
    name: str
    unit: str
    median: Array
    low: Array | None = None
    high: Array | None = None
    changes: list[Change] = field(default_factory=list)
    domain: str | None = None
    role: str | None = None


@dataclass
class PhaseTrends:
    phase: str
    epochs: list[int]
    typical: list[Span | None]
    slowest: list[Span | None]
    series: list[Series]
    epochs_left_out: int
    names_left_out: int


def trends(selection: Selection) -> list[PhaseTrends]:
    """Over all epochs, or evenly spread ones, whichever is selected."""
    phases = [selection.phase] if selection.phase else selection.run.phases
    found = (_phase_trends(replace(selection, epoch=None, phase=phase)) for phase in phases)
    return [each for each in found if each]


def _phase_trends(selection: Selection) -> PhaseTrends | None:
    steps = selected_steps(selection)
    known = np.unique(steps["epoch"][np.isfinite(steps["epoch"])])
    if not len(known):
        return None
    epochs = known[np.linspace(0, len(known) - 1, min(len(known), MOST_EPOCHS)).round().astype(int)].astype(
        int
    )
    steps = take(steps, np.isin(steps["epoch"], epochs))
    statistics = [step_statistics(take(steps, steps["epoch"] == epoch)) for epoch in epochs]
    timed = take(steps, steps["timed"])
    least_s = _LEAST_SHARE * float(np.median(timed["total_ns"])) / 1e9 if length(timed) else 0
    calls, names_left_out = _call_series(selection, timed, epochs, least_s)
    return PhaseTrends(
        selection.phase or "",
        epochs.tolist(),
        [each.typical for each in statistics],
        [each.slowest for each in statistics],
        [*_step_series(timed, epochs, least_s), *_sampled_series(selection, epochs), *calls],
        len(known) - len(epochs),
        names_left_out,
    )


def _spreads(step_epochs: Array, values: Array, epochs: Array) -> Array:
    """Takes a row for each step. Gives the percentiles of each column in each epoch."""
    spreads = np.full((3, values.shape[1], len(epochs)), np.nan)
    for index, epoch in enumerate(epochs):
        if (inside := step_epochs == epoch).any():
            spreads[:, :, index] = np.percentile(values[inside], [50, 10, 90], axis=0)
    return spreads


def _changes(step_epochs: Array, values: Array, medians: Array, least: float) -> list[Change]:
    known = medians[np.isfinite(medians)]
    if not len(known) or np.ptp(known) <= least:
        return []
    return [
        change for change in find_changes(step_epochs, values) if abs(change.after - change.before) > least
    ]


def _step_series(steps: Columns, epochs: Array, least_s: float) -> list[Series]:
    parts_s = {part: np.where(steps["has_ops"], steps[f"{part}_ns"] / 1e9, np.nan) for part in COMPUTE_PARTS}
    total_s, wait_s = steps["total_ns"] / 1e9, steps["wait_ns"] / 1e9
    columns = [
        ("step", "Step time", "s", total_s),
        ("step", "Data wait", "s", wait_s),
        *(("step", part.capitalize(), "s", time_s) for part, time_s in parts_s.items() if np.nansum(time_s)),
        ("step", "Other", "s", np.maximum(total_s - np.nan_to_num(wait_s) - sum(parts_s.values()), 0)),
        (
            "hardware",
            "Cores used",
            "cores",
            (steps["user_s"] + steps["kernel_s"]) / np.maximum(total_s, 1e-9),
        ),
        *(("hardware", METRICS[key].label, METRICS[key].unit, steps[key]) for key in STEP_READINGS),
    ]
    found = []
    for kind, name, unit, values in columns:
        known = np.isfinite(values)
        if known.any():
            step_epochs, values = steps["epoch"][known], values[known]
            median, low, high = _spreads(step_epochs, values[:, None], epochs)[:, 0]
            changes = _changes(step_epochs, values, median, least_s if unit == "s" else 0)
            found.append(Series(kind, name, unit, median, low, high, changes))
    return found


def _sampled_series(selection: Selection, epochs: Array) -> list[Series]:
    sampler, samples = Sampler(selection), sampled_epochs(selection)
    values: dict[str, Array] = defaultdict(lambda: np.full(len(epochs), np.nan))
    for index, epoch in enumerate(epochs.tolist()):
        row = Row("")
        sampler.fill(row, samples.get(epoch), None)
        for key, value in row.metrics.items():
            if isinstance(value, int | float) and key != "samples":
                values[key][index] = value
    columns = [describe(key, selection.run.shown.infos[0].metric_source) for key in values]
    return [Series("hardware", column.label, column.unit, values[column.key]) for column in columns]


def _call_series(
    selection: Selection, steps: Columns, epochs: Array, least_s: float
) -> tuple[list[Series], int]:
    """An op's self time, or a module's total, in each step that has op detail."""
    steps = take(steps, steps["has_ops"] & steps["has_calls"])
    is_shown = """NOT echoes AND (
        role IN ('op', 'primitive', 'kernel', 'task', 'scope') OR role = 'module' AND outermost)"""
    time_ns = "CASE WHEN role IN ('module', 'scope') THEN total_ns ELSE self_ns END"
    names = selection.records(
        f"""SELECT name, domain, min(role) AS role, list(DISTINCT node) AS nodes FROM named_calls
        WHERE {is_shown} AND {SELECTED} GROUP BY ALL ORDER BY sum({time_ns}) DESC, name, domain"""
    )
    kept = names[:MOST_NAMES]
    if not (kept and length(steps)):
        return [], 0
    column_of = np.full(len(selection.run.paths["name"]), len(kept))
    for column, name in enumerate(kept):
        column_of[name["nodes"]] = column
    calls = selection.columns(
        f"""SELECT step, node, {time_ns} / 1e9 AS time_s
        FROM step_calls SEMI JOIN (FROM named_steps WHERE {SELECTED}) USING (step) JOIN paths USING (node)
        JOIN threads USING (track) WHERE NOT echoes"""
    )
    order = np.argsort(steps["step"])
    calls = take(calls, np.isin(calls["step"], steps["step"]))
    row = order[np.searchsorted(steps["step"][order], calls["step"])]
    width = len(kept) + 1
    time_s = np.bincount(
        row * width + column_of[calls["node"]], calls["time_s"], length(steps) * width
    ).reshape(-1, width)
    series = []
    for column, (name, median, low, high) in enumerate(
        zip(kept, *_spreads(steps["epoch"], time_s, epochs), strict=False)
    ):
        kind = name["role"] if name["role"] in ("module", "scope") else "op"
        changes = _changes(steps["epoch"], time_s[:, column], median, least_s)
        series.append(
            Series(kind, name["name"], "s", median, low, high, changes, name["domain"] or None, name["role"])
        )
    return series, len(names) - len(kept)
