"""What calls did, as far as their facts tell: arithmetic, traffic and allocations."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, Groups, length, nullable, take
from tb_itt_plugin.model.recording import Ints, Mask
from tb_itt_plugin.model.shapes import IN_DOUBT
from tb_itt_plugin.runs.calls.groupings import RowKey, grouped_calls, row_keys, selected_calls
from tb_itt_plugin.runs.lookups import (
    by_node,
    distinct_facts,
    fact_numbers,
    fact_texts,
    has_facts,
    has_role,
    threads,
)
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store.remembering import RESULTS, TABLES


class Cost(NamedTuple):
    """Of the calls whose traffic is known."""

    flops: float | None
    bytes: float
    time_ns: int


class Work(NamedTuple):
    timed: Cost | None  # Outside the described steps, which are slower.
    overall: Cost | None
    allocated_bytes: float | None
    is_whole: bool  # Whether every call has facts.
    unknown_timed_ns: int  # In the calls that have none.
    # Of several, the costliest.
    source: str | None
    implementation: str | None


@dataclass(slots=True)
class AlikeCalls:
    """A row's calls that do the same work. The first three figures are those of one call."""

    flops: float | None
    bytes: float | None
    kernels: float | None
    dtypes: str | None
    # Of the timed ones.
    count: float
    time_s: float
    all_count: float = 0
    all_time_s: float = 0


@TABLES
def _are_known(run: Run) -> Mask:
    """Indexed by node. A backward node has its module even in a step whose shapes are unknown."""
    distinct = distinct_facts(run)[0]
    known = [bool(own.keys() - {"module", "callers"}) and own.get(IN_DOUBT) is None for own in distinct]
    return by_node(run, known, bool)


def call_work(selection: Selection, by: str) -> dict[RowKey, Work]:
    """Of the rows that have facts."""
    run, (calls, groups, keys) = selection.run, grouped_calls(selection, by)
    nodes, outermost = calls["node"], calls["outermost"]
    if not len(rows := np.flatnonzero(groups.any(has_facts(run)[nodes]))):
        return {}
    flops, moved, allocated = (fact_numbers(run, key)[nodes] for key in ("flops", "bytes", "allocated_bytes"))
    has_cost, is_known = outermost & ~np.isnan(moved), _are_known(run)[nodes]

    def sums(values: Array, known: Mask) -> list[Any]:
        return nullable(groups.sum_known(values, known & ~np.isnan(values))[rows])

    def costs(count: Ints, time_ns: Ints) -> list[Cost | None]:
        figures = sums(flops * count, has_cost), sums(moved * count, has_cost)
        counts, times_ns = (groups.sum(values * has_cost)[rows].tolist() for values in (count, time_ns))
        return [Cost(*own) if calls else None for calls, *own in zip(counts, *figures, times_ns, strict=True)]

    def costliest(key: str) -> list[str | None]:
        texts, places = fact_texts(run, key)
        own = places[nodes]
        best = groups.argmax(np.where(own < len(texts) - 1, calls["total_ns"], -1), own)
        return [texts[place] for place in own[best[rows]].tolist()]

    found = map(
        Work,
        costs(calls["timed_count"], calls["timed_ns"]),
        costs(calls["count"], calls["total_ns"]),
        sums(allocated * calls["count"], outermost),
        (~groups.any(~is_known))[rows].tolist(),
        groups.sum(calls["timed_ns"] * (outermost & ~is_known))[rows].tolist(),
        costliest("source"),
        costliest("implementation"),
    )
    return dict(zip([keys[row] for row in rows.tolist()], found, strict=True))


@TABLES
def _kinds_of_work(run: Run) -> tuple[list[tuple[Any, ...]], Ints]:
    """The different FLOPs, bytes, kernels and dtypes of a call, and each node's place among them."""
    numbers, (texts, dtypes) = (
        [fact_numbers(run, key) for key in ("flops", "bytes", "kernels")],
        fact_texts(run, "dtypes"),
    )
    kinds = Groups(*(np.unique(values, return_inverse=True)[1] for values in numbers), dtypes)
    columns = [
        *(nullable(values[kinds.rows]) for values in numbers),
        [texts[own] for own in dtypes[kinds.rows]],
    ]
    return list(zip(*columns, strict=True)), kinds.spread(np.arange(len(kinds.rows)))


def alike_calls(selection: Selection, by: str) -> dict[RowKey, list[AlikeCalls]]:
    """Of the rows that ran on a CPU, in processes that have samples or shapes."""
    run, calls, own = selection.run, grouped_calls(selection, by).calls, threads(selection.run)
    counts = own["is_sampled"][calls["track"]] | ~np.isnan(fact_numbers(run, "bytes")[calls["node"]])
    counts &= (own["kind"] == "thread")[calls["track"]] & calls["outermost"] & (calls["count"] > 0)
    if not length(calls := take(calls, np.flatnonzero(counts))):
        return {}
    kinds, places = _kinds_of_work(run)
    groups, found = Groups(calls["row"], places[calls["node"]]), defaultdict(list)
    units = {"timed_count": 1, "timed_ns": 1e9, "count": 1, "total_ns": 1e9}
    for key, kind, *sums in zip(
        row_keys(run, by).at(calls["row"][groups.rows]),
        places[calls["node"][groups.rows]].tolist(),
        *((groups.sum(calls[name]) / unit).tolist() for name, unit in units.items()),
        strict=True,
    ):
        found[key].append(AlikeCalls(*kinds[kind], *sums))
    return found


class Nesting(NamedTuple):
    """The time of one op or primitive directly inside another."""

    outer: str
    outer_domain: str
    inner: str
    inner_domain: str
    total_s: float


@RESULTS
def op_nestings(selection: Selection) -> list[Nesting]:
    run, calls = selection.run, grouped_calls(selection, "task").calls
    parents, names = run.paths["parent"][calls["node"]], row_keys(run, "task")
    counts = np.append(has_role(run, "op"), False)[parents] & has_role(run, "op", "primitive")[calls["node"]]
    own = np.flatnonzero(counts & calls["outermost"])
    outer, inner = names.places[run.paths["label"][parents[own]]], calls["row"][own]
    groups = Groups(outer, inner)
    totals_s = (groups.sum(calls["total_ns"][own]) / 1e9).tolist()
    pairs = zip(names.at(outer[groups.rows]), names.at(inner[groups.rows]), totals_s, strict=True)
    return [
        Nesting(above.name, above.domain, below.name, below.domain, total_s)
        for above, below, total_s in pairs
    ]


@dataclass(frozen=True)
class Launched:
    name: str
    domain: str
    launched_by: str
    total_s: float


def launched_kernels(selection: Selection) -> list[Launched]:
    """For each kernel and op that launched it, the costliest first."""
    run, calls = selection.run, grouped_calls(selection, "task").calls
    calls = take(calls, (has_role(run, "kernel") & has_facts(run, "launched_by"))[calls["node"]])
    texts, places = fact_texts(run, "launched_by")
    groups = Groups(calls["row"], places[calls["node"]])
    keys, launchers = row_keys(run, "task").at(calls["row"][groups.rows]), places[calls["node"][groups.rows]]
    found = [
        Launched(key.name, key.domain, str(texts[launcher]), total_s)
        for key, launcher, total_s in zip(
            keys, launchers, (groups.sum(calls["total_ns"]) / 1e9).tolist(), strict=True
        )
    ]
    return sorted(found, key=lambda own: (-own.total_s, own.launched_by))


@dataclass(frozen=True)
class ShapeCoverage:
    """Of torch's ops. One that takes no tensor is known if its step's are."""

    calls: int
    known_calls: int
    self_ns: int
    known_self_ns: int


def shape_coverage(selection: Selection) -> ShapeCoverage:
    run, calls = selection.run, selected_calls(selection)
    # Ops outside steps, as in loading the data, are never described.
    counts = _describable(run)[calls["node"]] & (run.periods["phase_id"][calls["period"]] >= 0)
    counts &= ~threads(run)["in_loader_worker"][calls["track"]]
    known = counts & _are_known(run)[calls["node"]]
    return ShapeCoverage(
        *(int(calls[name][rows].sum()) for name in ("count", "self_ns") for rows in (counts, known))
    )


@TABLES
def _describable(run: Run) -> Mask:
    is_torchs = np.array([name.startswith("aten::") for name in run.paths["name"].tolist()], bool)
    return is_torchs & (run.paths["part"] != "wait")  # type: ignore[no-any-return]
