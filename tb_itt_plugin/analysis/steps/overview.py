"""Step times by phase and epoch, and where a step's time goes."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tb_itt_plugin.analysis.tables.table import summary
from tb_itt_plugin.model.columns import Array, Columns, Groups, first_maximum, length, take
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.model.tables import COMPUTE_PARTS
from tb_itt_plugin.runs.selection import SELECTED, Selection

_MAX_POINTS = 2000
PARTS = ("wait", *COMPUTE_PARTS, "other")
_SHOWN = "epoch, rank, number, start_ns, end_ns, has_ops, timed, total_ns, wait_ns, " + ", ".join(
    f"{part}_ns" for part in COMPUTE_PARTS
)


@dataclass
class StepStatistics:
    steps: int
    steps_with_ops: int
    parts: dict[str, float | None]
    parts_estimated: bool = False
    mean_s: float | None = None
    median_s: float | None = None
    p10_s: float | None = None
    p90_s: float | None = None
    typical: Span | None = None
    slowest: Span | None = None


def selected_steps(selection: Selection) -> Columns:
    """The rows of `named_steps`, in time order."""
    return selection.columns(f"SELECT * FROM named_steps WHERE {SELECTED} ORDER BY start_ns")


def overview(selection: Selection) -> dict[str, Any]:
    phases = []
    for phase in [selection.phase] if selection.phase else selection.run.phases:
        own = replace(selection, phase=phase).columns(
            f"SELECT {_SHOWN} FROM named_steps WHERE {SELECTED} ORDER BY start_ns"
        )
        if length(own):
            epochs = [{"epoch": epoch, **vars(step_statistics(rows))} for epoch, rows in by_epoch(own)]
            phases.append(
                {"phase": phase, **vars(step_statistics(own)), "epochs": epochs, "series": _series(own)}
            )
    return {"elapsed_s": summary(selection)["elapsed_s"], "phases": phases}


def by_epoch(steps: Columns) -> list[tuple[int | None, Columns]]:
    """Steps outside any epoch come last."""
    epochs, index = np.unique(steps["epoch"], return_inverse=True)
    rows = np.split(np.argsort(index, kind="stable"), np.cumsum(Groups(index).sizes)[:-1])
    return [(epoch, take(steps, own)) for epoch, own in zip(_whole_numbers(epochs), rows, strict=True)]


def step_statistics(steps: Columns) -> StepStatistics:
    result = StepStatistics(length(steps), int(steps["has_ops"].sum()), dict.fromkeys(PARTS))
    timed = take(steps, steps["timed"])
    if not length(timed):
        return result
    total_s = timed["total_ns"] / 1e9
    result.mean_s = float(total_s.mean())
    result.p10_s, result.median_s, result.p90_s = np.percentile(total_s, [10, 50, 90]).tolist()
    result.parts = _mean_parts(timed)
    result.parts_estimated = bool(timed["has_ops"].any() and not timed["has_ops"].all())
    result.slowest = _span(timed, int(total_s.argmax()))
    # A typical step is there to be looked into, so it has ops if any has.
    detailed = take(timed, timed["has_ops"]) if timed["has_ops"].any() else timed
    result.typical = _span(detailed, int(np.argsort(detailed["total_ns"])[(length(detailed) - 1) // 2]))
    return result


def _mean_parts(steps: Columns) -> dict[str, float | None]:
    """The wait is known for all steps. The rest is split as it was in the steps with op detail."""
    wait_ns = np.nan_to_num(steps["wait_ns"])
    compute_ns, detailed = steps["total_ns"] - wait_ns, steps["has_ops"]
    parts: dict[str, float | None] = dict.fromkeys(PARTS)
    if not np.isnan(steps["wait_ns"]).all():
        parts["wait"] = float(wait_ns.mean()) / 1e9
    compute_s, split_s = float(compute_ns.mean()) / 1e9, 0.0
    if compute_ns[detailed].sum():
        for part in COMPUTE_PARTS:
            parts[part] = part_s = compute_s * float(
                steps[f"{part}_ns"][detailed].sum() / compute_ns[detailed].sum()
            )
            split_s += part_s
    parts["other"] = max(compute_s - split_s, 0)
    return parts


def _series(steps: Columns) -> dict[str, Any]:
    stride = -(-length(steps) // _MAX_POINTS)
    steps = take(steps, first_maximum(steps["total_ns"], np.arange(0, length(steps), stride)))
    parts_ns = {"wait": steps["wait_ns"]}
    parts_ns |= {part: np.where(steps["has_ops"], steps[f"{part}_ns"], np.nan) for part in COMPUTE_PARTS}
    parts_ns["other"] = np.maximum(steps["total_ns"] - np.nansum(list(parts_ns.values()), axis=0), 0)
    return {
        "step": steps["number"],
        "epoch": _whole_numbers(steps["epoch"]),
        **{name: steps[name] for name in ("rank", "start_ns", "end_ns", "has_ops")},
        "total_s": steps["total_ns"] / 1e9,
        "parts": {part: time_ns / 1e9 for part, time_ns in parts_ns.items()},
        "stride": stride,
    }


def _span(steps: Columns, row: int) -> Span:
    return Span(int(steps["start_ns"][row]), int(steps["end_ns"][row]))


def _whole_numbers(values: Array) -> list[int | None]:
    return [None if math.isnan(value) else int(value) for value in values.tolist()]
