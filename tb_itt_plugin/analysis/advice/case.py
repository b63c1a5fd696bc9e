"""What the rules of advice look at, and what they give."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tb_itt_plugin.analysis.steps.overview import selected_steps
from tb_itt_plugin.model.columns import Array, Columns, length, take
from tb_itt_plugin.model.quantities import quantity
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.selection import SELECTED, Selection

Record = dict[str, Any]


@dataclass
class Finding:
    code: str
    title: str
    saving_s: float  # A step. An estimate of the most that the remedy gives.
    evidence: str
    remedy: str
    link: dict[str, str | int]  # The keys of a view that shows it.
    saving_pct: float = 0
    phase: str = ""


@dataclass
class Case:
    selection: Selection  # Of one phase.
    phase: str
    steps: Columns = field(repr=False)  # The timed ones, after the first.

    @classmethod
    def of(cls, selection: Selection) -> "Case | None":
        phase = selection.phase or next(iter(selection.run.phases), None)
        if phase is None:
            return None
        selection = replace(selection, phase=phase)
        steps = selected_steps(selection)
        steps = take(steps, steps["timed"] & (steps["number"] > 0) & (steps["total_ns"] > 0))
        return cls(selection, phase, steps) if length(steps) else None

    @cached_property
    def step_s(self) -> float:
        return float(self.steps["total_ns"].mean()) / 1e9

    def mean(self, column: str) -> float:
        """NaN if no step has it, so that every comparison with it fails."""
        known = self.steps[column][np.isfinite(self.steps[column])]
        return float(known.mean()) if len(known) else np.nan

    @cached_property
    def wait_s(self) -> float:
        return float(np.nan_to_num(self.mean("wait_ns"))) / 1e9

    @property
    def cpu_s(self) -> float:
        return self.mean("user_s") + self.mean("kernel_s")

    def setting(self, label: str) -> float:
        values = [info.setup.get(label) for info in self.selection.run.shown.infos]
        return min((float(value) for value in values if isinstance(value, int | float)), default=np.nan)

    @cached_property
    def calls(self) -> list[Record]:
        """Of the stepping threads, by call path. Times are scaled to a mean step, since those with ops are slower."""
        [(timed_steps, timed_ns, all_steps, all_ns)] = self.selection.rows(
            f"""SELECT count(*) FILTER (NOT is_described), sum(total_ns) FILTER (NOT is_described),
                count(*), sum(total_ns)
            FROM named_steps WHERE has_ops AND {SELECTED}"""
        )
        if not all_steps:
            return []
        count, time_ns = ("timed_count", "timed_ns") if timed_steps else ("count", "total_ns")
        return self.selection.records(
            f"""SELECT node, parent, name, domain, role, module, outermost, facts, flops, bytes, kernels, source,
                implementation, sum({count}) / $steps AS calls, sum({time_ns}) * $scale AS time_s
            FROM {self.selection.rollup}_calls WHERE track = host AND part <> 'wait' AND {SELECTED}
            GROUP BY ALL HAVING calls > 0 ORDER BY time_s DESC, node""",
            steps=timed_steps or all_steps,
            scale=self.step_s / max(timed_ns if timed_steps else all_ns, 1),
        )

    @cached_property
    def ops(self) -> list[Record]:
        """Those that no other `aten::` op called, so that their times add up."""
        paths = self.selection.run.paths
        is_inside = [False] * len(paths["name"])
        for node, parent in enumerate(paths["parent"].tolist()):
            is_inside[node] = parent >= 0 and (
                is_inside[parent] or paths["name"][parent].startswith("aten::")
            )
        return [
            call for call in self.calls if call["name"].startswith("aten::") and not is_inside[call["node"]]
        ]

    def share(self, time_s: float) -> str:
        return f"{quantity(time_s, 's')} ({time_s / self.step_s:.0%} of a step)"

    def step_link(self, by: Array) -> dict[str, str | int]:
        """To a step that is at the upper quartile of `by`, and has ops if any has."""
        rows = np.flatnonzero(self.steps["has_ops"] | ~self.steps["has_ops"].any())
        row = rows[np.argsort(np.nan_to_num(by[rows]))[len(rows) * 3 // 4]]
        span = Span(int(self.steps["start_ns"][row]), int(self.steps["end_ns"][row]))
        return {"view": "timeline", "from": span.start_ns, "to": span.end_ns}


def total_s(calls: list[Record]) -> float:
    return float(sum(call["time_s"] for call in calls))


def costliest(calls: list[Record], key: str) -> Any:
    """The value of a key that the calls with most time together have."""
    times_s: dict[Any, float] = {}
    for call in calls:
        if call[key] is not None:
            times_s[call[key]] = times_s.get(call[key], 0) + call["time_s"]
    return max(times_s, key=times_s.__getitem__, default=None)


def whereabouts(calls: list[Record]) -> str:
    module = costliest(calls, "module")
    source = costliest([call for call in calls if call["module"] == module], "source")
    return "".join(
        f"{lead} `{place}`" for lead, place in ((", most of all in", module), (", from", source)) if place
    )
