"""Times the way from one step's last line to the next one's first, and loops that do only what is unavoidable there."""

import tb_itt  # isort: skip

import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch

from benchmarks.workloads import Step, training_step

_BATCHES = [torch.ones(8, 16)] * 10**5


def _added_s(loop: Iterator[object], step: Step, turns: int) -> float:
    """The median, over what a plain loop takes there."""
    loops = loop, iter(_BATCHES)
    gaps_s: tuple[list[float], list[float]] = [], []
    for _ in range(turns):
        for own, own_s in zip(loops, gaps_s, strict=True):
            start_s = time.perf_counter()
            next(own)
            own_s.append(time.perf_counter() - start_s)
            step()
    return statistics.median(gaps_s[0]) - statistics.median(gaps_s[1])


def of_a_step(kind: str | None, every: Any, size: float) -> float:
    model, step = training_step(kind) if kind else (None, lambda: None)
    with tempfile.TemporaryDirectory() as run, tb_itt.profile(run, model=model, every=every) as prof:
        return _added_s(iter(prof.steps(_BATCHES)), step, round(400 * size) + 100)


def of_controls(kind: str, size: float) -> dict[str, float]:
    _, step = training_step(kind)
    waits = os.open("/proc/thread-self/schedstat", os.O_RDONLY)

    def read_clocks(batch: object) -> object:
        return time.thread_time_ns(), os.pread(waits, 128, 0), resource.getrusage(resource.RUSAGE_SELF)

    controls: dict[str, Callable[[torch.Tensor], object]] = {
        "a generator that calls an empty function": lambda batch: None,
        "one that reads the time and its batch's shape": lambda batch: (time.monotonic_ns(), batch.shape),
        "one that reads the kernel's clocks": read_clocks,
    }
    return {
        what: _added_s((control(batch) for batch in _BATCHES), step, round(200 * size) + 10)
        for what, control in controls.items()
    }
