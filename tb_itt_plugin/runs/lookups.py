"""What the ids in a run's rollups stand for: the facts of labels, the kinds of thread, and the paths above a path."""

import json
from typing import Any, TypedDict

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, Groups, numbered
from tb_itt_plugin.model.recording import Floats, Ids, Ints, Mask
from tb_itt_plugin.runs.run import Run, typed
from tb_itt_plugin.store.remembering import TABLES

Json = dict[str, Any]


class Threads(TypedDict):
    """Indexed by track."""

    host: Ids
    rank: Ids
    pid: Ints
    tid: Ints
    kind: Array
    process: Array
    name: Array
    in_loader_worker: Mask
    process_id: Ints  # Equal for those of one rank and pid.
    # A worker thread of oneDNN repeats the primitive of the thread that called it. That is not another call.
    echoes: Mask
    is_sampled: Mask  # Its process has samples.


@TABLES
def threads(run: Run) -> Threads:
    tracks, calls = run.database.table("tracks"), run.database.table("run_calls")
    processes, count = Groups(tracks["rank"], tracks["pid"]), len(tracks["track"])

    def having(ids: Ids) -> Mask:
        return np.bincount(ids, minlength=count) > 0

    def in_process(holds: Mask) -> Mask:
        return processes.spread(processes.any(holds))

    track, is_primitive = calls["track"], has_role(run, "primitive")[calls["node"]]
    is_caller = having(track[is_primitive & (run.paths["parent"][calls["node"]] >= 0)])
    found = {
        "process_id": processes.spread(np.arange(len(processes.rows))),
        "echoes": having(track) & ~having(track[~is_primitive]) & in_process(is_caller),
        "is_sampled": in_process(having(run.database.table("run_samples")["track"])),
    }
    return typed(Threads, tracks | found)


@TABLES
def has_role(run: Run, *roles: str) -> Mask:
    """Indexed by node."""
    labels = run.database.table("labels")["role"]
    return np.logical_or.reduce([labels == role for role in roles])[run.paths["label"]]  # type: ignore[no-any-return]


@TABLES
def distinct_facts(run: Run) -> tuple[list[Json], Ints]:
    """With each label's place among them."""
    texts, places = numbered(run.database.table("labels")["facts"].tolist())
    return list(map(json.loads, texts)), places


def facts_of(run: Run, nodes: Ids | Ints) -> list[Json]:
    distinct, places = distinct_facts(run)
    return [distinct[place] for place in places[run.paths["label"][nodes]].tolist()]


def by_node(run: Run, values: list[Any], kind: type) -> Array:
    """Takes a value for each of `distinct_facts`."""
    return np.fromiter(values, kind, len(values))[distinct_facts(run)[1][run.paths["label"]]]


@TABLES
def has_facts(run: Run, *keys: str) -> Mask:
    """Indexed by node: whether it has any of these, or without keys, any at all."""
    distinct = distinct_facts(run)[0]
    return by_node(
        run, [any(own.get(key) is not None for key in keys) if keys else bool(own) for own in distinct], bool
    )


@TABLES
def fact_numbers(run: Run, key: str) -> Floats:
    """Indexed by node. NaN where it has no such number."""
    return by_node(run, [_number(own.get(key)) for own in distinct_facts(run)[0]], float)


@TABLES
def fact_texts(run: Run, key: str) -> tuple[list[str | None], Ints]:
    """The different ones in order, with None last, and each node's place among them."""
    texts, places = numbered([*(as_text(own.get(key)) for own in distinct_facts(run)[0]), None])
    return texts, by_node(run, places[:-1].tolist(), np.int64)


def as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def lineage(run: Run, nodes: Ids | Ints) -> tuple[Ints, Ints]:
    """For each of these call paths, with itself and each above it: its place among them, and that path."""
    places = np.flatnonzero(nodes >= 0)
    levels = [(places, nodes[places])]
    while len(places):
        parents = run.paths["parent"][levels[-1][1]]
        places = places[parents >= 0]
        levels.append((places, parents[parents >= 0]))
    return np.concatenate([own[0] for own in levels]), np.concatenate([own[1] for own in levels])


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan
