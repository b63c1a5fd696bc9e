"""Has the collector tell, in one number, where this thread is and whether some of its variables have changed."""

import ctypes
import functools
import sys
from collections.abc import Callable, Sequence
from types import CodeType, FrameType

from tb_itt._backends import library
from tb_itt._backends.builtins import builtins
from tb_itt._backends.interpreter import interpreter_obstacle
from tb_itt._backends.stacks import checked_interpreter

MOST_WATCHED = 8
# The collector holds only their addresses.
_kept: list[object] = []


def watch_variables(variables: Sequence[tuple[FrameType, str]]) -> None:
    """Each is a frame's local or global. A glance is odd if the first has changed since the last glance."""
    words = (ctypes.c_uint64 * 4 * len(variables))()
    objects: list[object] = []
    for own, (frame, name) in zip(words, variables, strict=True):
        slot = _slot(frame.f_code, name)
        own[:] = (0, 0, id(frame.f_globals), id(name)) if slot is None else (id(frame.f_code), slot, 0, 0)
        objects += (frame.f_globals, name) if slot is None else (frame.f_code,)
    library.load().tbitt_watch_variables(ctypes.byref(checked_interpreter()), words, len(variables))  # type: ignore[arg-type]
    _kept[:] = objects


def _slot(code: CodeType, name: str) -> int | None:
    cells = code.co_cellvars + code.co_freevars
    if sys.version_info < (3, 11) and name in cells:
        return len(code.co_varnames) + cells.index(name)
    names = [*dict.fromkeys(code.co_varnames + cells)]
    return names.index(name) if name in names else None


@functools.cache
def checked_glance() -> Callable[[], int] | None:
    """None unless it proves to see a local variable change, and nothing else."""
    if interpreter_obstacle() or isinstance(checked_interpreter(), str):
        return None
    glance, seen, _counter = builtins().glance, [], None
    watch_variables([(sys._getframe(), "_counter")])
    for _counter in (1, 1, 2, 2):
        seen.append(glance() % 2)
    watch_variables([])
    return glance if seen == [1, 0, 1, 0] else None
