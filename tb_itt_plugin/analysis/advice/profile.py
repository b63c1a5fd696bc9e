"""What the rules of advice look at, and what they give."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from tb_itt_plugin.analysis.python.parts import Lead, OpenedPart, PartOpener
from tb_itt_plugin.analysis.steps.wall_clock import ClockPart
from tb_itt_plugin.model.arrays.columns import Array, column, lazily, take
from tb_itt_plugin.model.labels import SERVING_PHASE
from tb_itt_plugin.model.metrics.catalogue import STEP_READINGS
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.calls.op_calls import Call, calls_a_step, loader_workers
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.settings import Settings, settings_of
from tb_itt_plugin.runs.stacks import has_stacks
from tb_itt_plugin.runs.steps import Steps, selected_steps
from tb_itt_plugin.runs.steps.clocks import likely_clocks


@dataclass
class Finding:
    title: str
    saving_s: float
    """What the remedy is estimated to save of an iteration: a step and its usual gap."""
    evidence: str
    remedy: str
    link: dict[str, str | int]
    """The keys of a view that shows it."""
    change: dict[str, str | int | bool] = field(default_factory=dict)
    """The remedy's settings and their new values. Empty where it is an edit of the program's own code."""
    is_ceiling: bool = False
    """The saving cannot be estimated, so it is all the time that the fault takes."""
    is_urgent: bool = False
    """It may end the run, so it comes first whatever time it saves."""
    code: str = ""
    saving_pct: float = 0
    phase: str = ""

    @property
    def hedge(self) -> str:
        return "at most" if self.is_ceiling else "about"


# Of an iteration. Less is not worth a reader's attention.
LEAST_SAVING = 0.07
# The last sentence of a remedy that `tb-itt tune` can prove.
TUNE = "`tb-itt tune` can try it."
TUNE_NUMERIC = "`tb-itt tune --allow-numeric` can try it."


def _least(values: Iterable[float | None]) -> float:
    return min(filter(None, values), default=np.nan)


class StepProfile:
    """The mean step of one phase. What was not measured is NaN, so that every comparison with it fails."""

    TINY_OP_S = 2e-5

    def __init__(self, selection: Selection) -> None:
        steps = cast(Steps, {**selected_steps(selection, Steps, *STEP_READINGS), **likely_clocks(selection)})
        self.selection, self.all_steps = selection, steps
        self.steps = take(lazily(steps), steps["timed"] & (steps["number"] > 0) & (steps["total_s"] > 0))
        self.step_s = self.mean("total_s")
        # A server is idle between requests.
        self.between_s = 0 if selection.phase == SERVING_PHASE else self.mean("between_s")
        self.iteration_s = self.step_s + self.between_s
        self.wait_s = float(np.nan_to_num(self.mean("wait_s")))
        self.cpu_s = self.mean("user_s") + self.mean("kernel_s")
        machines = selection.machines
        self.threads = _least(own.intra_op_threads for own in machines)
        self.physical_cores = _least(own.physical_cores for own in machines)
        # Each rank's share of its host.
        ranks_on = Counter(host for host, _ in {(own.host, own.rank) for own in selection.run.machines})
        self.cpus = _least(own.cpus and own.cpus / ranks_on[own.host] for own in machines)
        self.ranks_a_host = max(ranks_on.values(), default=1)

    def mean(self, name: str) -> float:
        """Of a column of the steps, or of one of their readings."""
        known = column(self.steps, name)[np.isfinite(column(self.steps, name))]
        return float(known.mean()) if len(known) else np.nan

    @cached_property
    def settings(self) -> Settings:
        return settings_of(self.selection)

    @cached_property
    def workers(self) -> int:
        stated = self.settings.get("Loader workers")
        return stated if isinstance(stated, int) else loader_workers(self.selection)

    @cached_property
    def calls(self) -> list[Call]:
        return calls_a_step(self.selection, self.step_s)

    @cached_property
    def ops(self) -> list[Call]:
        return self.topmost(self.calls)

    def topmost(self, calls: list[Call]) -> list[Call]:
        """The `aten::` ops that no other called, so that their times add up."""
        return [
            call for call in calls if call.name.startswith("aten::") and call.node not in self._inside_ops
        ]

    @cached_property
    def _inside_ops(self) -> set[int]:
        paths, inside = self.selection.run.paths, set[int]()
        for node, parent in enumerate(paths["parent"].tolist()):
            if parent in inside or (parent >= 0 and paths["name"][parent].startswith("aten::")):
                inside.add(node)
        return inside

    @cached_property
    def _opener(self) -> PartOpener | None:
        return PartOpener(self.selection) if has_stacks(self.selection.run) else None

    def opened(self, part: ClockPart) -> OpenedPart | None:
        return self._opener.open(part) if self._opener else None

    def culprit(self, part: ClockPart) -> Lead | None:
        """The Python function that stands out in a part, if any does."""
        opened = self.opened(part)
        return opened.lead if opened else None

    def blocker(self) -> Lead | None:
        return self._opener.blocked_lead() if self._opener else None

    def share(self, time_s: float) -> str:
        """Of the step with its gap, as a finding's saving is."""
        return f"{quantity(time_s, 's')} ({time_s / self.iteration_s:.0%} of a step)"

    def step_link(self, by: Array) -> dict[str, str | int]:
        """To a step that is at the upper quartile of `by`, and has ops if any has."""
        rows = np.flatnonzero(self.steps["has_ops"] | ~self.steps["has_ops"].any())
        step = take(self.steps, rows[np.argsort(np.nan_to_num(by[rows]))[len(rows) * 3 // 4]])
        return {"view": "timeline", "from": int(step["start_ns"]), "to": int(step["end_ns"])}


RULES: dict[str, Callable[[StepProfile], Finding | None]] = {}


def rule(check: Callable[[StepProfile], Finding | None]) -> None:
    """Its findings' code is the name of its file, with `-` for `_`."""
    RULES[check.__module__.rpartition(".")[2].replace("_", "-")] = check


def total_s(calls: list[Call]) -> float:
    return float(sum(call.time_s for call in calls))


def costliest(calls: list[Call], name: str) -> str:
    """The value of a field that the calls with most time together have, or "" if none has one."""
    times_s: dict[str, float] = defaultdict(float)
    for call in calls:
        if (value := getattr(call, name)) is not None:
            times_s[value] += call.time_s
    return max(times_s, key=times_s.__getitem__, default="")


def naming(lead: Lead | None) -> str:
    """The end of a sentence about some time."""
    return f", {lead.text}" if lead else ""


def location(calls: list[Call]) -> str:
    module = costliest(calls, "module")
    source = costliest([call for call in calls if (call.module or "") == module], "source")
    return (f", most of all in `{module}`" if module else "") + (f", from `{source}`" if source else "")
