"""What the steps were given: shapes, sizes and batch sizes, and samples a second."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import TypedDict, cast

import msgspec
import numpy as np

from tb_itt_plugin.model.arrays.columns import Columns, Groups, changes, lazily, take
from tb_itt_plugin.model.recording import Floats, Ids, Inputs, Ints, Mask
from tb_itt_plugin.model.shapes import SHAPES, ShapeState
from tb_itt_plugin.runs.calls.groupings import selected_calls
from tb_itt_plugin.runs.lookups import (
    Json,
    facts_of,
    has_facts,
    threads,
)
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.step_table import by_step, reading, step_table
from tb_itt_plugin.runs.steps import undistorted
from tb_itt_plugin.store.remembering import RESULTS, TABLES


class StepSizes(TypedDict):
    """What is unknown is NaN."""

    step: Ids
    rank: Ids
    number: Ints
    epoch: Floats
    start_ns: Ints
    end_ns: Ints
    timed: Mask
    total_s: Floats
    input: Ids  # An index into `all_inputs`, or -1.
    batch_size: Floats
    input_size: Floats  # The elements of all its inputs.


def step_sizes(selection: Selection) -> StepSizes:
    """In the order of `selected_steps`."""
    sizes = ("batch_size", "input_size")
    steps = selection.steps(*(name for name in StepSizes.__annotations__ if name not in sizes))
    return cast(StepSizes, steps | {name: _sizes(selection.run, name)[steps["input"]] for name in sizes})


def batch_sizes(run: Run, inputs: Ids) -> Floats:
    return _sizes(run, "batch_size")[inputs]


@TABLES
def _sizes(run: Run, name: str) -> Floats:
    """Indexed by input, with a last entry for -1."""
    return np.append(run.database.table("inputs")[name].astype(float), np.nan)


@TABLES
def all_inputs(run: Run) -> list[Inputs]:
    inputs = run.database.table("inputs")
    rows = zip(inputs["names"], inputs["shapes"], inputs["batch_size"].tolist(), strict=True)
    return [
        Inputs(msgspec.json.decode(names), msgspec.json.decode(shapes), size) for names, shapes, size in rows
    ]


def _main_inputs(selection: Selection) -> Ids:
    return replace(selection, phase=selection.main_phase).steps("input")["input"]


@RESULTS
def usual_batch_size(selection: Selection) -> int | None:
    """On one rank, in the main phase. None unless half of the steps that have a batch size share it."""
    sizes = batch_sizes(selection.run, _main_inputs(selection))
    sizes, steps = np.unique(sizes[~np.isnan(sizes)], return_counts=True)
    return int(sizes[steps == steps.max()][-1]) if len(sizes) and 2 * steps.max() >= steps.sum() else None


def usual_input(selection: Selection) -> int | None:
    """As `usual_batch_size`, for an index into `all_inputs`. -1 if no step's inputs are known."""
    steps = np.bincount(_main_inputs(selection) + 1)[1:]
    if not len(steps):
        return -1
    return int(steps.argmax()) if 2 * steps.max() > steps.sum() else None


@RESULTS
def samples_per_s(selection: Selection) -> float | None:
    """Of the main phase's timed steps, with their usual gaps, added up over the ranks."""
    return _rate(steps) if (steps := _paced_steps(selection)) else None


def samples_per_s_by_epoch(selection: Selection) -> dict[int, float | None]:
    if not (steps := _paced_steps(selection)):
        return {}
    steps = take(steps, np.isfinite(steps["epoch"]))
    epochs = steps["epoch"].astype(np.int64)
    return {int(epochs[rows[0]]): _rate(take(steps, rows)) for rows in Groups(epochs).members()}


def _paced_steps(selection: Selection) -> Columns | None:
    if not selection.run.database.count("inputs"):
        return None
    names = ("timed", "has_ops", "epoch", "rank", "start_ns", "total_ns", "between_ns", "input")
    steps = replace(selection, phase=selection.main_phase).steps(*names)
    steps["batch_size"] = batch_sizes(selection.run, steps["input"])
    steps["end_ns"] = steps["start_ns"] + steps.pop("total_ns") + steps.pop("between_ns")
    return take(lazily(steps), undistorted(steps)) if steps["timed"].any() else None


