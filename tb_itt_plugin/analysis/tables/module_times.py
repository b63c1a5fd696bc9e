"""Each module's time in the forward and in the backward pass, from the self times of call paths."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.model.arrays.columns import Groups
from tb_itt_plugin.model.labels import BACKWARD_NODE, MODULE_DOMAIN, Role
from tb_itt_plugin.model.metrics.descriptions import describe
from tb_itt_plugin.model.metrics.metric import Column
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import Ints
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.calls import ModulePath, module_paths, self_times_ns
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store.remembering import TABLES

UNKNOWN_MODULE = "[unknown module]"
BOTH = "forward_backward_s"
# It repeats `total_s` for data frames, which have no headings.
FORWARD = "forward_s"

HEADINGS = [
    Column("count", "Calls", "count", "Forward calls, without those that checkpointing repeats.", "clocks"),
    describe(BOTH, "sampling"),
    Column("total_s", "Forward", "s", "Wall time in the forward calls, with submodules.", "clocks"),
    describe("backward_s", "sampling"),
    Column("self_s", "Forward self", "s", "Wall time in the forward calls, without submodules.", "clocks"),
    Column("cpu_s", "Forward CPU", "s", "CPU time in the forward calls, added up over threads.", "sampling"),
    Column("mean_s", "Forward mean", "s", "The mean wall time of a forward call.", "clocks"),
    Column("p50_s", "Forward p50", "s", "Half of the forward calls took less wall time than this.", "clocks"),
    Column("p95_s", "Forward p95", "s", "95% of the forward calls took less wall time than this.", "clocks"),
    Column("max_s", "Forward max", "s", "The wall time of the slowest forward call.", "clocks"),
]


class _Place(NamedTuple):
    forward: tuple[str, ...] = ()  # The modules whose forward calls are under way.
    in_backward: bool = False
    module: str | None = (
        None  # Whose backward pass it is. Empty for no module's, and None if that is unknown.
    )
    callers: tuple[str, ...] | None = None


class _Places(NamedTuple):
    distinct: list[tuple[_Place, bool]]  # With whether its time is in the part "backward".
    of_node: Ints  # Among them, or -1.
    callers: dict[str, set[str]]  # Of each module.


@TABLES
def _places(run: Run) -> _Places:
    callers: dict[str, set[str]] = defaultdict(set)
    places, distinct = dict[int, _Place](), dict[tuple[_Place, bool], int]()
    of_node, outside = np.full(len(run.paths["name"]), -1), _Place()
    for path in module_paths(run):
        place = places[path.node] = _place(path, places.get(path.parent, outside))
        if path.is_module and not place.in_backward:
            callers[path.name].update(place.forward)
        of_node[path.node] = distinct.setdefault((place, path.is_backward), len(distinct))
    return _Places(list(distinct), of_node, dict(callers))


def add_module_times(selection: Selection, rows: list[Row]) -> list[Notice]:
    """Takes the rows of forward calls. Adds those that only the backward pass has, and sorts them all."""
    self_ns, within_ns, backward_ns = Counter[str](), Counter[str](), Counter[_Place]()
    (distinct, of_node, callers), (nodes, times_ns) = _places(selection.run), self_times_ns(selection)
    groups = Groups(of_node[nodes])
    for own, time_ns in zip(of_node[nodes[groups.rows]].tolist(), groups.sum(times_ns).tolist(), strict=True):
        place, is_backward = distinct[own] if own >= 0 else (_Place(), False)
        if place.in_backward:
            for module in set(place.forward):
                within_ns[module] += time_ns
            # Collectives and compilation are parts of their own.
            backward_ns[place] += time_ns if is_backward else 0
        elif place.forward:
            self_ns[place.forward[-1]] += time_ns

    by_module = Counter[str]()
    for place, time_ns in backward_ns.items():
        if place.module:
            # Without its callers on record, a module counts for all that ever called it.
            around = callers.get(place.module, ()) if place.callers is None else place.callers
            for module in {place.module, *around}:
                by_module[module] += time_ns
    unknown_ns, outside_ns = (
        sum(time_ns for place, time_ns in backward_ns.items() if place.module == module)
        for module in (None, "")
    )
    rows += [Row(name, MODULE_DOMAIN, Role.MODULE) for name in by_module.keys() - {row.name for row in rows}]
    for row in rows:
        row.self_s = self_ns[row.name] / 1e9 if row.name in self_ns else None
        if row.total_s is not None:
            # A forward call may take gradients itself.
            row.total_s = row.metrics[FORWARD] = max(row.total_s - within_ns[row.name] / 1e9, 0)
        if row.name in by_module:
            row.metrics["backward_s"] = by_module[row.name] / 1e9
        if row.name in by_module or (backward_ns and not unknown_ns):
            row.metrics[BOTH] = (row.total_s or 0) + by_module[row.name] / 1e9
    if unknown_ns:
        rows.append(Row(UNKNOWN_MODULE, metrics={"backward_s": unknown_ns / 1e9}))
    rows.sort(key=lambda row: (-_time_s(row), row.name))
    return _notices(unknown_ns, outside_ns, backward_ns.total())


def _place(path: ModulePath, above: _Place) -> _Place:
    if path.module or path.callers is not None:
        return _Place(above.forward, True, path.module or "", path.callers)
    if path.name.startswith(BACKWARD_NODE):
        return _Place(above.forward, True)
    if path.is_module and above.in_backward:
        return _Place(above.forward, True, path.name)
    return _Place((*above.forward, path.name)) if path.is_module else above


def _time_s(row: Row) -> float:
    return (row.total_s or 0) + float(row.metrics.get("backward_s") or 0)


def _notices(unknown_ns: int, outside_ns: int, all_ns: int) -> list[Notice]:
    def amount(time_ns: int) -> str:
        return (
            f"{quantity(time_ns / 1e9, 's')} of the backward pass ({quantity(100 * time_ns / all_ns, '%')})"
        )

    notices = []
    if unknown_ns:
        text = (
            f"{amount(unknown_ns)} is in the row {UNKNOWN_MODULE}, and is missing from the modules' own rows. "
            "A pass is traced to modules where a described step holds one like it, with its forward calls."
        )
        notices.append(Notice("backward-unknown", text, "info"))
    if outside_ns:
        text = f"{amount(outside_ns)} belongs to ops outside all modules, such as the loss, and is in no row."
        notices.append(Notice("backward-outside-modules", text, "info"))
    return notices
