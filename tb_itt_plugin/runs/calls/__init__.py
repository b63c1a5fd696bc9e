"""The counts and times of calls, from the rollups."""

from dataclasses import dataclass
from typing import NamedTuple, TypedDict, TypeVar

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, Columns, Groups, changes, nullable, numbered, take
from tb_itt_plugin.model.labels import Named, Role
from tb_itt_plugin.model.recording import Floats, Ids, Ints, Mask
from tb_itt_plugin.model.spans import SliceRef
from tb_itt_plugin.runs.calls.groupings import RowKey, grouped_calls, row_keys, rows_of, selected_calls
from tb_itt_plugin.runs.lookups import as_text, facts_of, has_facts, has_role, threads
from tb_itt_plugin.runs.run import Run, typed
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store.remembering import RESULTS, ROWS, TABLES

Times = TypeVar("Times", bound="CallTimes")


@dataclass
class CallTimes(Named):
    domain: str | None = None
    role: Role | None = None
    count: int | None = None
    total_s: float | None = None
    self_s: float | None = None
    mean_s: float | None = None
    p50_s: float | None = None
    p95_s: float | None = None
    max_s: float | None = None
    slowest: SliceRef | None = None


class PathTimes(NamedTuple):
    track: int
    stem: int
    calls: int
    total_s: float
    self_s: float | None
    slowest: SliceRef | None


@dataclass(frozen=True)
class ModulePath:
    node: int
    parent: int
    name: str
    is_module: bool
    is_backward: bool
    # The facts "module" and "callers".
    module: str | None
    callers: tuple[str, ...] | None


@dataclass
class NamedPaths(Named):
    nodes: list[int]


class TimesInSteps(TypedDict):
    step: Ids
    node: Ids
    time_s: Floats


def call_times(selection: Selection, by: str, record: type[Times]) -> dict[RowKey, Times]:
    """In the order of their keys."""
    calls, groups, keys = grouped_calls(selection, by)
    roles, role_of = _roles(selection.run)
    timed_count = groups.sum(calls["timed_count"])
    is_timed = np.where(timed_count > 0, 1, np.nan)
    count, self_s, slowest, max_ns = _totals(calls, groups)
    times_s = (
        groups.sum_known(calls["total_ns"], calls["outermost"]) / 1e9,
        self_s,
        groups.sum(calls["timed_ns"]) / np.maximum(timed_count, 1) / 1e9 * is_timed,
        *_percentiles_s(selection, by)[:, calls["row"][groups.rows]],
        max_ns / 1e9 * is_timed,
    )
    names, domains = [key.name for key in keys], [key.domain or None for key in keys]
    own_roles = roles[groups.min(role_of[calls["node"]])].tolist()
    rows = map(record, names, domains, own_roles, count, *map(nullable, times_s), slowest)
    return dict(zip(keys, rows, strict=True))


@TABLES
def _roles(run: Run) -> tuple[Array, Ints]:
    """The different ones in order, and each node's place among them."""
    roles, places = numbered(run.database.table("labels")["role"].tolist())
    return np.fromiter((role and Role(role) for role in roles), object), places[run.paths["label"]]


def _totals(calls: Columns, groups: Groups) -> tuple[list[int], Floats, list[SliceRef | None], Ints]:
    """The count, the self time, and the slowest timed call with its length."""
    max_ns = np.where(calls["timed_count"] > 0, calls["max_ns"], -1)
    rows = groups.argmax(max_ns, -calls["start_ns"])
    start_ns, max_ns = calls["start_ns"][rows], max_ns[rows]
    places = (start_ns, start_ns + max_ns, calls["track"][rows], calls["depth"][rows])
    slowest: list[SliceRef | None] = list(map(SliceRef, *(values.tolist() for values in places)))
    for row in np.flatnonzero(max_ns < 0).tolist():
        slowest[row] = None
    self_s = groups.sum_known(calls["self_ns"], calls["nests"]) / 1e9
    return groups.sum(calls["count"]).tolist(), self_s, slowest, max_ns


