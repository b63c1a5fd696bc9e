"""Holds a thread's own tasks back until its ops are known, then writes the two as one lane."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from tb_itt._fallback.files import Folder
from tb_itt._fallback.lane import Lane
from tb_itt._fallback.profiler import OpEdge, Ops, place_of
from tb_itt._tasks import MODULE_DOMAIN

TORCH_DOMAIN = "PyTorch"
# torch numbers its threads itself, and does not give their IDs. No system's IDs are this high.
_TORCH_THREAD_IDS = 1 << 30


class Entry(NamedTuple):
    """A call of one of the lane's methods, which all take the time last."""

    method: Callable[..., None] | None  # None only ties the clocks.
    arguments: tuple[Any, ...]
    time_ns: int


class ThreadLog:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.tid = threading.get_native_id()
        self._lane = Lane(folder, self.tid)
        self._torch_lanes: dict[int, Lane] = {}
        self._written = 0
        self.entries: list[Entry] = []
        self.modules: list[Hashable] = []  # The keys of the module calls that are under way.
        self.depth = 0
        self.steps = 0  # How many steps and waits are open.
        self.wants_ops = False
        self.kept_ops = False  # Whether it has wanted any since it was last written.
        self.written_ns = time.monotonic_ns()
        self.cut_ops = 0

    @property
    def next_place(self) -> int:
        return self._written + len(self.entries)

    @property
    def has_open_ops(self) -> bool:
        return any(task.domain == TORCH_DOMAIN for task in self._lane.open.values())

    def write(self, windows: list[Ops], with_detail: bool) -> None:
        """Without detail, ops and modules that are open get their ends, and no others are written."""
        first, entries = self._written, self.entries[:]
        del self.entries[: len(entries)]
        self._written += len(entries)
        if not with_detail:
            entries = [_without_detail(entry) for entry in entries]
        done = 0
        for ops in windows:
            done = self._merge(ops, entries, first, done, with_detail and self.kept_ops)
        self._apply(entries[done:])
        for lane in (self._lane, *self._torch_lanes.values()):
            lane.save()

    def _merge(self, ops: Ops, entries: list[Entry], first: int, done: int, with_ops: bool) -> int:
        """Tells how many entries have been applied."""
        lane = self._lane
        begun: dict[int, tuple[str, int]] = {}
        offset_ns = first_offset_ns = limit_ns = 0
        for edge in ops.own:
            handle, name, time_ns = edge
            time_ns += offset_ns
            if name is None:
                if handle in begun:
                    lane.overlapping(TORCH_DOMAIN, *begun.pop(handle), time_ns)
                else:
                    lane.end(handle, min(time_ns, limit_ns))
            elif (place := place_of(edge)) is not None:
                self._apply(entries[done : place - first + 1])
                done = place - first + 1
                offset_ns = entries[done - 1].time_ns - edge.time_ns
                first_offset_ns = first_offset_ns or offset_ns
                # The system clock, which torch reads, can be set forward.
                limit_ns = entries[done].time_ns if done < len(entries) else self.written_ns
            elif with_ops and handle in ops.asynchronous:
                begun[handle] = name, time_ns
            elif with_ops and not lane.overheads:
                lane.begin(handle, TORCH_DOMAIN, name, min(time_ns, limit_ns))
        self.cut_ops += len(begun)
        for thread, edges in ops.others.items() if with_ops else ():
            self._write_torch_thread(thread, edges, first_offset_ns)
        return done

    def _write_torch_thread(self, thread: int, edges: list[OpEdge], offset_ns: int) -> None:
        lane = self._torch_lanes.get(thread)
        if lane is None:
            lane = self._torch_lanes[thread] = Lane(self._folder, _TORCH_THREAD_IDS + thread)
            lane.name(f"torch thread {thread}", edges[0].time_ns + offset_ns)
        ended = {edge.handle for edge in edges if edge.name is None}
        for handle, name, time_ns in edges:
            if name is None:
                lane.end(handle, time_ns + offset_ns)
            elif handle in ended:
                lane.begin(handle, TORCH_DOMAIN, name, time_ns + offset_ns)
            else:
                self.cut_ops += 1

    def _apply(self, entries: list[Entry]) -> None:
        for method, arguments, time_ns in entries:
            if method is not None:
                method(self._lane, *arguments, time_ns)


def _without_detail(entry: Entry) -> Entry:
    if entry.method is Lane.begin and entry.arguments[1] == MODULE_DOMAIN:
        return entry._replace(method=None)
    if entry.method is Lane.reading and entry.arguments[0] == "has_ops":
        return entry._replace(arguments=("has_ops", 0))
    return entry
