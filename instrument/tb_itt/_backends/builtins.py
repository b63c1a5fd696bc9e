"""The collector's functions that run in every step or for every module, made into Python builtins."""

import ctypes
import functools
from collections.abc import Callable
from typing import NamedTuple

from tb_itt._backends import library

# As `struct python_api` in collector/python/builtins.h.
_API = ("PyLong_FromLongLong", "PyLong_AsLongLong", "PyDict_GetItem", "PyThreadState_Get")


class Builtins(NamedTuple):
    begin_module: Callable[[int], object]  # Takes the address of a `Text`.
    end_module: Callable[[], object]
    # Those of collector/light_steps.h, which give 0 where they refuse. Beginning a step also notes its inputs.
    begin_wait: Callable[[], int]
    begin_step: Callable[[int], int]
    begin_awaited_step: Callable[[int], int]
    note_inputs: Callable[[int], object]
    end_step: Callable[[], int]
    end_step_and_wait: Callable[[], int]
    glance: Callable[[], int]  # Only once the collector has been told the interpreter's layout.


@functools.cache
def builtins() -> Builtins:
    pointer = ctypes.c_void_p
    api = (pointer * len(_API))(*(ctypes.cast(ctypes.pythonapi[name], pointer) for name in _API))
    make = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, pointer, pointer)(
        ("PyCFunction_NewEx", ctypes.pythonapi)
    )
    definitions = (library.load().tbitt_builtin(api, index) for index in range(len(Builtins._fields)))
    return Builtins(*(make(definition, None, None) for definition in definitions))
