"""Spreads work on arrays over threads. numpy and Arrow release the GIL meanwhile."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Even on two cores, since one is often waiting for the GIL. More would wait for the caller, who hands out the work.
_THREADS = 3
_processes = 1


def share_cores(processes: int) -> None:
    """For one of so many that work side by side. Without a core to spare, threads only cost."""
    global _processes
    _processes = processes


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(cores // _processes, 1)


def in_order(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """As `map`. The caller's thread takes the items, and stays only a few ahead of the results."""
    items = iter(items)
    first = deque(islice(items, min(usable_cores(), 2)))
    if len(first) < 2:
        yield from map(work, chain(first, items))
        return
    pending = deque[Future[_Result]]()
    with ThreadPoolExecutor(_THREADS) as pool:
        while first:
            pending.append(pool.submit(work, first.popleft()))
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