def _percentiles_s(selection: Selection, by: str) -> Floats:
    """The 50th and 95th of each of `row_keys`, by nearest rank: a real call's duration, at most 1% above the exact."""
    durations = _selected_durations(selection)
    rows = rows_of(selection.run, by, durations["label"], durations["track"])
    own = np.flatnonzero(rows >= 0)
    own = own[Groups(rows[own]).order]
    rows, reached = rows[own], np.concatenate(([0], np.cumsum(durations["count"][own])))
    buckets = rows << 32 | durations["bucket"][own]
    firsts = np.flatnonzero(changes(rows))
    before = reached[firsts]
    counts = np.concatenate((before[1:], reached[-1:])) - before
    found = np.full((2, len(row_keys(selection.run, by).keys)), np.nan)
    for place, percent in enumerate((50, 95)):
        bucket = buckets[np.searchsorted(reached[1:], before - (-counts * percent // 100))]
        longest = own[np.searchsorted(buckets, bucket, side="right") - 1]
        found[place, rows[firsts]] = durations["max_ns"][longest] / 1e9
    return found


@ROWS
def _selected_durations(selection: Selection) -> Columns:
    """The shortest first, and so in the order of their buckets."""
    durations = selection.rollup("durations")
    order = np.argsort(durations["max_ns"])
    return {name: values.take(order) for name, values in durations.items() if name != "period"}


def outside_steps(selection: Selection, by: str) -> dict[RowKey, float]:
    """Each row's total time outside steps."""
    calls, groups, keys = grouped_calls(selection, by)
    totals_ns = groups.sum(calls["total_ns"] * (_are_outside(selection.run, calls) & calls["outermost"]))
    return dict(zip(keys, (totals_ns / 1e9).tolist(), strict=True))


@RESULTS
def ops_outside_steps_s(selection: Selection) -> tuple[float, float]:
    """The self time of ops outside steps, and that of all ops."""
    calls = grouped_calls(selection, "op").calls
    return int(calls["self_ns"][_are_outside(selection.run, calls)].sum()) / 1e9, int(
        calls["self_ns"].sum()
    ) / 1e9


def _are_outside(run: Run, calls: Columns) -> Mask:
    """An epoch is around its steps, and a loader's worker runs ahead of them: neither is outside."""
    is_beside = has_role(run, "epoch")[calls["node"]] | threads(run)["in_loader_worker"][calls["track"]]
    return (run.periods["phase_id"][calls["period"]] < 0) & ~is_beside


def path_times(selection: Selection) -> list[PathTimes]:
    """For each track and call path, parents first."""
    calls = selected_calls(selection)
    stems = selection.run.paths["stem"][calls["node"]]
    groups = Groups(calls["track"], stems)
    count, self_s, slowest, _ = _totals(calls, groups)
    places = calls["track"][groups.rows].tolist(), stems[groups.rows].tolist()
    total_s = (groups.sum(calls["total_ns"]) / 1e9).tolist()
    return list(map(PathTimes._make, zip(*places, count, total_s, nullable(self_s), slowest, strict=True)))


def module_paths(run: Run) -> list[ModulePath]:
    """The call paths in modules or in the backward pass, parents first."""
    paths = run.paths
    is_backward = paths["part"] == "backward"
    nodes = np.flatnonzero(np.not_equal(paths["module"], np.array(None)) | is_backward)
    facts = facts_of(run, nodes)
    columns = (paths["parent"], paths["name"], has_role(run, "module"), is_backward)
    modules = [as_text(own.get("module")) for own in facts]
    callers = [None if own.get("callers") is None else tuple(own["callers"]) for own in facts]
    return list(map(ModulePath, nodes.tolist(), *(own[nodes].tolist() for own in columns), modules, callers))


def self_times_ns(selection: Selection) -> tuple[Ids, Ints]:
    """The call paths that have a self time, with that."""
    calls = selected_calls(selection)
    nodes, self_ns = calls["node"][calls["nests"]], calls["self_ns"][calls["nests"]]
    groups = Groups(nodes)
    return nodes[groups.rows], groups.sum(self_ns)


@RESULTS
def calling_threads(selection: Selection) -> int:
    calls, own = selected_calls(selection), threads(selection.run)
    tracks = np.flatnonzero(np.bincount(calls["track"][calls["nests"] & ~calls["echoes"]]))
    return len(set(zip(own["process_id"][tracks].tolist(), own["tid"][tracks].tolist(), strict=True)))


def costliest_names(selection: Selection, most: int) -> tuple[list[NamedPaths], int]:
    """Of all ops, scopes and modules, the costliest first. Also gives how many there are."""
    run, calls = selection.run, grouped_calls(selection, "task").calls
    counts = has_role(run, "op", "primitive", "kernel", "task", "scope")
    counts = (counts | (has_role(run, "module") & run.paths["outermost"])) & ~has_facts(run, "recomputed")
    calls = take(calls, counts[calls["node"]])
    groups, (roles, role_of) = Groups(calls["row"]), _roles(run)
    is_timed = calls["nests"] | has_role(run, "module", "scope")[calls["node"]]
    order = np.argsort(-groups.sum_known(_own_ns(run, calls), is_timed), kind="stable")[:most]
    keys = row_keys(run, "task").at(calls["row"][groups.rows[order]])
    own_roles, members = roles[groups.min(role_of[calls["node"]])[order]], groups.members()
    return [
        NamedPaths(key.name, key.domain or None, role, calls["node"][members[place]].tolist())
        for key, role, place in zip(keys, own_roles, order, strict=True)
    ], len(members)


def times_in_steps(selection: Selection) -> TimesInSteps:
    """For the steps whose calls were kept."""
    calls = selection.step_calls(selection.steps("step")["step"])
    calls = calls | {"time_s": _own_ns(selection.run, calls) / 1e9}
    return typed(TimesInSteps, calls, rows=~threads(selection.run)["echoes"][calls["track"]])


def _own_ns(run: Run, calls: Columns) -> Ints:
    """What stands for a name in a step: an op's self time, or a module's or scope's total."""
    return np.where(has_role(run, "module", "scope")[calls["node"]], calls["total_ns"], calls["self_ns"])
