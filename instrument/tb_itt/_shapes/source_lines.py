"""Which line of the program was running at each point in the thread's tasks."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

from tb_itt._patches import never_compile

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


class SourceLines:
    """Does nothing under a debugger or a coverage tool, which have the one place for a trace function."""

    def __init__(self, position: Callable[[], int], limit: int, on_limit: Callable[[], None]) -> None:
        self.lines: list[tuple[int, str | None]] = []  # Each holds from its position on.
        self._position, self._limit, self._on_limit = position, limit, on_limit
        self._last_position = -1
        self._idle_lines = self._idle_calls = 0
        self._frames: list[FrameType] = []
        self._is_on = sys.gettrace() is None
        if not self._is_on:
            return
        for function in (SourceLines._on_call, SourceLines._on_line):
            never_compile(function, callees_too=True)
        frame = self._own_frame(sys._getframe())
        self._note(frame)
        while frame:
            self._frames.append(frame)
            frame.f_trace = self._on_line
            frame = self._own_frame(frame.f_back)
        sys.settrace(self._on_call)

    def stop(self) -> None:
        if self._is_on and sys.gettrace() == self._on_call:
            sys.settrace(None)
        for frame in self._frames:
            if frame.f_trace == self._on_line:
                frame.f_trace = None
        self._frames.clear()
        self._is_on = False

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        self._idle_calls += 1
        if self._idle_calls > _MOST_IDLE_CALLS:
            self._note(self._own_frame(frame))
        return self._on_line if self._is_on and _shown_path(frame.f_code.co_filename) else None

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        if not self._is_on:
            frame.f_trace = None
            return None
        self._idle_lines += 1
        self._note(self._own_frame(frame.f_back) if event == "return" else frame)
        return None

    def _note(self, frame: FrameType | None) -> None:
        position = self._position()
        if position != self._last_position:
            self._idle_lines = self._idle_calls = 0
        elif self.lines:
            self.lines.pop()
        self._last_position = position
        if self._idle_lines > _MOST_IDLE_LINES or self._idle_calls > _MOST_IDLE_CALLS:
            frame = None
            self.stop()
        code = frame and frame.f_code
        source = (
            f"{_shown_path(code.co_filename)}:{frame.f_lineno} ({code.co_name})" if frame and code else None
        )
        self.lines.append((position, source))
        if position > self._limit:
            self._on_limit()

    @staticmethod
    def _own_frame(frame: FrameType | None) -> FrameType | None:
        while frame and not _shown_path(frame.f_code.co_filename):
            frame = frame.f_back
        return frame
