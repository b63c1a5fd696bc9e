"""What a session needs from a way of recording."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tb_itt._tasks import Task

# Not `warnings`: under `-W error` a warning would stop the training.
log = logging.getLogger("tb_itt")


@dataclass(frozen=True)
class Options:
    every: int
    max_bytes: int
    sample_hz: int
    events: tuple[str, ...] | None


class Usage(NamedTuple):
    disk_bytes: int = 0  # What counts against `max_bytes`. It grows in jumps.
    written_bytes: int = 0
    gaps: int = 0  # Grows whenever ops that were asked for are lost.


class Backend:
    """Records nothing, which is what is left when no other backend can be used.

    Tasks and detail belong to the calling thread. No method may raise because recording failed.
    """

    def __init__(self) -> None:
        self._told: set[str] = set()

    def begin(self, task: Task) -> None:
        pass

    def end(self, task: Task, later: Sequence[Task]) -> None:
        """`later` holds the tasks that began after this one and stay open, outermost first."""

    def leave_unfinished(self, task: Task) -> None:
        """The profile is closing, and the program has not ended this innermost task."""

    def name_thread(self, name: str) -> None:
        pass

    def watch(self, model: Any) -> None:
        """Makes the calls of this model's modules tasks, while detail is on."""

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
        """Tells the user, once for each code, now and again when the run is viewed."""
        if code not in self._told:
            self._told.add(code)
            log.warning("tb-itt: %s", text)
            self.keep_notice(code, text, severity)

    def keep_notice(self, code: str, text: str, severity: str) -> None:
        pass

    def after_fork(self) -> None:
        """Called in the child, which from now on follows its parent."""

    def close(self) -> None:
        pass
