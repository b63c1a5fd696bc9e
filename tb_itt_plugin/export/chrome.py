"""Selections as a Chrome trace, written a chunk at a time."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from tb_itt_plugin.analysis.python import lanes
from tb_itt_plugin.model.arrays.columns import column, take
from tb_itt_plugin.model.labels import STACK_CATEGORY, TORCH_DOMAIN
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.stacks import PythonFunction
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.timeline.slices import PathLabel, SliceFilter, path_labels
from tb_itt_plugin.runs.timeline.tracks import CounterValue, counter_values, tracks_with_slices

_PIECE = 20_000
# Real threads come first, so that they keep their IDs.
_KINDS = ("thread", "device", "async")


def write_trace(selections: Sequence[Selection], file: BinaryIO) -> None:
    filters = [SliceFilter(selection) for selection in selections]
    for selection, chosen in zip(selections, filters, strict=True):
        if not chosen.count:
            raise InputError(
                f"{selection.run.name} has no timeline, so it makes no trace. Export it as HTML."
            )
    file.write(b'{"displayTimeUnit":"ns","traceEvents":[\n')
    processes: dict[tuple[int, int, int], int] = {}
    separator = ""
    for index, (selection, chosen) in enumerate(zip(selections, filters, strict=True)):
        prefix = f"{selection.run.name}: " if len(selections) > 1 else ""
        trace = _Trace(selection)
        for events in trace.events(chosen, index, prefix, processes):
            if events:
                file.write((separator + ",\n".join(events)).encode())
                separator = ",\n"
    file.write(b"\n]}\n")


def _us(time_ns: int) -> str:
    """Exact, which a float is not."""
    return f"{time_ns // 1000}.{time_ns % 1000:03d}"


def _sample_head(function: PythonFunction) -> str:
    place = {"args": {"file": function.file, "line": function.line}} if function.file else {}
    return json.dumps({"name": function.name, "cat": STACK_CATEGORY} | place, separators=(",", ":"))[:-1]


class _Trace:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._heads = list(map(self._head, path_labels(selection.run)))
        self._places: dict[int, str] = {}
        self._overlapping: set[int] = set()

    def events(
        self, chosen: SliceFilter, index: int, prefix: str, processes: dict[tuple[int, int, int], int]
    ) -> Iterator[list[str]]:
        def pid_of(rank: int, pid: int) -> int:
            """Processes of different runs or hosts may have had one ID."""
            if (index, rank, pid) not in processes:
                taken = processes.values()
                processes[index, rank, pid] = max(taken, default=0) + 1 if pid in taken or pid <= 0 else pid
            return processes[index, rank, pid]

        selection = self._selection
        threads: set[tuple[int, int]] = set()
        tracks = sorted(tracks_with_slices(selection), key=lambda own: (_KINDS.index(own.kind), own.id))
        # Samples do not nest with calls, so they get threads of their own.
        sampled = [
            replace(own, tid=0, name=f"{own.name} {own.tid}: Python, sampled")
            for own in lanes.stack_tracks(selection)
        ]
        for track in (*tracks, *sampled):
            pid, tid = pid_of(track.rank, track.pid), track.tid
            if (pid, tid) in threads or tid <= 0:
                tid = max((other for _, other in threads), default=0) + 1
            threads.add((pid, tid))
            self._places[track.id] = f'"pid":{pid},"tid":{tid}'
            self._overlapping |= {track.id} if track.kind == "async" else set()
            rank = f"rank {track.rank}: " if len(selection.run.ranks) > 1 else ""
            names = {"process_name": prefix + rank + track.process, "thread_name": track.name}
            yield [
                json.dumps({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": name}})
                for kind, name in names.items()
            ]
        # Long slices first, so that a parent comes before a child with the same times.
        for chunk in sorted(chunk.chunk for chunk in chosen.chunks):
            slices = chosen.read(chunk)
            slices = take(slices, np.lexsort((slices["depth"], slices["start_ns"])))
            for start in range(0, len(slices["node"]), _PIECE):
                piece = take(slices, slice(start, start + _PIECE))
                keys = ("node", "track", "depth", "start_ns", "duration_ns")
                yield list(map(self._slice, *(column(piece, key).tolist() for key in keys)))
        yield from self._samples([track.id for track in sampled])
        if selection.epoch is None and selection.phase is None:
            yield [self._count(row, pid_of(row.rank, row.pid or 0)) for row in counter_values(selection)]

    def _samples(self, tracks: list[int]) -> Iterator[list[str]]:
        """As slices, since Perfetto documents no support for the format's own sample events."""
        heads = list(map(_sample_head, lanes.lane_functions(self._selection.run)))
        for row in lanes.slices_by_depth(self._selection, tracks, folded=False):
            for start in range(0, len(row["node"]), _PIECE):
                piece = take(row, slice(start, start + _PIECE))
                columns = (
                    column(piece, key).tolist() for key in ("node", "track", "start_ns", "duration_ns")
                )
                yield [
                    f'{heads[node]},{self._places[track]},"ph":"X","ts":{_us(start_ns)},"dur":{_us(duration_ns)}}}'
                    for node, track, start_ns, duration_ns in zip(*columns, strict=True)
                ]

    def _head(self, label: PathLabel) -> str:
        """In the categories of torch's own traces, where they say more than a domain does."""
        head: dict[str, Any] = {"name": label.name, "cat": label.domain or ""}
        if label.domain == TORCH_DOMAIN and label.role == "module":
            head = {"name": f"nn.Module: {head['name']}", "cat": "python_function"}
        elif label.domain == TORCH_DOMAIN:
            head["cat"] = "cpu_op" if label.role == "op" else "user_annotation"
        if shapes := label.facts.get("shapes"):
            head["args"] = {"Input Dims": shapes}
        return json.dumps(head, separators=(",", ":"))[:-1]

    def _slice(self, node: int, track: int, depth: int, start_ns: int, duration_ns: int) -> str:
        head = f"{self._heads[node]},{self._places[track]}"
        if track not in self._overlapping:
            return f'{head},"ph":"X","ts":{_us(start_ns)},"dur":{_us(duration_ns)}}}'
        head += f',"id":"{track}.{depth}.{start_ns}"'
        return (
            f'{head},"ph":"b","ts":{_us(start_ns)}}},\n{head},"ph":"e","ts":{_us(start_ns + duration_ns)}}}'
        )

    def _count(self, row: CounterValue, pid: int) -> str:
        values = {row.unit or "value": row.value}
        return json.dumps({"ph": "C", "name": row.name, "pid": pid, "ts": row.time_ns / 1000, "args": values})
