"""What a torch trace implies about training but does not say. Each function changes labels in place."""

import re
from dataclasses import replace

import numpy as np

from tb_itt_plugin.importers.chrome.counters import Series
from tb_itt_plugin.importers.chrome.labels import LabelTable
from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.importers.chrome.ranges import NO_SEQUENCE, Ranges, rows_by_track
from tb_itt_plugin.importers.chrome.tracks import Tracks
from tb_itt_plugin.model.labels import TORCH_DOMAIN, Fact, Role
from tb_itt_plugin.model.recording import Ints, Mask

_PROFILER_STEP = re.compile(r"ProfilerStep#\d+")
_STEPS_COMPARED = 8
# A true step has at least this share of the ops that the steps before it all have.
_TRUE_STEP_SHARE = 0.75
# Where there are no ops to go by, it takes at least this share of their time.
_TRUE_STEP_TIME_SHARE = 0.1
_NO_MODULE = -1


def demote_stub_steps(ranges: Ranges, table: LabelTable, losses: Losses) -> None:
    """`step()` opens a range for a step that may never come. If a schedule ends the trace, it did."""
    is_step = np.array(
        [
            label.domain == TORCH_DOMAIN and label.role is None and bool(_PROFILER_STEP.fullmatch(label.name))
            for label in table.labels
        ],
        bool,
    )
    all_steps = np.flatnonzero(is_step[ranges.label])
    if not len(all_steps):
        return
    ops = _rows_with_role(ranges, table, Role.OP)
    op_start_ns = ranges.start_ns[ops]

    def op_names(step: int) -> set[str]:
        inside = ops[(op_start_ns >= ranges.start_ns[step]) & (op_start_ns < ranges.end_ns[step])]
        return {table.labels[label].name for label in np.unique(ranges.label[inside]).tolist()}

    for rows in rows_by_track(ranges.track[all_steps]).values():
        steps = all_steps[rows]
        *earlier, last = steps[np.argsort(ranges.start_ns[steps])][-_STEPS_COMPARED - 1 :].tolist()
        if not earlier:
            continue
        if usual := set.intersection(*map(op_names, earlier)):
            is_stub = len(usual & op_names(last)) < _TRUE_STEP_SHARE * len(usual)
        else:
            usual_ns = np.median(ranges.end_ns[earlier] - ranges.start_ns[earlier])
            is_stub = bool(ranges.end_ns[last] - ranges.start_ns[last] < _TRUE_STEP_TIME_SHARE * usual_ns)
        if is_stub:
            ranges.label[last] = table.intern(replace(table.labels[ranges.label[last]], role=Role.TASK))
            losses.add(Loss.STUB_STEP)


def charge_backward_to_modules(ranges: Ranges, table: LabelTable, tracks: Tracks) -> None:
    """A backward op has the sequence number of the forward op that made its node."""
    modules = _rows_with_role(ranges, table, Role.MODULE)
    if not len(modules):
        return
    numbered = np.flatnonzero(ranges.sequence != NO_SEQUENCE)
    is_backward = ranges.sequence[numbered] % 2 == 1
    forward, backward = numbered[~is_backward], numbered[is_backward]
    pids = np.array([pid for pid, _, _ in tracks.places])
    owner = np.full(len(backward), _NO_MODULE, np.int64)
    settled = np.zeros(len(backward), bool)
    claims = np.zeros(len(backward), np.int64)
    for track, rows in rows_by_track(ranges.track[modules]).items():
        makers = forward[ranges.track[forward] == track]
        if not len(makers):
            continue
        # Ops that make no node carry the number of the next one, so the last op with a number is its maker.
        makers = makers[np.lexsort((ranges.start_ns[makers], ranges.sequence[makers]))]
        wanted = ranges.sequence[backward] - 1
        maker = makers[np.searchsorted(ranges.sequence[makers], wanted, "right") - 1]
        found: Mask = (ranges.sequence[maker] == wanted) & (pids == pids[track])[ranges.track[backward]]
        found &= ~settled
        owner[found] = _innermost(ranges, modules[rows], ranges.start_ns[maker[found]])
        claims += found
        settled |= found & (ranges.track[backward] == track)
    # Each thread counts for itself, so a number that two other threads used says nothing.
    known = (owner != _NO_MODULE) & (settled | (claims == 1))
    names: list[Fact] = [label.name for label in table.labels]
    _add_fact(ranges, table, backward[known], "module", ranges.label[owner[known]].astype(np.int64), names)


def add_allocated_bytes(ranges: Ranges, table: LabelTable, allocations: dict[int, Series]) -> None:
    """What each op allocated while it ran, the ops inside it included."""
    if not allocations:
        return
    all_ops = _rows_with_role(ranges, table, Role.OP)
    for track, rows in rows_by_track(ranges.track[all_ops]).items():
        if track not in allocations:
            continue
        ops = all_ops[rows]
        times_ns, totals = allocations[track].in_order()
        totals = np.concatenate(([0], totals))
        before = totals[np.searchsorted(times_ns, ranges.start_ns[ops], "left")]
        allocated = totals[np.searchsorted(times_ns, ranges.end_ns[ops], "right")] - before
        sizes, size = np.unique(allocated[allocated > 0], return_inverse=True)
        _add_fact(ranges, table, ops[allocated > 0], "allocated_bytes", size, [int(each) for each in sizes])


def _rows_with_role(ranges: Ranges, table: LabelTable, role: Role) -> Ints:
    return np.flatnonzero(np.array([label.role is role for label in table.labels], bool)[ranges.label])


def _innermost(ranges: Ranges, rows: Ints, times_ns: Ints) -> Ints:
    """For each time, which of these nested ranges is the innermost to hold it."""
    rows = rows[np.lexsort((-ranges.end_ns[rows], ranges.start_ns[rows]))]
    # One more place at the end stands for "outside them all", and is reached as index -1.
    ends_ns = np.append(ranges.end_ns[rows], np.iinfo(np.int64).max)
    parents = np.full(len(ends_ns), -1)
    ends, stack = ends_ns.tolist(), [-1]
    for position, end in enumerate(ends[:-1]):
        while ends[stack[-1]] < end:
            stack.pop()
        parents[position] = stack[-1]
        stack.append(position)
    holder = np.searchsorted(ranges.start_ns[rows], times_ns, "right") - 1
    while (ended := ends_ns[holder] <= times_ns).any():
        holder[ended] = parents[holder[ended]]
    return np.append(rows, _NO_MODULE)[holder]


def _add_fact(
    ranges: Ranges, table: LabelTable, rows: Ints, key: str, choice: Ints, values: list[Fact]
) -> None:
    pairs, pair = np.unique(ranges.label[rows].astype(np.int64) << 32 | choice, return_inverse=True)
    labels = [table.with_fact(code >> 32, key, values[code & 0xFFFFFFFF]) for code in pairs.tolist()]
    ranges.label[rows] = np.array(labels, np.int32)[pair]
