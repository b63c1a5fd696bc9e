"""Trains a job until it is told to stop, and shows its progress: `python -m benchmarks.endless JOB ROUTE FILE`."""

import itertools
import mmap
import os
import struct
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

# The process ID, the steps so far, and its CPU seconds after the last. One more byte asks it to stop.
PROGRESS = struct.Struct("qqd")


def _train(
    job: Any, progress: mmap.mmap, epochs: Any, batches: Any, around: Callable[[], Any] | None
) -> None:
    steps, pid = 0, os.getpid()
    for _epoch in epochs:
        for batch in batches:
            if around is None:
                job.step(batch)
            else:
                with around():
                    job.step(batch)
            steps += 1
            PROGRESS.pack_into(progress, 0, pid, steps, time.process_time())
            if progress[PROGRESS.size]:
                return


def main(kind: str, route: str, file: str) -> None:
    """The route is `plain`, `marked` for `every="auto"`, `ops` for every op, `emit_itt` or `traceml`."""
    if route in ("marked", "ops"):
        import tb_itt
    import torch

    from benchmarks.jobs import job as make_job

    job, around = make_job(kind), None
    epochs: Any = itertools.count()
    batches = job.batches
    profiler: AbstractContextManager[Any] = nullcontext()
    if route == "marked":
        profiler = tb_itt.profile(Path(file).with_suffix(".run"), model=job.model, every="auto")
    elif route == "ops":
        profiler = tb_itt.profile(Path(file).with_suffix(".run"), sample_hz=0, python_hz=0, describe=False)
    elif route == "emit_itt":
        profiler = torch.autograd.profiler.emit_itt()
    elif route == "traceml":
        traceml = __import__("traceml_ai")
        traceml.init(mode="auto")
        around = lambda: traceml.trace_step(job.model)  # noqa: E731
    with open(file, "r+b") as opened, mmap.mmap(opened.fileno(), 0) as progress, profiler as prof:
        if route == "marked":
            epochs, batches = prof.epochs(epochs), prof.steps(batches)
        _train(job, progress, epochs, batches, around)


if __name__ == "__main__":
    main(*sys.argv[1:])
