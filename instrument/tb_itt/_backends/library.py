"""Finding the C collector, naming it to ITT loaders, and calling it."""

import ctypes
import functools
import os
from pathlib import Path
from typing import Any

VARIABLE = "INTEL_LIBITTNOTIFY64"
JIT_VARIABLE = "INTEL_JIT_PROFILER64"
LIBRARY = Path(__file__).parents[1] / "libtb_itt_collector.so"


class Status(ctypes.Structure):
    _fields_ = (
        ("disk_bytes", ctypes.c_uint64),
        ("written_bytes", ctypes.c_uint64),
        ("gaps", ctypes.c_uint64),
        ("problems", ctypes.c_uint32),
        ("error", ctypes.c_uint32),
    )


class PerfSettings(ctypes.Structure):
    _fields_ = (
        ("period_ns", ctypes.c_uint64),
        ("counters", ctypes.c_uint64),
        ("kinds", ctypes.c_uint64 * 2 * 12),
    )


class Sequences(ctypes.Structure):
    _fields_ = (("all", ctypes.c_uint64), ("backward", ctypes.c_uint64))


class Text(ctypes.c_void_p):
    """A string that the collector has interned."""


StepRecords = ctypes.c_uint64 * 16
Clocks = ctypes.c_double * 5


class LightRun(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("steps_left", "open")),  # Nothing, a wait or a step.
        *((name, ctypes.c_double) for name in ("most_ns", "slow_ns", "most_slow_steps")),
        *((name, ctypes.c_uint64) for name in ("begun", "ended", "time_ns", "slow_steps")),
        ("clocks", Clocks),
    )


# The functions that the collector exports for us: the result, then the arguments.
_SIGNATURES: dict[str, tuple[Any, Any]] = {
    "tbitt_open": (ctypes.c_int, [ctypes.c_char_p, ctypes.c_uint64]),
    "tbitt_join": (ctypes.c_int, [ctypes.c_char_p]),
    "tbitt_close": (None, []),
    "tbitt_reserve": (ctypes.c_bool, [ctypes.c_uint64]),
    "tbitt_relabel": (None, [ctypes.c_char_p] * 3),
    "tbitt_locate_step": (None, [ctypes.c_void_p]),
    "tbitt_revise_step": (None, [ctypes.c_void_p, *[ctypes.c_char_p] * 3]),
    "tbitt_retract": (None, [ctypes.c_char_p]),
    "tbitt_read_clocks": (None, [ctypes.c_void_p]),
    "tbitt_stop_clocks": (None, [ctypes.c_void_p, ctypes.c_void_p]),
    "tbitt_keep_clocks": (None, [ctypes.c_void_p, ctypes.c_int]),
    "tbitt_text": (Text, [ctypes.c_char_p]),
    # Checking the arguments of these two would take longer than the calls. They take `Text`.
    "tbitt_begin": (None, None),
    "tbitt_end": (None, None),
    "tbitt_is_inside_op": (ctypes.c_bool, []),
    "tbitt_builtin": (ctypes.c_void_p, [ctypes.c_void_p, ctypes.c_size_t]),
    "tbitt_prepare_light_steps": (ctypes.POINTER(LightRun), [Text, Text]),
    "tbitt_watch_variables": (None, [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]),
    "tbitt_set_sparing": (None, [ctypes.c_bool]),
    "tbitt_sample_cost_ns": (ctypes.c_uint64, []),
    "tbitt_hold": (None, []),
    "tbitt_write_until": (None, [ctypes.c_uint64]),
    "tbitt_release": (None, []),
    "tbitt_try_sampling": (ctypes.c_int, [ctypes.c_void_p]),
    "tbitt_start_sampling": (ctypes.c_int, [ctypes.c_void_p]),
    "tbitt_stop_sampling": (None, []),
    "tbitt_look_for_threads": (None, []),
    "tbitt_watch_memory": (ctypes.c_int, []),
    "tbitt_watch_machine": (ctypes.c_int, [ctypes.c_int, ctypes.c_char_p]),
    "tbitt_read_own_stack": (ctypes.c_int, [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t]),
    "tbitt_start_stacks": (ctypes.c_int, [ctypes.c_void_p, ctypes.c_uint64]),
    "tbitt_stop_stacks": (None, []),
    "tbitt_note_collection": (None, [ctypes.c_wchar_p, ctypes.py_object]),
    "tbitt_position": (ctypes.c_uint64, []),
    "tbitt_take_sequences": (None, [ctypes.POINTER(Sequences)]),
    "tbitt_name_python_thread": (None, [ctypes.c_uint64, ctypes.c_char_p]),
    "tbitt_set_detail": (None, [ctypes.c_int]),
    "tbitt_status": (None, [ctypes.POINTER(Status)]),
    "tbitt_open_tasks": (ctypes.c_uint64, []),
    "tbitt_pass_over": (None, [ctypes.c_uint64]),
    "tbitt_suggest_thread_name": (None, [ctypes.c_char_p]),
    "tbitt_reading": (None, [ctypes.c_char_p, ctypes.c_double]),
    "tbitt_span": (None, [*[ctypes.c_char_p] * 3, ctypes.c_uint64, ctypes.c_uint64]),
}


def other_collector() -> str | None:
    """The collector that the environment names, such as VTune's, if it is not a copy of ours."""
    named = os.environ.get(VARIABLE)
    return named if named and Path(named).name != LIBRARY.name else None


def announce() -> None:
    if other_collector() is None and LIBRARY.exists():
        os.environ[VARIABLE] = str(LIBRARY)
        os.environ.setdefault(JIT_VARIABLE, str(LIBRARY))


@functools.cache
def load() -> ctypes.CDLL:
    """Raises OSError. Calls keep the GIL: giving it up would let a busy thread delay each step's marks."""
    library = ctypes.PyDLL(str(LIBRARY))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library
