"""Starts and stops the collector's sampler of Python stacks."""

import ctypes
import functools
import gc
import os
import sys
from collections.abc import Iterator

from tb_itt._backends import library
from tb_itt._backends.interpreter import Interpreter, interpreter_obstacle, this_interpreter

MOST_HZ = 1000


def start_stacks(python_hz: int) -> str | None:
    """Gives the reason if it cannot. It may be called again, as in a forked child."""
    python = interpreter_obstacle() or checked_interpreter()
    if isinstance(python, str):
        return python
    collector = library.load()
    if error := collector.tbitt_start_stacks(ctypes.byref(python), 10**9 // min(python_hz, MOST_HZ)):
        return f"their sampler could not be started ({os.strerror(error)})"
    # A callback in Python could be where a signal's handler runs, and the collector drops what that raises.
    if collector.tbitt_note_collection not in gc.callbacks:
        gc.callbacks.append(collector.tbitt_note_collection)
    return None


def stop_stacks() -> None:
    collector = library.load()
    collector.tbitt_stop_stacks()
    if collector.tbitt_note_collection in gc.callbacks:
        gc.callbacks.remove(collector.tbitt_note_collection)


@functools.cache
def checked_interpreter() -> Interpreter | str:
    python, read = this_interpreter(), ctypes.create_string_buffer(1 << 14)

    # A generator with such a name takes every path of the reader.
    def prüfung() -> Iterator[tuple[int, str]]:
        yield library.load().tbitt_read_own_stack(ctypes.byref(python), read, len(read)), _callers()

    [(error, expected)] = prüfung()
    if error:
        return (
            f"the system lets this process read its own memory neither with process_vm_writev ({os.strerror(error)}) "
            "nor through /proc/self/mem. In a container, allow process_vm_writev"
        )
    if not read.value.startswith(expected.encode(errors="surrogatepass")):
        return f"this build of Python {sys.version.split()[0]} does not keep its frames as the usual one does"
    return python


def _callers() -> str:
    """As `tbitt_read_own_stack` writes them."""
    frames = sys._getframe(1), sys._getframe(2), sys._getframe(3)
    return "".join(
        f"{getattr(code, 'co_qualname', code.co_name)} {code.co_filename} {code.co_firstlineno} {frame.f_lineno}\n"
        for frame, code in ((frame, frame.f_code) for frame in frames)
    )
