"""Times a job with a profiler and without at the same moment, one on each of two cores.

A machine's speed drifts by more than a profiler costs, and its cores differ. So the two swap cores all the time.
They are forks of one warm process, since two fresh ones differ by some percent in any case.
"""

import importlib
import itertools
import mmap
import os
import struct
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmarks.jobs import Job

# Whether glibc gives freed memory back depends on what came before, and moves a step by more than a profiler does.
STEADY_HEAP = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "4000000000"}
_SWAP_S = 0.05
# Past the described steps, and those from which the recorder learns the loop.
_WARM_STEPS = 100
# The steps so far, and the process's CPU seconds after the last. One more byte asks it to end.
_PROGRESS = struct.Struct("qd")


def _train(
    step: Callable[[Any], None], epochs: Iterable[int], batches: Iterable[Any], progress: mmap.mmap
) -> None:
    steps = 0
    for _epoch in epochs:
        for batch in batches:
            step(batch)
            steps += 1
            _PROGRESS.pack_into(progress, 0, steps, time.process_time())
            if progress[_PROGRESS.size]:
                os._exit(0)


def _train_by(route: str, job: "Job", run: Path, progress: mmap.mmap) -> None:
    step, epochs, batches = job.step, itertools.count(), job.batches
    if route == "marked":
        with sys.modules["tb_itt"].profile(run, model=job.model, every="auto") as prof:
            _train(step, prof.epochs(epochs), prof.steps(batches), progress)
    elif route == "launched":
        from tb_itt._launch import boot, environment

        # What each process does under `tb-itt run --every auto`.
        os.environ.update(environment.environment_for(run, {"every": "auto"}))
        boot.boot()
    elif route == "ops":
        sys.modules["tb_itt"].profile(run, sample_hz=0, python_hz=0, max_bytes=2**34).__enter__()
    elif route == "emit_itt":
        sys.modules["torch"].autograd.profiler.emit_itt().__enter__()
    elif route == "TraceML":
        traceml = sys.modules["traceml_ai"]
        traceml.init(mode="auto", on_missing_aggregator="raise")

        def step(batch: Any) -> None:
            with traceml.trace_step(job.model):
                job.step(batch)

    _train(step, epochs, batches, progress)


def _pair(routes: list[str], job: "Job", seconds: float) -> list[float]:
    shared = [mmap.mmap(-1, _PROGRESS.size + 1) for _ in routes]
    pids: list[int] = []
    cores = sorted(os.sched_getaffinity(0))[:2]

    def progress() -> list[tuple[int, float]]:
        if any(os.waitpid(pid, os.WNOHANG)[0] for pid in pids):
            sys.exit("A measured process ended early.")
        return [_PROGRESS.unpack_from(own) for own in shared]

    with tempfile.TemporaryDirectory() as run:
        try:
            for route, own in zip(routes, shared, strict=True):
                if not (pid := os.fork()):
                    shared = []
                    _train_by(route, job, Path(run), own)
                pids.append(pid)
            while min(steps for steps, _ in progress()) < _WARM_STEPS:
                time.sleep(_SWAP_S)
            before = progress()
            for _ in range(2 * round(seconds / _SWAP_S / 2)):
                cores.reverse()
                for pid, core in zip(pids, cores, strict=True):
                    os.sched_setaffinity(pid, {core})
                time.sleep(_SWAP_S)
            after = progress()
        finally:
            for own in shared:
                own[_PROGRESS.size] = 1
        for pid in pids:
            os.waitpid(pid, 0)
    return [(new[1] - old[1]) / (new[0] - old[0]) for old, new in zip(before, after, strict=True)]


def step_times(kind: str, routes: list[str], pairs: int, seconds: float) -> dict[str, list[list[float]]]:
    """For each route, pairs of CPU seconds a step with it and without, over all the training process's threads."""
    for module, users in (("tb_itt", {"marked", "launched", "ops"}), ("traceml_ai", {"TraceML"})):
        if users.intersection(routes):
            importlib.import_module(module)
    from benchmarks.jobs import job

    chosen = job(kind)
    for batch in itertools.islice(chosen.batches, 20):
        chosen.step(batch)
    times: dict[str, list[list[float]]] = {route: [] for route in routes}
    for turn, route in itertools.product(range(pairs), routes):
        order = 1 if turn % 2 else -1
        times[route].append(_pair([route, "plain"][::order], chosen, seconds)[::order])
    return times
