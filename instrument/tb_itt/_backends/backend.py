"""What a session needs from a way of recording."""

import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tb_itt._backends.builtins import Builtins
from tb_itt._backends.library import LightRun
from tb_itt._backends.tasks import Batch, Task
from tb_itt._guard import log


class Usage(NamedTuple):
    disk_bytes: int = 0  # What counts against `max_bytes`. It grows in jumps.
    written_bytes: int = 0
    gaps: int = 0  # Grows whenever ops that were asked for are lost.


class ModuleCalls(NamedTuple):
    """The quickest way to make a module's task. `begin` takes what `handle_of` gave for a name."""

    handle_of: Callable[[str], Any]
    begin: Callable[[Any], object]
    end: Callable[[], object]


class TaskWriter:
    """The calls whose order among a thread's ops matters. They all belong to the calling thread."""

    def begin(self, task: Task) -> None:
        pass

    def end(self, task: Task, later: Sequence[Task]) -> None:
        """`later` holds the tasks that began after this one and stay open, outermost first."""

    def module_calls(self) -> ModuleCalls:
        return ModuleCalls(str, lambda handle: None, lambda: None)

    def in_turn(self, action: Callable[..., object], *arguments: Any) -> None:
        """Calls it once all that came before has been written, as if no time had passed."""
        action(*arguments)


class Backend(TaskWriter):
    """Records nothing, which is what is left when no other backend can be used."""

    capture: Path | None = None

    def __init__(self) -> None:
        self._told: set[str] = set()

    def leave_unfinished(self, task: Task) -> None:
        """The profile is closing, and the program has not ended this innermost task."""

    def name_thread(self, name: str) -> None:
        pass

    def note_python_thread(self, thread: threading.Thread) -> None:
        """It belongs to no library's pool of workers. Any thread may call this."""

    def sample_worker(self) -> None:
        """This process has turned out to be a loader's worker, so it is sampled as its parent is."""

    def read_clocks(self) -> object:
        """For `Batch.clocks`."""
        return None

    def stop_clocks(self, step: Batch, outer: Batch | None) -> None:
        """Leaves what the step used in its clocks, and takes that out of the step around it."""

    def keep_clocks(self, step: Batch) -> None:
        """With `has_ops`. Like a reading, it must come before the step's end."""

    def prepare_light_steps(self, phase: str) -> tuple[Builtins, LightRun] | None:
        """What begins and ends them, and their run. None if there is no such way."""
        return None

    def relabel_step(self, step: Task, wait_name: str) -> None:
        """Gives the innermost open step another domain and name, and renames the wait before it."""

    def locate_step(self) -> object:
        """The innermost open step and its wait, for `revise_step`."""
        return None

    def revise_step(self, located: Any, step: Task, wait_name: str) -> None:
        """As `relabel_step`, for one of this thread's that has ended."""

    def retract(self, epoch: Task) -> None:
        """Takes the open epoch out of the recording, and leaves what is inside it. It must still be ended."""

    def share_detail(self, on: bool) -> None:
        """Whether any thread wants ops, modules and primitives now."""

    def usage(self) -> Usage:
        """Asked around every step, so also the place to notice trouble."""
        return Usage()

    def reading(self, key: str, value: float) -> None:
        """A figure for the innermost open step."""

    def span(self, domain: str, name: str, track: str, start_ns: int, end_ns: int) -> None:
        """A whole task, in a lane of that name."""

    def position(self) -> int:
        """How many task records the thread has written."""
        return 0

    def is_inside_op(self) -> bool:
        """As far as the ops that have been written tell."""
        return False

    def note_setup(self) -> None:
        """Settings such as the thread count may have changed."""

    def notice(self, code: str, text: str, severity: str = "warning") -> None:
        """Tells the user, once for each code, when the run is viewed and, if it is a warning, now."""
        if code not in self._told:
            self._told.add(code)
            self.keep_notice(code, text, severity)
            log.log(logging.INFO if severity == "info" else logging.WARNING, "tb-itt: %s", text)

    def keep_notice(self, code: str, text: str, severity: str) -> None:
        pass

    def after_fork(self) -> None:
        """Called in the child, which from now on follows its parent."""

    def close(self, keep: bool = True) -> None:
        """Without `keep`, what was recorded is removed. It may be called again."""
