"""Samples of Python stacks: as they came, and added up by stack and by function.

Wall times are added up over threads, so they are elapsed time only within one thread.
"""

from dataclasses import dataclass
from typing import Literal, TypedDict, cast

import numpy as np

from tb_itt_plugin.model.arrays.columns import (
    AnyColumns,
    Array,
    Columns,
    Groups,
    changes,
    length,
    numbered,
    take,
)
from tb_itt_plugin.model.recording import Floats, Ids, Ints, Mask
from tb_itt_plugin.model.stacks import Place, PythonFunction, ThreadState
from tb_itt_plugin.runs.run import Run, records, typed
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.step_table import by_step, step_table
from tb_itt_plugin.store.remembering import RESULTS, TABLES

# What sums can be split by. A worker's part and step are those that the training was in at the time.
Split = Literal["part", "place", "python_thread", "pid", "rank", "step", "epoch", "module"]


@dataclass(frozen=True)
class Within:
    """Narrows a selection further. What workers ran while a step waited is `Within("data_wait", "worker")`."""

    part: str | None = None  # A part of the wall clock, such as data_wait or between_steps.
    place: Place | None = None
    python_thread: int | None = None
    module: str | None = None  # The innermost.
    # A sample that lies partly outside counts for the time that lies inside.
    start_ns: int | None = None
    end_ns: int | None = None
    with_idle: bool = False  # Helper threads and workers that wait for work.


BUSY = Within()


@dataclass
class PythonThread:
    python_thread: int
    track: int  # -1 if it has none on the timeline.
    rank: int
    pid: int
    tid: int
    name: str
    place: Place


class Stacks(TypedDict):
    """Indexed by stack. See `Stack` in model/stacks.py."""

    caller: Ids
    python_function: Ids
    line: Floats
    depth: Ids
    outermost: Mask


class StackSamples(TypedDict):
    python_thread: Ids
    start_ns: Ints
    end_ns: Ints
    stack: Ids
    state: Array  # Of `ThreadState`.
    step: Ids  # The step that it is in or, between steps, the one before. Otherwise -1.
    part: Array  # None in a step without op detail, apart from its wait.
    idle: Mask


class Times(TypedDict):
    """Running time that is not CPU time was spent waiting for a core."""

    samples: Ints
    wall_ns: Ints
    cpu_ns: Ints  # Of the sampled thread itself, without a thread pool's.
    # By `ThreadState`. They add up to `wall_ns`.
    unknown_ns: Ints
    running_ns: Ints
    sleep_ns: Ints
    io_ns: Ints
    lock_ns: Ints
    gil_ns: Ints
    blocked_ns: Ints  # On anything else.


class StackTimes(Times):
    """Of the samples that end in exactly that stack."""

    key: Array  # The value of the split.
    stack: Ids


class FunctionTimes(Times):
    """With all that the function called, and recursion counted once."""

    key: Array
    python_function: Ids
    self_ns: Ints
    # Its self time and that of the library code which it called: it was the innermost of the user's or ours.
    own_ns: Ints


class WorkerSpans(TypedDict):
    """From a process's first sample to its last."""

    pid: Ints
    start_ns: Ints
    end_ns: Ints


class CollectionTimes(TypedDict):
    """Timed and not sampled."""

    key: Array
    count: Ints
    wall_ns: Ints


_TIMES = tuple(Times.__annotations__)


def has_stacks(run: Run) -> bool:
    return bool(run.database.count("python_threads"))


@TABLES
def python_functions(run: Run) -> list[PythonFunction]:
    """Indexed by `python_function`."""
    stored = run.database.table("python_functions")
    return list(map(PythonFunction, *(stored[name].tolist() for name in ("name", "file", "line", "origin"))))


@TABLES
def python_threads(run: Run) -> list[PythonThread]:
    """Indexed by `python_thread`."""
    return records(PythonThread, run.database.table("python_threads"))


@TABLES
def stacks(run: Run) -> Stacks:
    stored = run.database.table("stacks")
    return typed(Stacks, stored | {"line": stored["line"].astype(float)})


