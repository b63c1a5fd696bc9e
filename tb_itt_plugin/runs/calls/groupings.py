"""The ways of grouping timed calls into rows."""

import json
from collections.abc import Iterable
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from tb_itt_plugin.model.arrays.columns import Columns, Groups, numbered, take
from tb_itt_plugin.model.recording import Ids, Ints, Mask
from tb_itt_plugin.runs.lookups import as_text, distinct_facts, has_facts, lineage, threads
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store.remembering import ROWS, TABLES

_NOT_SHAPE = ("module", "callers", "source", "allocated_bytes", "flops", "bytes", "kernels")
_ROLES = {"op": ("op", "primitive", "kernel", "task"), "scope": ("scope", "mark"), "module": ("module",)}
_WITHOUT_ECHOES = ("task", "op", "shape")


class RowKey(NamedTuple):
    name: str
    domain: str
    variant: str  # Splits rows of one name further.

    @property
    def track(self) -> int:
        """Of a row by thread."""
        return int(self.variant)

    @property
    def facts(self) -> dict[str, Any]:
        """Of a row by shape."""
        return json.loads(self.variant)  # type: ignore[no-any-return]


class RowKeys(NamedTuple):
    keys: list[RowKey]  # In order.
    places: Ints  # Among them, or -1, by label or, for threads, by track.

    def at(self, rows: Ints) -> list[RowKey]:
        return list(map(self.keys.__getitem__, rows.tolist()))


class GroupedCalls(NamedTuple):
    """`row` is a place in `row_keys`. The `outermost` calls add up to a row's total, with no moment counted twice."""

    calls: Columns
    groups: Groups
    keys: list[RowKey]  # Of the groups.


@TABLES
def row_keys(run: Run, by: str) -> RowKeys:
    if by == "thread":
        own = threads(run)
        return _in_order(zip(own["name"], own["process"], map(str, range(len(own["name"]))), strict=True))
    labels, chosen = run.database.table("labels"), _labels_in(run, by)
    if by != "shape":
        keys, places = _names(run)
        return RowKeys(keys, np.where(chosen, places, -1))
    distinct, facts = distinct_facts(run)
    texts = [as_text({key: own[key] for key in own if key not in _NOT_SHAPE}) or "" for own in distinct]
    variants, places = [texts[own] for own in facts[chosen].tolist()], np.full(len(chosen), -1)
    keys, places[chosen] = _in_order(
        zip(labels["name"][chosen], labels["domain"][chosen], variants, strict=True)
    )
    return RowKeys(keys, places)


@TABLES
def _names(run: Run) -> RowKeys:
    labels = run.database.table("labels")
    return _in_order(zip(labels["name"].tolist(), labels["domain"].tolist(), repeat("")))


def _in_order(keys: Iterable[tuple[str, str, str]]) -> RowKeys:
    distinct, places = numbered(list(keys))
    return RowKeys(list(map(RowKey._make, distinct)), places)


def _labels_in(run: Run, by: str) -> Mask:
    labels = run.database.table("labels")
    chosen = np.zeros(len(labels["label"]), bool)
    chosen[run.paths["label"]] = has_facts(run, "shapes", "problem") if by == "shape" else True
    if by in _ROLES:
        chosen &= np.logical_or.reduce([labels["role"] == role for role in _ROLES[by]])
    if by == "op":
        chosen &= labels["domain"] != "Python"
    if by == "module":
        chosen[run.paths["label"][has_facts(run, "recomputed")]] = False
    return chosen | (labels["role"] == "epoch") if by == "task" else chosen


def rows_of(run: Run, by: str, labels: Ids, tracks: Ids) -> Ints:
    """Of calls: their places in `row_keys`, or -1."""
    rows = row_keys(run, by).places[tracks if by == "thread" else labels]
    return np.where(threads(run)["echoes"][tracks], -1, rows) if by in _WITHOUT_ECHOES else rows


def rows_around(run: Run, by: str, nodes: Ids | Ints, but: Mask | None = None) -> tuple[Ints, Ints]:
    """For each of these call paths and each row that it is inside of, once: its place among them, and that row."""
    places, around = lineage(run, nodes)
    rows = row_keys(run, by).places[run.paths["label"][around]]
    counts = (rows >= 0) & run.paths["outermost"][around]
    if but is not None:
        counts &= ~but[around]
    return places[counts], rows[counts]


@ROWS
def selected_calls(selection: Selection) -> Columns:
    """Calls that overlap on their track do not nest, and so have no self time."""
    calls, own = selection.rollup("calls"), threads(selection.run)
    nests = (own["kind"] != "async")[calls["track"]]
    return calls | {
        "nests": nests,
        "self_ns": calls["self_ns"] * nests,
        "echoes": own["echoes"][calls["track"]],
    }


@ROWS
def grouped_calls(selection: Selection, by: str) -> GroupedCalls:
    run, calls = selection.run, selected_calls(selection)
    paths, nodes = run.paths, calls["node"]
    rows = rows_of(run, by, paths["label"][nodes], calls["track"])
    outermost = paths["parent"][nodes] < 0 if by == "thread" else paths["outermost"][nodes]
    calls = take(calls | {"row": rows, "outermost": outermost}, np.flatnonzero(rows >= 0))
    groups = Groups(calls["row"])
    return GroupedCalls(calls, groups, row_keys(run, by).at(calls["row"][groups.rows]))


@TABLES
def measured_groupings(run: Run) -> frozenset[str]:
    """Those for which the run has calls, samples or steps."""
    calls, found = run.database.table("run_calls"), set()
    labels, is_call = run.paths["label"][calls["node"]], ~threads(run)["echoes"][calls["track"]]
    for by in ("task", "op", "scope", "module", "shape"):
        if (_labels_in(run, by)[labels] & (is_call | (by not in _WITHOUT_ECHOES))).any():
            found.add(by)
    tables = {"function": "run_samples", "python": "python_threads", "step": "steps", "thread": "tracks"}
    return frozenset(found | {by for by, table in tables.items() if run.database.count(table)})
