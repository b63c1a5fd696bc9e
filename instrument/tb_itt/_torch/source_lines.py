"""Which line of the program is running."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from tb_itt._guard import Guard, guarded

# Tracing slows Python severalfold, so it gives up on code that runs no ops.
_MOST_IDLE_LINES = 2000
_MOST_IDLE_CALLS = 20_000


@functools.lru_cache(maxsize=4096)
def _shown_path(file: str) -> str | None:
    """None for torch, the standard library and ourselves. No more than a package's path, which names no user."""
    path = Path(file)
    if "site-packages" in path.parts:
        inside = path.parts[path.parts.index("site-packages") + 1 :]
        return None if inside[0] in ("torch", "tb_itt") else "/".join(inside)
    libraries = (
        Path(functools.__file__).parent,
        Path(sys.modules["torch"].__path__[0]),
        Path(__file__).parents[1],
    )
    return None if file.startswith("<frozen") or any(map(path.is_relative_to, libraries)) else path.name


def _is_the_programs(frame: FrameType) -> bool:
    """Generated code, such as a dataclass's, has no file. Nor has the program of `python -c`."""
    file = frame.f_code.co_filename
    return _shown_path(file) is not None and (
        file != "<string>" or frame.f_globals.get("__name__") == "__main__"
    )


def _is_traced(frame: FrameType) -> bool:
    """Before Python 3.13, tracing a function would change the dictionary that its `locals()` gave."""
    code = frame.f_code
    is_safe = "locals" not in code.co_names or not code.co_flags & inspect.CO_OPTIMIZED
    return is_safe and _is_the_programs(frame)


def _program_frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        if _is_the_programs(frame):
            yield frame
        frame = frame.f_back


class SourceLines:
    """Does nothing under a debugger or a coverage tool, which have the one place for a trace function."""

    def __init__(
        self, guard: Guard, activity: Callable[[], int], reached: Callable[[str | None], None]
    ) -> None:
        self.guard, self._activity, self._reached = guard, activity, reached
        self._last_activity = -1
        self._idle_lines = self._idle_calls = 0
        self._is_on = False

    def start(self) -> None:
        # Python 3.10 copies a traced frame's variables out and back, and so undoes what another thread or a
        # signal handler wrote to a closure in between.
        if self.guard.is_on and sys.gettrace() is None and sys.version_info >= (3, 11):
            self._is_on = True
            self._note(sys._getframe().f_back)
            for frame in filter(_is_traced, _program_frames(sys._getframe().f_back)):
                frame.f_trace = self._on_line
            sys.settrace(self._on_call)

    def pause(self) -> None:
        self._is_on = False
        if sys.gettrace() == self._on_call:
            sys.settrace(None)

    def stop(self) -> None:
        self.pause()
        for frame in _program_frames(sys._getframe().f_back):
            if frame.f_trace == self._on_line:
                frame.f_trace = None

    @guarded
    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        self._idle_calls += 1
        if self._idle_calls > _MOST_IDLE_CALLS:
            self._note(frame.f_back)
        if self._is_on and _is_traced(frame):
            return self._on_line
        if self._is_on and _is_the_programs(frame):
            self._reached(None)
        return None

    @guarded
    def _on_line(self, frame: FrameType, event: str, argument: object) -> None:
        if self._is_on:
            self._idle_lines += 1
            self._note(frame.f_back if event == "return" else frame)

    def _note(self, innermost: FrameType | None) -> None:
        activity = self._activity()
        if activity != self._last_activity:
            self._idle_lines = self._idle_calls = 0
        self._last_activity = activity
        frame = next(_program_frames(innermost), None)
        if self._idle_lines > _MOST_IDLE_LINES or self._idle_calls > _MOST_IDLE_CALLS:
            frame = None
            self.pause()
        if frame and _is_traced(frame):
            self._reached(
                f"{_shown_path(frame.f_code.co_filename)}:{frame.f_lineno} ({frame.f_code.co_name})"
            )
        else:
            self._reached(None)