def stack_samples(selection: Selection, within: Within = BUSY) -> StackSamples:
    """Thread by thread, in time order. Each stands for the time from its start to its end."""
    own = _chosen(selection, within, "stack_samples")
    own["part"] = np.array(selection.run.database.words, object)[own["part"]]
    return typed(StackSamples, own, rows=np.lexsort((own["end_ns"], own["python_thread"])))


@RESULTS
def stack_times(selection: Selection, within: Within = BUSY, by: Split | None = None) -> StackTimes:
    own = _chosen(selection, within, "stack_samples")
    keys, places = _split(selection.run, own, by)
    groups, wall_ns = Groups(places, own["stack"]), own["end_ns"] - own["start_ns"]
    times = {
        f"{state.name.lower()}_ns": groups.sum(wall_ns * (own["state"] == state.value))
        for state in ThreadState
    }
    times |= {"key": keys[places[groups.rows]], "stack": own["stack"][groups.rows], "samples": groups.sizes}
    cpu_ns = np.rint(groups.sum(own["cpu_ns"] * (wall_ns / own["wall_ns"]))).astype(np.int64)
    return typed(StackTimes, times | {"wall_ns": groups.sum(wall_ns), "cpu_ns": cpu_ns})


def collection_times(selection: Selection, within: Within = BUSY, by: Split | None = None) -> CollectionTimes:
    # They are points in time, with a length that is not to be cut.
    own = _chosen(selection, within, "collections")
    own = take(own, own["time_ns"] == own["end_ns"])
    keys, places = _split(selection.run, own, by)
    groups = Groups(places)
    return {
        "key": keys[places[groups.rows]],
        "count": groups.sum(own["count"]),
        "wall_ns": groups.sum(own["wall_ns"]),
    }


def function_times(selection: Selection, within: Within = BUSY, by: Split | None = None) -> FunctionTimes:
    times, tree = stack_times(selection, within, by), stacks(selection.run)
    if not length(times):
        return cast(FunctionTimes, dict.fromkeys(FunctionTimes.__annotations__, times["wall_ns"]))
    is_owner = np.array(
        [function.origin in ("user", "recorder") for function in python_functions(selection.run)]
    )
    # The last entry is for the stack -1.
    function_of = np.append(tree["python_function"], -1)
    owners = _nearest(tree, is_owner[tree["python_function"]])[times["stack"]]
    row, stack = _outermost_calls(times["stack"], tree)
    function, wall_ns = function_of[stack], times["wall_ns"][row]

    groups = Groups(np.cumsum(changes(times["key"]))[row], function)
    sums = {name: groups.sum(cast(AnyColumns, times)[name][row]) for name in _TIMES}
    own = {
        name: groups.sum(wall_ns * (function == function_of[innermost][row]))
        for name, innermost in (("self_ns", times["stack"]), ("own_ns", owners))
    }
    named = {"key": times["key"][row[groups.rows]], "python_function": function[groups.rows]}
    return cast(FunctionTimes, sums | own | named)


def worker_spans(selection: Selection) -> WorkerSpans:
    """Of the selected rank."""
    samples, own = (selection.run.database.table(name) for name in ("stack_samples", "python_threads"))
    samples = take(
        samples, ((own["place"] == "worker") & selection.on_rank(own["rank"]))[samples["python_thread"]]
    )
    groups = Groups(pid := own["pid"][samples["python_thread"]])
    start_ns, end_ns = groups.min(samples["time_ns"] - samples["wall_ns"]), groups.max(samples["time_ns"])
    return {"pid": pid[groups.rows], "start_ns": start_ns, "end_ns": end_ns}


def _nearest(tree: Stacks, wanted: Mask) -> Ids:
    """For each stack, and last for -1: itself or the innermost of its callers that is wanted, or else -1."""
    nearest: Ids = np.append(np.where(wanted, np.arange(len(wanted)), tree["caller"]), -1)
    while not np.array_equal(further := nearest[nearest], nearest):
        nearest = further
    return nearest


