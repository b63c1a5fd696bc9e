"""Places each sample of a Python stack in its epoch, step, part and call path."""

from collections.abc import Iterator, Mapping

import numpy as np

from tb_itt_plugin.ingest.chunks.lane_state import Running
from tb_itt_plugin.ingest.chunks.step_parts import StepPieces
from tb_itt_plugin.ingest.training_loop import StepLookup, TrainingLoop
from tb_itt_plugin.model.arrays.columns import AnyColumns, Array, Columns, length, take
from tb_itt_plugin.model.recording import Ids, Ints, Track
from tb_itt_plugin.model.stacks import PythonStacks, StackThread, ThreadState
from tb_itt_plugin.model.tables import Aside

# By the key of the track whose steps they are.
Pieces = Mapping[str, StepPieces | None]

_IDLE_STATES = (ThreadState.SLEEP, ThreadState.IO, ThreadState.LOCK, ThreadState.BLOCKED)


class StackPlacer:
    def __init__(self, stacks: PythonStacks, tracks: Mapping[str, Track], loop: TrainingLoop) -> None:
        self._stacks, self._loop = stacks, loop
        self._tracks = [_track_of(thread, tracks) for thread in stacks.threads]
        self._is_work = np.array([stack.is_work for stack in stacks.stacks], bool)

    def tables(
        self, span_ns: tuple[int, int], running: Mapping[str, Running], pieces: Pieces, kinds: Columns
    ) -> Iterator[tuple[str, Columns]]:
        for thread, samples in _by_thread(self._stacks.samples, span_ns):
            placed = self._placed(thread, samples, running, pieces, kinds)
            yield "stack_samples", placed | {"idle": self._idle(thread, placed)}
        for thread, collections in _by_thread(self._stacks.collections, span_ns):
            yield "collections", self._placed(thread, collections, running, pieces, kinds)

    def lookups(self, track_ids: Mapping[str, int]) -> dict[str, list[tuple[object, ...]]]:
        threads = [
            (track_ids.get(track.key, -1), self._loop.rank(track), own.pid, own.tid, own.name, own.place)
            for own, track in zip(self._stacks.threads, self._tracks, strict=True)
        ]
        tables: dict[str, list[tuple[object, ...]]] = {
            "python_functions": [*self._stacks.functions],
            "stacks": [stack[:-1] for stack in self._stacks.stacks],
            "python_threads": [*threads],
        }
        return {name: [(index, *row) for index, row in enumerate(rows)] for name, rows in tables.items()}

    def _placed(
        self, thread: int, rows: Columns, running: Mapping[str, Running], pieces: Pieces, kinds: Columns
    ) -> Columns:
        track, time_ns = self._tracks[thread], rows["time_ns"]
        lookup, own = self._loop.lookup(track), running.get(track.key)
        return rows | {
            "python_thread": rows["thread"],
            "step": _latest_step(lookup, time_ns),
            "period": lookup.at(time_ns)[1],
            "node": own.at(time_ns) if own else np.full(len(time_ns), -1, np.int32),
            "part": self._parts(self._loop.host(track) or track.key, time_ns, running, pieces, kinds),
        }

    def _parts(
        self, host: str, time_ns: Ints, running: Mapping[str, Running], pieces: Pieces, kinds: Columns
    ) -> Array:
        """Compiling and waiting for data are parts wherever they happen. All else outside steps is None."""
        in_steps = pieces.get(host)
        parts = in_steps.part_names(time_ns) if in_steps else np.full(len(time_ns), None)
        if host in running:
            aside = kinds["aside"][running[host].at(time_ns)]
            parts[aside == Aside.WAIT], parts[aside == Aside.COMPILE] = "data_wait", "compile"
        return parts

    def _idle(self, thread: int, samples: Columns) -> Array:
        """A helper that waits for work: it is blocked, in no task, and in nothing but a library's own loop."""
        if self._stacks.threads[thread].place == "main":
            return np.zeros(length(samples), bool)
        idle: Array = np.isin(samples["state"], _IDLE_STATES) & ~self._is_work[samples["stack"]]
        return idle & (samples["node"] < 0)


def _track_of(thread: StackThread, tracks: Mapping[str, Track]) -> Track:
    """One without tasks has no track, but falls into its process's steps all the same."""
    return tracks.get(thread.track or "") or Track(
        "", thread.pid, thread.tid, "", "", parent_pid=thread.parent_pid
    )


def _by_thread(table: AnyColumns, span_ns: tuple[int, int]) -> Iterator[tuple[int, Columns]]:
    rows = take(dict(table), slice(*np.searchsorted(table["time_ns"], span_ns)))
    for thread in np.unique(rows["thread"]).tolist():
        yield thread, take(rows, rows["thread"] == thread)


def _latest_step(lookup: StepLookup, time_ns: Ints) -> Ids:
    """The step that is under way, or else the one whose gap it is."""
    index = np.searchsorted(lookup.time_ns, time_ns, side="right") - 1
    steps: Ids = lookup.step[index]
    while (gaps := np.flatnonzero((steps < 0) & (index > 0))).size:
        index[gaps] -= 1
        steps[gaps] = lookup.step[index[gaps]]
    return steps
