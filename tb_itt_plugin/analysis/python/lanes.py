"""Samples as slices: a function lasts for as long as the samples in a row have it in the same place.

They are drawn like calls, but are none, so they never enter a run's own slices.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TypedDict

import numpy as np

from tb_itt_plugin.analysis.python.frames import Frames, source
from tb_itt_plugin.analysis.python.threads import BLOCKS, thread_title
from tb_itt_plugin.model.arrays.columns import changes, concatenate, take
from tb_itt_plugin.model.labels import Named, Role
from tb_itt_plugin.model.recording import Ids, Ints, Mask
from tb_itt_plugin.model.stacks import FIRST_STACK_TRACK, PythonFunction, ThreadState
from tb_itt_plugin.runs import stacks
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.timeline.tracks import Track, tracks_by_id

_MOST_ROWS = 32
# A sample is stamped late when the sampler loses its core. A longer gap than this is a pause in sampling.
_SLACK_NS = 500_000_000
# Of the run. Each loader brings threads that feed its queues, and are caught at it once or twice.
_LEAST_BUSY = 0.01
_BLOCKED = {
    ThreadState[name.removesuffix("_ns").upper()]: PythonFunction(
        f"[blocked: {label}]", None, None, "unknown"
    )
    for name, label in BLOCKS.items()
}


class StackSlices(TypedDict):
    """By track, depth and start."""

    track: Ids
    depth: Ids
    start_ns: Ints
    duration_ns: Ints
    node: Ids  # Its place among `lane_functions`.


def stack_tracks(selection: Selection) -> list[Track]:
    """Of the selected rank: one for each thread that ran the user's code or a loader's, or was busy for long."""
    run = selection.run
    if not stacks.has_stacks(run):
        return []
    frames, times = Frames(run), stacks.stack_times(Selection(run), by="python_thread")
    rows, samples, busy_ns, working = Counter[int](), Counter[int](), Counter[int](), set[int]()
    is_blocked = times["wall_ns"] > times["running_ns"] + times["unknown_ns"]
    for row, thread in enumerate(times["key"].tolist()):
        reading = frames.reading(int(times["stack"][row]))
        rows[thread] = min(max(rows[thread], len(reading.folded) + int(is_blocked[row])), _MOST_ROWS)
        samples[thread] += int(times["samples"][row])
        busy_ns[thread] += int(times["wall_ns"][row])
        if reading.fetches or any(frames.function(own).origin == "user" for own in reading.folded):
            working.add(thread)
    working |= {thread for thread in rows if busy_ns[thread] > _LEAST_BUSY * run.duration_ns}
    processes = {(own.rank, own.pid): own.process for own in tracks_by_id(run).values()}
    return [
        Track(
            id=FIRST_STACK_TRACK + own.python_thread,
            rank=own.rank,
            pid=own.pid,
            tid=own.tid,
            process=processes.get((own.rank, own.pid), "Worker" if own.place == "worker" else ""),
            name=thread_title(own),
            kind="thread",
            rows=rows[own.python_thread],
            slices=samples[own.python_thread],
            leads=False,
        )
        for own in stacks.python_threads(run)
        if own.python_thread in working and selection.rank in (None, own.rank)
    ]


def lane_functions(run: Run) -> list[PythonFunction]:
    """After the run's own come the ways of being blocked, which are drawn as if they were called."""
    return [*stacks.python_functions(run), *_BLOCKED.values()]


def named(function: PythonFunction) -> Named:
    """The user's functions are coloured, and the rest is grey."""
    return Named(function.name, source(function), None if function.origin == "user" else Role.OVERHEAD)


def folded_lanes(run: Run, tracks: list[int]) -> StackSlices:
    rows = slices_by_depth(Selection(run), tracks, folded=True)
    return concatenate([_no_slices(), *rows])


def slices_by_depth(selection: Selection, tracks: list[int], folded: bool) -> Iterator[StackSlices]:
    """Track by track. One query serves all, since a long run may have had thousands of workers."""
    if not tracks:
        return
    within = stacks.Within(python_thread=tracks[0] - FIRST_STACK_TRACK if len(tracks) == 1 else None)
    frames = Frames(selection.run)
    every = stacks.stack_samples(Selection(selection.run), replace(within, with_idle=True))
    selected = None if selection.is_whole_run else stacks.stack_samples(selection, within)
    for track in sorted(tracks):
        samples = _of_track(every, track)
        # Those that are not shown stay as empty stacks, so that they part their neighbours.
        is_shown = ~samples["idle"]
        if selected is not None:
            is_shown &= np.isin(samples["end_ns"], _of_track(selected, track)["end_ns"])
        if is_shown.any():
            yield from islice(_rows(track, samples, is_shown, frames, folded), _MOST_ROWS if folded else None)


def _of_track(samples: stacks.StackSamples, track: int) -> stacks.StackSamples:
    thread = track - FIRST_STACK_TRACK
    return take(samples, slice(*np.searchsorted(samples["python_thread"], [thread, thread + 1])))


def _rows(
    track: int, samples: stacks.StackSamples, is_shown: Mask, frames: Frames, folded: bool
) -> Iterator[StackSlices]:
    end_ns, before_ns = samples["end_ns"], np.append(-_SLACK_NS - 1, samples["end_ns"][:-1])
    apart = samples["start_ns"] > before_ns + _SLACK_NS
    start_ns = np.where(apart, samples["start_ns"], before_ns).clip(0)

    states = len(ThreadState)
    codes = np.where(is_shown, samples["stack"].astype(np.int64) * states + samples["state"], -states)
    kinds, kind = np.unique(codes, return_inverse=True)
    blocks = {state.value: [len(frames.functions) + index] for index, state in enumerate(_BLOCKED)}
    paths = [frames.path(own // states, folded) + blocks.get(own % states, []) for own in kinds.tolist()]
    for depth in range(max(map(len, paths))):
        function = np.array([path[depth] if depth < len(path) else -1 for path in paths], np.int32)[kind]
        # What parts two samples at one depth parts them at all below it.
        apart |= changes(function)
        first = np.flatnonzero(apart)
        row: StackSlices = {
            "track": np.full(len(first), track, np.int32),
            "depth": np.full(len(first), depth, np.int32),
            "start_ns": start_ns[first],
            "duration_ns": end_ns[np.append(first[1:], len(kind)) - 1] - start_ns[first],
            "node": function[first],
        }
        yield take(row, (row["node"] >= 0) & (row["duration_ns"] > 0))


def touching(slices: StackSlices, start_ns: int, end_ns: int) -> StackSlices:
    return take(
        slices, (slices["start_ns"] < end_ns) & (slices["start_ns"] + slices["duration_ns"] > start_ns)
    )


def _no_slices() -> StackSlices:
    ids, times_ns = np.empty(0, np.int32), np.empty(0, np.int64)
    return {"track": ids, "depth": ids, "start_ns": times_ns, "duration_ns": times_ns, "node": ids}
