"""What was read of the processes' memory."""

from dataclasses import dataclass
from typing import Literal, TypedDict, cast

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, Groups, take
from tb_itt_plugin.model.recording import Floats, Ids, Ints
from tb_itt_plugin.runs.run import Run, records, typed
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.step_table import reading, step_table
from tb_itt_plugin.store.remembering import TABLES

# Of tensors with their graphs, of anything else, or one tensor whose graph grows.
HolderKind = Literal["graphs", "items", "graph"]


@dataclass(frozen=True)
class Watcher:
    """A recorded process, which read its own memory and that of its descendants."""

    watcher: int
    rank: int
    pid: int
    space: str  # Equal where an ID means the same process.
    limit_bytes: int | None
    limit_group: int | None  # Equal, in one space, for those that share the limit. 0 is the machine.


class Readings(TypedDict):
    """Of the watcher itself. Data is all but the pages of files."""

    time_ns: Ints
    data_bytes: Floats
    file_bytes: Floats
    swapped_bytes: Floats
    peak_bytes: Floats  # Since the reading before.


class Shares(TypedDict):
    """Censuses of the watcher and its descendants. The rows of one have the same time."""

    time_ns: Ints
    pid: Ints
    start_ns: Ints  # Of that process.
    end_ns: Ints
    data_bytes: Floats
    file_bytes: Floats
    proportional_bytes: Floats  # Data, with each page divided among those that map it. NaN if refused.
    private_bytes: Floats


class MemorySteps(TypedDict):
    rank: Ids
    start_ns: Ints
    begin_ns: Ints  # After the wait.
    end_ns: Ints
    resident_bytes: Floats  # At its end, where the collector read that.


class HeapReadings(TypedDict):
    """Of glibc's heap, at the end of a few steps."""

    end_ns: Ints
    used_bytes: Floats
    free_bytes: Floats


@dataclass(frozen=True)
class Holder:
    """A variable of the program's that grew between two moments."""

    name: str
    place: str
    kind: HolderKind
    start_ns: int
    end_ns: int
    size: int
    added: int
    item_bytes: int


@TABLES
def watchers(run: Run) -> list[Watcher]:
    return sorted(records(Watcher, run.database.table("watchers")), key=lambda own: own.rank)


def readings(run: Run, watcher: Watcher) -> Readings:
    table = run.database.table("memory_readings")
    return typed(Readings, table, rows=table["watcher"] == watcher.watcher)


def shares(run: Run, watcher: Watcher) -> Shares:
    table = run.database.table("memory_shares")
    return typed(Shares, table, rows=table["watcher"] == watcher.watcher)


def holders(run: Run, watcher: Watcher) -> list[Holder]:
    """The latest first."""
    table = run.database.table("memory_holders")
    return sorted(
        records(Holder, take(table, table["watcher"] == watcher.watcher)), key=lambda own: -own.end_ns
    )


def heap_readings(run: Run, rank: int) -> HeapReadings:
    """In any phase. There are none in older captures, and without glibc."""
    steps = step_table(run)
    heap = {name: reading(run, f"heap_{name}")[steps["step"]] for name in ("used_bytes", "free_bytes")}
    rows = np.flatnonzero((steps["rank"] == rank) & ~np.isnan(heap["used_bytes"] + heap["free_bytes"]))
    return typed(HeapReadings, steps | heap, rows=rows[np.argsort(steps["end_ns"][rows], kind="stable")])


def memory_steps(selection: Selection) -> MemorySteps:
    """In the order of `selected_steps`."""
    return cast(MemorySteps, selection.steps(*MemorySteps.__annotations__))


@dataclass(frozen=True)
class TensorStep:
    """A described step, whose storages are known."""

    rank: int
    number: int
    phase: str
    start_ns: int
    end_ns: int
    first_op_ns: int


class Blocks(TypedDict):
    """Storages. Those that are older than the step start with its first op."""

    start_ns: Ints
    end_ns: Ints
    size_bytes: Ints
    kind: Array
    module: Array
    op: Array
    source: Array


def tensor_steps(selection: Selection) -> list[TensorStep]:
    stored = selection.run.database.table("tensor_blocks")
    firsts = take(stored, Groups(stored["rank"], stored["begin_ns"]).rows)
    steps = selection.steps("rank", "number", "phase", "start_ns", "begin_ns", "end_ns", "is_described")
    steps = take(steps, steps["is_described"])
    holds = (steps["begin_ns"][:, None] <= firsts["begin_ns"]) & (
        firsts["begin_ns"] <= steps["end_ns"][:, None]
    )
    rows, own = np.nonzero(holds & (steps["rank"][:, None] == firsts["rank"]))
    return records(TensorStep, take(steps, rows) | {"first_op_ns": firsts["begin_ns"][own]})


def blocks(run: Run, step: TensorStep) -> Blocks:
    stored = run.database.table("tensor_blocks")
    return typed(
        Blocks, stored, rows=(stored["rank"] == step.rank) & (stored["begin_ns"] == step.first_op_ns)
    )
