"""The few modules, ops and Python functions that cost most in the main phase."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from tb_itt_plugin.analysis.python.frames import Frames, source
from tb_itt_plugin.analysis.tables.module_times import add_module_times
from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.analysis.tables.table import table
from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.runs import stacks
from tb_itt_plugin.runs.calls import call_times
from tb_itt_plugin.runs.selection import Selection

_ROWS = 3
_IN_THE_CLOCK = (Role.EPOCH, Role.STEP, Role.WAIT)


class Cost(NamedTuple):
    name: str
    time_s: float
    source: str | None = None


@dataclass
class Ranking:
    title: str
    costs: list[Cost]
    whole_s: float | None  # Of all that could be listed. None where that is unknown, as in a report.


def rankings(selection: Selection) -> list[Ranking]:
    """None lists a caller for what its callees took, or the top of each list would be the whole program."""
    selection = replace(selection, phase=selection.main_phase)
    # Without the metrics of `table`, which take longer than the times.
    modules, ops = (list(call_times(selection, by, Row).values()) for by in ("module", "op"))
    if modules:
        add_module_times(selection, modules)
    found = [
        _ranking("Modules, with backward", map(_both_passes, filter(_works_itself, modules))),
        _ranking("Ops", map(_own_time, ops)),
    ]
    if not any(own.costs for own in found):
        whole = selection if not selection.run.reports else replace(selection, phase=None)
        rows = (row for row in table(whole, "task").rows if row.role not in _IN_THE_CLOCK)
        found.append(replace(_ranking("Tasks or functions", map(_own_time, rows)), whole_s=None))
    if stacks.has_stacks(selection.run):
        found.append(_python_functions(selection))
    return [own for own in found if own.costs]


def _ranking(title: str, costs: Iterable[Cost]) -> Ranking:
    ordered = sorted((own for own in costs if own.time_s > 0), key=lambda own: (-own.time_s, own.name))
    return Ranking(title, ordered[:_ROWS], sum(own.time_s for own in ordered))


def _works_itself(module: Row) -> bool:
    return module.self_s is not None and 2 * module.self_s >= (module.total_s or 0)


def _both_passes(module: Row) -> Cost:
    return Cost(module.name, (module.total_s or 0) + float(module.metrics.get("backward_s") or 0))


def _own_time(row: Row) -> Cost:
    return Cost(row.name, next((own for own in (row.self_s, row.cpu_s, row.total_s) if own is not None), 0))


def _python_functions(selection: Selection) -> Ranking:
    """The user's, each with the libraries that it calls, and without tb-itt and waits for workers."""
    functions, times = stacks.python_functions(selection.run), stacks.function_times(selection)
    costs, waits_ns = [], _waits_for_workers_ns(selection)
    for number, own_ns in zip(times["python_function"].tolist(), times["own_ns"].tolist(), strict=True):
        function = functions[number]
        if function.origin == "user":
            costs.append(Cost(function.name, (own_ns - waits_ns[number]) / 1e9, source(function)))
    return _ranking("Python, with library calls", costs)


def _waits_for_workers_ns(selection: Selection) -> Counter[int]:
    """By function. What the workers ran meanwhile is listed, so the wait would count that time again."""
    waits_ns = Counter[int]()
    if any(thread.place == "worker" for thread in stacks.python_threads(selection.run)):
        frames, times = Frames(selection.run), stacks.stack_times(selection)
        blocked_ns = times["wall_ns"] - times["running_ns"] - times["unknown_ns"]
        for stack, time_ns in zip(times["stack"].tolist(), blocked_ns.tolist(), strict=True):
            if time_ns and (reading := frames.reading(stack)).awaits_process and reading.named >= 0:
                waits_ns[frames.function_ids[reading.named]] += time_ns
    return waits_ns
