"""One thread's two streams. Of two tasks that overlap without nesting, one moves to the side stream."""

import itertools
import struct
from collections.abc import Hashable
from dataclasses import dataclass

from tb_itt._fallback.files import SIDE, TASKS, Folder, Stream
from tb_itt._tasks import EPOCH_DOMAIN, MODULE_DOMAIN, OVERHEAD_DOMAIN, STEP_DOMAIN, WAIT_DOMAIN

_END, _VOID = 0xFFFFFFFF, 0xFFFFFFFE
_SIDE_BEGIN, _SIDE_END, _SIDE_SPAN, _SIDE_VALUE, _SIDE_THREAD_NAME = range(1, 6)
_FIRMNESS = {MODULE_DOMAIN: 1, EPOCH_DOMAIN: 2, STEP_DOMAIN: 2, WAIT_DOMAIN: 2}
_side_keys = itertools.count(1)


@dataclass(slots=True, eq=False)
class _Open:
    domain: str
    label: int
    start_ns: int
    position: int
    depth: int
    side_key: int = 0  # Set once it has moved.


class Lane:
    def __init__(self, folder: Folder, tid: int) -> None:
        self._folder = folder
        self._tasks, self._side = Stream(folder, tid, TASKS), Stream(folder, tid, SIDE)
        self._nested: list[_Open] = []
        self._last_ns = 0
        self.overheads = (
            0  # How many such tasks are open. The compiler runs ops too, which are not the model's.
        )
        self.open: dict[Hashable, _Open] = {}

    def begin(self, key: Hashable, domain: str, name: str, time_ns: int) -> None:
        time_ns = self._last_ns = max(time_ns, self._last_ns)
        label = self._folder.label_id("task", domain, name)
        task = self.open[key] = _Open(domain, label, time_ns, self._tasks.count, len(self._nested) + 1)
        self._nested.append(task)
        self.overheads += domain == OVERHEAD_DOMAIN
        self._tasks.append(time_ns, label, task.depth)

    def end(self, key: Hashable, time_ns: int) -> None:
        """Passes over a task whose begin was left out."""
        task = self.open.pop(key, None)
        if task is None:
            return
        self.overheads -= task.domain == OVERHEAD_DOMAIN
        time_ns = self._last_ns = max(time_ns, self._last_ns)
        if not task.side_key and self._nested[-1] is not task:
            inner = self._nested[: self._nested.index(task) : -1]
            yields = any(_FIRMNESS.get(other.domain, 0) >= _FIRMNESS.get(task.domain, 0) for other in inner)
            for moved in [task] if yields else inner:
                self._move_aside(moved, time_ns)
        if task.side_key:
            self._side.append(time_ns, task.label, _SIDE_END, task.side_key)
        else:
            self._nested.pop()
            self._tasks.append(time_ns, _END, len(self._nested))

    def _move_aside(self, task: _Open, time_ns: int) -> None:
        task.side_key = next(_side_keys)
        self._nested.remove(task)
        self._side.append(task.start_ns, task.label, _SIDE_BEGIN, task.side_key)
        self._tasks.rewrite_task(task.position, task.start_ns, _VOID, task.depth)
        self._tasks.append(time_ns, _VOID, len(self._nested))

    def overlapping(self, domain: str, name: str, start_ns: int, end_ns: int) -> None:
        self._side.append(start_ns, self._folder.label_id("task", domain, name), _SIDE_SPAN, end_ns)

    def span(self, name: str, track: str, start_ns: int, end_ns: int) -> None:
        self._side.append(
            start_ns, self._folder.label_id("span", "tb_itt.record", name, track), _SIDE_SPAN, end_ns
        )

    def reading(self, key: str, value: float, time_ns: int) -> None:
        [bits] = struct.unpack("<Q", struct.pack("<d", value))
        self._side.append(time_ns, self._folder.label_id("reading", "", key), _SIDE_VALUE, bits)

    def name(self, name: str, time_ns: int) -> None:
        self._side.append(time_ns, self._folder.label_id("note", "", name), _SIDE_THREAD_NAME)

    def save(self) -> None:
        self._side.save()
        self._tasks.save()
