"""What a session needs from a way of recording."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tb_itt._tasks import Batch, Task
from tb_itt._torch_modules import ModuleCalls

# Not `warnings`: under `-W error` a warning would stop the training.
log = logging.getLogger("tb_itt")


@dataclass(frozen=True)
class Options:
    every: int = 1
    max_bytes: int = 2**30
    sample_hz: int = 1000
    events: tuple[str, ...] | None = None


class Usage(NamedTuple):
    disk_bytes: int = 0  # What counts against `max_bytes`. It grows in jumps.
    written_bytes: int = 0
    gaps: int = 0  # Grows whenever ops that were asked for are lost.


class Backend:
    """Records nothing, which is what is left when no other backend can be used.

    Tasks and detail belong to the calling thread. No method may raise because recording failed.
    """

    capture: Path | None = None
    is_fallback = False
    thread_remedy = "Start them after the profile opens to record all their ops."

    def __init__(self) -> None:
        self._told: set[str] = set()

    def resume(self) -> None:
        """Another tool's collection stays paused until there is something to see."""

    def begin(self, task: Task) -> None:
        pass

    def end(self, task: Task, later: Sequence[Task]) -> None:
        """`later` holds the tasks that began after this one and stay open, outermost first."""

    def leave_unfinished(self, task: Task) -> None:
        """The profile is closing, and the program has not ended this innermost task."""

    def name_thread(self, name: str) -> None:
        pass

    def note_python_thread(self, thread: threading.Thread) -> None:
        """It belongs to no library's pool of workers. Any thread may call this."""

    def adopt_thread(self) -> bool:
        """From now on this thread's ops are recorded whenever a step's are. Tells whether that can be done."""
        return True

    def follow_parent(self) -> None:
        """A worker is about to load a batch."""

    def module_calls(self) -> ModuleCalls:
        return ModuleCalls(lambda name: None, lambda handle: None, lambda: None)

    def read_clocks(self) -> object:
        """For `Batch.clocks`."""
        return None

    def step_began(self, step: Batch) -> None:
        """This and `step_ending` are called inside the step's task, where `reading` reaches the step."""

    def step_ending(self, step: Batch, outer: Batch | None) -> None:
        pass

    def step_ended(self) -> None:
        pass

    def relabel_step(self, step: Task, wait_name: str) -> None:
        """Gives the innermost open step another domain and name, and renames the wait before it."""

    def compilation_began(self) -> None:
        pass

    def set_detail(self, on: bool) -> bool:
        """Switches ops, modules and primitives. Tells whether ops are being recorded now."""
        return False

    def usage(self) -> Usage:
        """Asked around every step, so also the place to notice trouble."""
        return Usage()

    def reading(self, key: str, value: float) -> None:
        """A figure for the innermost open step."""

    def span(self, name: str, track: str, start_ns: int, end_ns: int) -> None:
        pass

    def note_setup(self) -> None:
        """Settings such as the thread count may have changed."""

    def notice(self, code: str, text: str, severity: str = "warning") -> None:
        """Tells the user, once for each code, when the run is viewed and, if it is a warning, now."""
        if code not in self._told:
            self._told.add(code)
            log.log(logging.INFO if severity == "info" else logging.WARNING, "tb-itt: %s", text)
            self.keep_notice(code, text, severity)

    def keep_notice(self, code: str, text: str, severity: str) -> None:
        pass

    def after_fork(self) -> None:
        """Called in the child, which from now on follows its parent."""

    def close(self, keep: bool = True) -> None:
        """Without `keep`, what was recorded is removed."""
