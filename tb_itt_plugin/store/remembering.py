"""Keeps what was computed from a run, within budgets that all runs share. What was pushed out is made again."""

import functools
import sys
import threading
import weakref
from collections.abc import Callable, Hashable
from itertools import islice
from typing import Any, Protocol, TypeVar, cast

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_COLUMNS = 100
_SAMPLED_ROWS, _SAMPLED_TEXTS = 3, 64


class Memory:
    """One run's values. They are freed with it."""

    def __init__(self) -> None:
        self.values: dict[Hashable, Any] = {}
        self.making: dict[Hashable, threading.Lock] = {}


class Remembering(Protocol):
    @property
    def memory(self) -> Memory: ...

    @property
    def narrowing(self) -> Hashable:
        """Tells it from others that share the memory."""


class Budget(LRUCache[tuple["weakref.ref[Memory]", Hashable], int]):
    """Holds the sizes of values. As a decorator, it remembers what a function gives, which no one may then change."""

    def __init__(self, size_bytes: int, least_values: int) -> None:
        """So many fit whatever their size, with room for small ones beside them."""
        super().__init__(size_bytes, lambda own_bytes: min(own_bytes, size_bytes * 7 // 8 // least_values))
        self._lock = threading.Lock()

    def __call__(self, function: Function) -> Function:
        @functools.wraps(function)
        def remembering(owner: Remembering, *given: Hashable, **named: Hashable) -> Any:
            memory, key = owner.memory, (function, owner.narrowing, given, *named.items())
            entry = weakref.ref(memory), key
            with self._lock:
                if self.get(entry) is not None:
                    return memory.values[key]
            with memory.making.setdefault(key, threading.Lock()):
                try:
                    return memory.values[key]
                except KeyError:
                    pass
                try:
                    value = function(owner, *given, **named)
                    size_bytes = _size_bytes(value)
                    with self._lock:
                        self[entry] = size_bytes
                        memory.values[key] = value
                finally:
                    memory.making.pop(key, None)
                return value

        return cast(Function, remembering)

    def popitem(self) -> tuple[tuple["weakref.ref[Memory]", Hashable], int]:
        (owner, key), _ = item = super().popitem()
        if memory := owner():
            memory.values.pop(key, None)
        return item

    def forget(self) -> None:
        with self._lock:
            while self:
                self.popitem()


def _size_bytes(value: Any) -> int:
    """An estimate. A few of many rows stand for the rest."""
    if value is None or type(value) is float:
        return 30
    if isinstance(value, np.ndarray):
        return 100 + value.nbytes + (_objects_bytes(value.reshape(-1)) if value.dtype == object else 0)
    if isinstance(value, str | bytes):
        return sys.getsizeof(value)
    parts = getattr(value, "__dict__", value)
    if not isinstance(parts, dict | list | tuple | set) or not parts:
        return 30
    if isinstance(parts, list):
        some = parts[:: -(-len(parts) // _SAMPLED_ROWS)]
    else:
        count = len(parts) if len(parts) <= _MOST_COLUMNS else _SAMPLED_ROWS
        some = list(islice(parts.values() if isinstance(parts, dict) else parts, count))
    return 100 + sum(map(_size_bytes, some)) * len(parts) // len(some)


def _objects_bytes(values: NDArray[Any]) -> int:
    """Equal texts of a column are mostly one object."""
    some = values[:: len(values) // _SAMPLED_TEXTS + 1].tolist()
    distinct = {id(own): own for own in some if own is not None}
    return sum(map(sys.getsizeof, distinct.values())) * len(values) // max(len(some), 1)


# What is read, or worked out for a whole run.
TABLES = Budget(1 << 30, 8)
# Single files of the large tables.
FILES = Budget(80 << 20, 4)
# A selection's rows, which are wanted only while its tables are made.
ROWS = Budget(20 << 20, 4)
# What is worked out for a selection.
RESULTS = Budget(64 << 20, 1)
