"""Spreads work on arrays over threads. numpy and Arrow release the GIL meanwhile."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# More would wait for the one that hands out the work, and each holds an item's memory.
_MOST_THREADS = 3


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """As `map`. The caller's thread takes the items, and stays only a few ahead of the results."""
    threads, items = min(usable_cores(), _MOST_THREADS), iter(items)
    first = deque(islice(items, min(threads, 2)))
    if len(first) < 2:
        yield from map(work, chain(first, items))
        return
    pending = deque[Future[_Result]]()
    with ThreadPoolExecutor(threads) as pool:
        while first:
            pending.append(pool.submit(work, first.popleft()))
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
