"""Splits each step's time into forward, backward, optimizer and communication."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.ingest.call_tree import Part
from tb_itt_plugin.ingest.chunks.lane_state import Running
from tb_itt_plugin.ingest.training_loop import StepLookup
from tb_itt_plugin.model.arrays.columns import Array, Columns, changes
from tb_itt_plugin.model.recording import Ids, Ints, Mask
from tb_itt_plugin.model.tables import COMPUTE_PARTS

# numpy would widen every array that it compares with an enum.
_NONE, _BARE_OP, _FORWARD, _BACKWARD, _OPTIMIZER, _COMMUNICATION, _WAIT, _OTHER, _BLOCKED = map(np.int8, Part)
_NAMED = {Part[name.upper()]: name for name in COMPUTE_PARTS} | {Part.WAIT: "data_wait"}
_PART_NAMES = np.array([_NAMED.get(part, "other") for part in Part], object)


def with_blocking(own: Running, others: list[Running], kinds: Columns) -> tuple[Ints, Array]:
    """The part that holds from each time on. A thread waits for a collective with no task to show for it."""
    is_collective = kinds["is_collective"]
    others = [other for other in others if is_collective[other.node].any()] if is_collective.any() else []
    if not others:
        return own.time_ns, kinds["part"].take(own.node)
    time_ns = np.unique(np.concatenate([each.time_ns for each in (own, *others)]))
    node, part = own.at(time_ns), kinds["part"]
    under_way = np.any([part[other.at(time_ns)] == _COMMUNICATION for other in others], axis=0)
    is_blocked = under_way & ~kinds["is_op"][node] & (part[node] != _WAIT)
    return time_ns, np.where(is_blocked, _BLOCKED, part[node])


@dataclass
class StepPieces:
    """Stretches of time in steps, each of one part. Those of a step come together."""

    step: Ids
    start_ns: Ints
    length_ns: Ints
    part: Array
    is_blocked: Mask

    def totals(self) -> Columns:
        starts, length_ns = np.flatnonzero(changes(self.step)), self.length_ns
        totals = {
            f"{name}_ns": np.add.reduceat(length_ns * (self.part == Part[name.upper()].value), starts)
            for name in COMPUTE_PARTS
        }
        blocked_ns = np.add.reduceat(length_ns * self.is_blocked, starts)
        return {"step": self.step[starts], "blocked_ns": blocked_ns, **totals}

    def part_names(self, time_ns: Ints) -> Array:
        """None outside steps."""
        in_order = np.argsort(self.start_ns, kind="stable")
        piece = in_order[np.searchsorted(self.start_ns[in_order], time_ns, side="right") - 1]
        since_ns = time_ns - self.start_ns[piece]
        names: Array = _PART_NAMES[self.part[piece]]
        names[(since_ns < 0) | (since_ns >= self.length_ns[piece])] = None
        return names


def split_steps(
    time_ns: Ints, part: Array, lookup: StepLookup, start_ns: int, end_ns: int
) -> StepPieces | None:
    """Takes the part that holds from each time on, the first time being no later than `start_ns`."""
    turning = np.flatnonzero(changes(part))
    time_ns, part = time_ns[turning], part[turning]
    first, last = np.searchsorted(lookup.time_ns, [start_ns, end_ns])
    cuts = np.sort(np.concatenate([time_ns, lookup.time_ns[first:last]]), kind="stable").clip(
        start_ns, end_ns
    )
    length_ns = np.diff(cuts, append=end_ns)
    step = lookup.at(cuts)[0]

    # One step's pieces come together, even where an inner step interrupted it.
    pieces = np.flatnonzero((step >= 0) & (length_ns > 0))
    if not len(pieces):
        return None
    pieces = pieces[np.argsort(step[pieces], kind="stable")]
    step, length_ns = step[pieces], length_ns[pieces]
    part = part[np.searchsorted(time_ns, cuts[pieces], side="right") - 1]
    is_blocked = part == _BLOCKED
    part = _fill_gaps(_place_bare_ops(np.where(is_blocked, _NONE, part), step), step)
    part[is_blocked] = _COMMUNICATION
    return StepPieces(step, cuts[pieces], length_ns, part, is_blocked)


def _place_bare_ops(part: Array, step: Ids) -> Array:
    """With modules, ops that follow a module's call, such as the loss, are forward.

    Without, ops are forward unless the step's last backward pass is behind them.
    """
    in_module, in_backward = part == _FORWARD, part == _BACKWARD
    has_modules = (_previous(part, in_module, step) | _next(part, in_module, step)) != _NONE
    after_module = _previous(part, in_module | in_backward | (part == _OPTIMIZER), step) == _FORWARD
    after_backward = (_previous(part, in_backward, step) != _NONE) & (_next(part, in_backward, step) == _NONE)
    forward = np.where(has_modules, after_module, ~after_backward)
    return np.where(part == _BARE_OP, np.where(forward, _FORWARD, _OTHER), part)


def _fill_gaps(part: Array, step: Ids) -> Array:
    """The Python code between two pieces of one part belongs to that part."""
    known = part != _NONE
    before = _previous(part, known, step)
    return np.where(before == _next(part, known, step), before, part)


def _previous(part: Array, candidate: Mask, step: Ids) -> Array:
    """The part of the nearest candidate at or before each piece, within its step."""
    turns = np.flatnonzero(candidate | changes(step))
    return np.repeat(part[turns] * candidate[turns], np.diff(turns, append=len(part)))


def _next(part: Array, candidate: Mask, step: Ids) -> Array:
    return _previous(part[::-1], candidate[::-1], step[::-1])[::-1]
