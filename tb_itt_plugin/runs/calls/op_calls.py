"""Calls by path, with what is known of their inputs."""

import json
from dataclasses import dataclass, replace

import numpy as np

from tb_itt_plugin.model.arrays.columns import (
    Array,
    Groups,
    column,
    length,
    nullable,
    take,
)
from tb_itt_plugin.model.recording import Floats, Ids
from tb_itt_plugin.model.shapes import Shapes
from tb_itt_plugin.runs.calls.groupings import selected_calls
from tb_itt_plugin.runs.lookups import (
    Json,
    fact_numbers,
    fact_texts,
    facts_of,
    has_facts,
    threads,
)
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection


@dataclass
class NodeFacts:
    node: int
    facts: Json


@dataclass
class Call(NodeFacts):
    """All the calls on one path."""

    name: str
    domain: str
    module: str | None
    part: str | None
    outermost: bool
    flops: float | None
    bytes: float | None
    kernels: float | None
    source: str | None
    implementation: str | None
    count: float
    time_s: float


def node_facts(selection: Selection) -> list[NodeFacts]:
    calls = selected_calls(selection)
    nodes = np.unique(calls["node"][~calls["echoes"] & has_facts(selection.run)[calls["node"]]])
    return list(map(NodeFacts, nodes.tolist(), facts_of(selection.run, nodes)))


def calls_a_step(selection: Selection, step_s: float) -> list[Call]:
    """Of the stepping threads, costliest first. Times are scaled to `step_s`, since steps with ops are slower."""
    steps = selection.steps("has_ops", "is_described", "total_ns")
    is_timed = steps["has_ops"] & ~steps["is_described"]
    count, time_ns = ("timed_count", "timed_ns") if is_timed.any() else ("count", "total_ns")
    if not len(totals_ns := steps["total_ns"][is_timed if is_timed.any() else steps["has_ops"]]):
        return []
    nodes, counts, times_ns = _in_steps(selection, count, time_ns)
    times_s = times_ns * (step_s / max(int(totals_ns.sum()), 1))
    order = np.argsort(-times_s, kind="stable")
    order = order[counts[order] > 0]
    return _calls(selection.run, nodes[order], counts[order] / len(totals_ns), times_s[order])


def described_calls(selection: Selection) -> list[Call]:
    """Totals over all steps, of the calls whose arithmetic is known. Where inputs vary, those are few."""
    nodes, counts, times_ns = _in_steps(selection, "count", "total_ns")
    known = fact_numbers(selection.run, "flops")[nodes] > 0
    return _calls(selection.run, nodes[known], counts[known].astype(float), times_ns[known] / 1e9)


def _in_steps(selection: Selection, *names: str) -> tuple[Array, ...]:
    """The call paths of the stepping threads, outside their waits, with the sums of these columns."""
    run, calls = selection.run, selected_calls(selection)
    has_part = np.not_equal(run.paths["part"], np.array(None)) & (run.paths["part"] != "wait")
    own = np.flatnonzero((threads(run)["host"][calls["track"]] == calls["track"]) & has_part[calls["node"]])
    groups = Groups(calls["node"][own])
    return calls["node"][own[groups.rows]], *(groups.sum(calls[name][own]) for name in names)


def _calls(run: Run, nodes: Ids, counts: Floats, times_s: Floats) -> list[Call]:
    labels = take(run.database.table("labels"), run.paths["label"][nodes])
    texts = (fact_texts(run, key) for key in ("source", "implementation"))
    columns = (
        nodes.tolist(),
        facts_of(run, nodes),
        *(labels[name].tolist() for name in ("name", "domain")),
        *(column(run.paths, name)[nodes].tolist() for name in ("module", "part", "outermost")),
        *(nullable(fact_numbers(run, key)[nodes]) for key in ("flops", "bytes", "kernels")),
        *([known[place] for place in places[nodes].tolist()] for known, places in texts),
    )
    return list(map(Call, *columns, counts.tolist(), times_s.tolist()))


def input_shapes(selection: Selection, ops: list[str]) -> list[tuple[Shapes, int]]:
    """With how many calls had them in the selected or the main phase."""
    run = selection.run
    if not (has_shapes := has_facts(run, "shapes")).any():
        return []
    calls, (texts, places) = (
        selected_calls(replace(selection, phase=selection.main_phase)),
        fact_texts(run, "shapes"),
    )
    counts = has_shapes[calls["node"]] & (run.periods["phase_id"][calls["period"]] >= 0)
    counts &= np.array([name in ops for name in run.paths["name"].tolist()], bool)[calls["node"]]
    shapes = places[calls["node"][counts]]
    groups = Groups(shapes)
    sums = zip(shapes[groups.rows], groups.sum(calls["count"][counts]).tolist(), strict=True)
    return [(json.loads(str(texts[own])), count) for own, count in sums]


def batch_fetch_s(selection: Selection) -> float | None:
    """How long a loader's worker takes to make a batch, on average."""
    run = selection.run
    calls = selection.rollup(
        "calls", track=threads(run)["in_loader_worker"], node=run.paths["name"] == "DataLoader batch"
    )
    return int(calls["total_ns"].sum()) / int(calls["count"].sum()) / 1e9 if length(calls) else None


def loader_workers(selection: Selection) -> int:
    """The most that one rank had in one epoch."""
    own, epochs = threads(selection.run), selection.run.periods["epoch"]
    calls = selection.rollup(
        "calls", True, ["period"], track=own["in_loader_worker"], period=np.isfinite(epochs)
    )
    rank, epoch = own["rank"][calls["track"]], epochs[calls["period"]].astype(np.int64)
    workers = Groups(epoch, own["process_id"][calls["track"]]).rows
    return int(Groups(rank[workers], epoch[workers]).sizes.max(initial=0))