def _outermost_calls(innermost: Ids, tree: Stacks) -> tuple[Ints, Ids]:
    """For each of these stacks and each function in it: its place among them, and the function's outermost frame."""
    nearest = _nearest(tree, tree["outermost"])
    level: dict[str, Array] = {"row": np.arange(len(innermost)), "stack": nearest[innermost]}
    levels = [level]
    while length(level):
        callers = nearest[tree["caller"][level["stack"]]]
        levels.append(level := take(level | {"stack": callers}, callers >= 0))
    return np.concatenate([own["row"] for own in levels]), np.concatenate([own["stack"] for own in levels])


@TABLES
def _placed(run: Run, table: str) -> Columns:
    """As in the split of the wall clock, a phase or a step comes with its gaps."""
    own, steps, code = run.database.table(table), step_table(run), run.database.code
    ranks = run.database.table("python_threads")["rank"].tolist()
    ends_ns = {rank: steps["end_ns"][steps["rank"] == rank].max(initial=-1) for rank in set(ranks)}
    last_ns = np.array([ends_ns[rank] for rank in ranks], np.int64)[own["python_thread"]]
    is_outside, has_step = own["part"] == code(None), own["step"] >= 0
    is_after = is_outside & has_step & (last_ns >= 0) & (own["time_ns"] >= last_ns)
    is_unsplit = (own["part"] == code("other")) & ~by_step(run, "has_ops", True)[own["step"]]
    part = np.select(
        [is_unsplit, ~is_outside, is_after, has_step, last_ns < 0],
        [code(None), own["part"], code("shutdown"), code("between_steps"), code("other")],
        code("startup"),
    )
    step, phase_id = np.where(is_after, -1, own["step"]), run.periods["phase_id"][own["period"]]
    phase_id = np.where(phase_id < 0, by_step(run, "phase_id", -1)[step], phase_id)
    return own | {"step": step, "part": part, "phase_id": phase_id}


def _chosen(selection: Selection, within: Within, table: str) -> Columns:
    run, own = selection.run, _placed(selection.run, table)
    python_threads = run.database.table("python_threads")
    wanted = selection.on_rank(python_threads["rank"])
    for name, value in (("place", within.place), ("python_thread", within.python_thread)):
        if value is not None:
            wanted &= python_threads[name] == value
    chosen = wanted[own["python_thread"]]
    if selection.epoch is not None:
        chosen &= (run.periods["epoch"] == selection.epoch)[own["period"]]
    if selection.phase is not None:
        chosen &= own["phase_id"] == run.phases.index(selection.phase)
    if selection.step is not None:
        chosen &= np.isin(own["step"], selection.steps("step")["step"])
    if "idle" in own and not within.with_idle:
        chosen &= ~own["idle"]
    if within.part is not None:
        chosen &= own["part"] == run.database.code(within.part)
    if within.module is not None:
        chosen &= np.append(run.paths["module"] == within.module, False)[own["node"]]
    start_ns, end_ns = own["time_ns"] - own["wall_ns"], own["time_ns"]
    start_ns = start_ns if within.start_ns is None else np.maximum(start_ns, within.start_ns)
    end_ns = end_ns if within.end_ns is None else np.minimum(end_ns, within.end_ns)
    return take(own | {"start_ns": start_ns, "end_ns": end_ns}, np.flatnonzero(chosen & (end_ns > start_ns)))


def _split(run: Run, samples: Columns, by: Split | None) -> tuple[Array, Ints]:
    """The values of a split in order, with None last, and each sample's place among them."""
    if by is None or by == "step":
        return np.unique(samples["step"] * (by is not None), return_inverse=True)
    if by == "part":
        values, ids = np.array(run.database.words, object), samples["part"]
    elif by == "module":
        values, ids = np.append(run.paths["module"], np.array(None)), samples["node"]
    elif by == "epoch":
        values, ids = run.database.table("periods")["epoch"], samples["period"]
    else:
        values, ids = run.database.table("python_threads")[by], samples["python_thread"]
    distinct, places = numbered(values.tolist())
    return np.array(distinct, values.dtype), places[ids]
