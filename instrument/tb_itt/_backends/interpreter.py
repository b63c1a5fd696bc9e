"""Where this CPython keeps its threads, frames and code objects, for the collector to read them without the GIL."""

import ctypes
import sys
import types

# Byte offsets on x86-64, from the headers of each version. -1 is a field that the version lacks.
_VERSIONS = ((3, 10), (3, 11), (3, 12), (3, 13), (3, 14))
_OFFSETS = {
    "thread_id": (176, 152, 136, 152, 152),
    "thread_frame": (24, 56, 56, 72, 72),
    "cframe_frame": (-1, 8, 0, -1, -1),
    "frame_previous": (24, 48, 8, 8, 8),
    "frame_code": (32, 32, 0, 0, 0),
    "frame_instruction": (96, 56, 56, 56, 56),
    "frame_owner": (-1, 69, 70, 70, 74),
    "frame_variables": (352, 72, 72, 72, 80),
    "code_name": (112, 128, 128, 128, 128),
    "code_file": (104, 112, 112, 112, 112),
    "code_first_line": (40, 72, 68, 68, 68),
    "code_lines": (120, 136, 136, 136, 136),
    "code_instructions": (-1, 184, 192, 200, 208),
    "ascii_chars": (48, 48, 40, 40, 40),
    "compact_chars": (72, 72, 56, 56, 56),
}
# Before 3.12 the runtime holds the GIL, and from then on the interpreter points to it.
_GIL_IN_RUNTIME = {(3, 10): 352, (3, 11): 360}
_GIL_POINTER = {(3, 12): 384, (3, 13): 16, (3, 14): 16}
_INTERPRETER_WORDS = 1 << 14


class Interpreter(ctypes.Structure):
    """As in collector/python/interpreter.h."""

    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("first_thread", "gil", "code_type", "str_type", "cell_type")),
        *((name, ctypes.c_int64) for name in _OFFSETS),
    )


def interpreter_obstacle() -> str | None:
    if sys.implementation.name != "cpython" or sys.version_info[:2] not in _VERSIONS:
        return "they need CPython 3.10 to 3.14"
    if "t" in sys.abiflags:
        return "they need a build of Python with the GIL, and this one is free-threaded"
    return None


def this_interpreter() -> Interpreter:
    """Nothing but a read of the caller's own stack proves it right."""
    column, state = _VERSIONS.index(sys.version_info[:2]), _call("PyInterpreterState_Get")
    return Interpreter(
        first_thread=state + _first_thread_offset(),
        gil=_gil_address(state),
        code_type=id(types.CodeType),
        str_type=id(str),
        cell_type=id(types.CellType),
        **{name: offsets[column] for name, offsets in _OFFSETS.items()},
    )


def _call(name: str, *pointers: int) -> int:
    """Through a prototype of our own, since the program may use those of `ctypes.pythonapi`."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_uint64, *[ctypes.c_void_p] * len(pointers))
    return int(prototype((name, ctypes.pythonapi))(*pointers))


def _first_thread_offset() -> int:
    """It can move in a patch release. So its getter is given a stand-in, whose every word holds its own offset."""
    words = (ctypes.c_uint64 * _INTERPRETER_WORDS)()
    words[:] = list(range(0, 8 * _INTERPRETER_WORDS, 8))
    return _call("PyInterpreterState_ThreadHead", ctypes.addressof(words))


def _gil_address(state: int) -> int:
    """The collector drops it, unless it finds there that the caller holds a GIL."""
    if (offset := _GIL_POINTER.get(sys.version_info[:2])) is not None:
        return ctypes.c_uint64.from_address(state + offset).value
    runtime = getattr(ctypes.pythonapi, "_PyRuntime", None)
    return (
        (ctypes.cast(runtime, ctypes.c_void_p).value or 0) + _GIL_IN_RUNTIME[sys.version_info[:2]]
        if runtime
        else 0
    )