def _rate(steps: Columns) -> float | None:
    """Unknown unless each rank knows the batch size of most of its steps.

    Steps that overlap, as a server's on several threads do, share their time.
    """
    rate = 0.0
    for rows in Groups(steps["rank"]).members():
        known = rows[~np.isnan(steps["batch_size"][rows])]
        if 2 * len(known) <= len(rows):
            return None
        start_ns, end_ns = steps["start_ns"][known], steps["end_ns"][known]
        start_ns[1:] = np.maximum(start_ns[1:], np.maximum.accumulate(end_ns)[:-1])
        if not (time_ns := int(np.maximum(end_ns - start_ns, 0).sum())):
            return None
        rate += 1e9 * float(steps["batch_size"][known].sum()) / time_ns
    return rate


@dataclass
class ShapesOfStep:
    step: int
    rank: int
    phase: str
    number: int
    state: ShapeState


def step_shapes(selection: Selection, number: int | None = None) -> list[ShapesOfStep]:
    """Whether each step has its ops' shapes. Empty where no recorder set out to learn any."""
    said = reading(selection.run, SHAPES)
    if np.isnan(said).all():
        return []
    steps = selection.steps("step", "rank", "phase", "number", "has_ops", "input")
    if number is not None:
        steps = take(steps, steps["number"] == number)
    state, every = said[steps["step"]], step_table(selection.run)
    was_described = np.isin(steps["input"], every["input"][said[every["step"]] == ShapeState.DESCRIBED])
    states = np.select(
        [
            ~steps["has_ops"],
            np.isnan(state),
            (state != ShapeState.UNMATCHED) | (steps["input"] < 0),
            was_described,
        ],
        [ShapeState.NO_OPS, ShapeState.OTHER_THREAD, state, ShapeState.OTHER_INSIDE],
        ShapeState.NEW_INPUTS,
    )
    places = (steps[name].tolist() for name in ("step", "rank", "phase", "number"))
    return list(map(ShapesOfStep, *places, map(ShapeState, states.astype(int).tolist())))


@dataclass
class InputFacts:
    node: int
    input: int
    facts: Json


@RESULTS
def facts_by_input(selection: Selection) -> list[InputFacts]:
    """The facts of calls, with the inputs of the steps that they were in.

    Inputs are left out where most of their steps have no shapes, since the described one is then no guide.
    """
    run, steps = selection.run, selection.steps("step", "rank", "input", "has_ops")
    steps = take(steps, steps["has_ops"] & (steps["input"] >= 0))
    inputs, is_known = Groups(steps["input"]), ~(reading(run, SHAPES)[steps["step"]] >= ShapeState.UNMATCHED)
    steps = take(steps, inputs.spread(4 * inputs.sum(is_known) >= inputs.sizes))
    count, input_of = run.database.count("inputs"), by_step(run, "input", -1)
    pairs, most = set[int](), _most_pairs(selection, steps)
    in_turn = chain.from_iterable(zip_longest(*selection.step_calls_in_pieces(steps["step"], "node")))
    for calls in filter(None, in_turn):
        own = np.flatnonzero(has_facts(run).take(calls["node"]))
        found = np.sort(calls["node"][own].astype(np.int64) * count + input_of.take(calls["step"][own]))
        pairs.update(found[changes(found)].tolist())
        # Steps are mostly alike, so a long run has nothing to add to each rank's first ones.
        if len(pairs) == most:
            break
    nodes, given = np.divmod(np.array(sorted(pairs), np.int64), max(count, 1))
    return list(map(InputFacts, nodes.tolist(), given.tolist(), facts_of(run, nodes)))


def _most_pairs(selection: Selection, steps: Columns) -> int:
    """Of a call path that has facts and an input of these steps, on one rank."""
    run, calls = selection.run, selected_calls(selection)
    own = np.flatnonzero(has_facts(run)[calls["node"]])

    def by_rank(ranks: Ids, ids: Ids) -> Counter[int]:
        return Counter(ranks[Groups(ranks, ids).rows].tolist())

    nodes = by_rank(threads(run)["rank"][calls["track"][own]], calls["node"][own])
    inputs = by_rank(steps["rank"], steps["input"])
    return sum(count * inputs[rank] for rank, count in nodes.items())
