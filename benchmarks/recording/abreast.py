"""Times a job with a profiler and without at the same moment, one on each of two cores.

A machine's speed drifts by more than a profiler costs, and its cores differ. So the two swap cores all the time.
They are forks of one warm process, since two fresh ones differ by some percent in any case.
"""

import importlib
import itertools
import mmap
import os
import pickle
import random
import struct
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.processes import call
from benchmarks.ratios import Ratio
from benchmarks.recording.parts import Entry, StepLog, parts_s, step_s
from tb_itt_plugin.model.settings import KEEPING_HEAP

if TYPE_CHECKING:
    from benchmarks.jobs import Job

# Of a pair: the CPU seconds a step "with" a route and "without", and the parts of their difference.
Timed = dict[str, float]

_OPTIONS: dict[str, dict[str, Any]] = {
    "marked": {"every": "auto"},
    "unsampled": {"every": "auto", "sample_hz": 0, "python_hz": 0},
    "every op": {"max_bytes": 2**34},
}
_SWAP_S = 0.05
# Past the described steps, and those from which the recorder learns the loop.
_WARM_STEPS = 100
# The steps so far. One more byte asks the process to end.
_PROGRESS = struct.Struct("q")


def _train(
    step: Callable[[Any], None], epochs: Iterable[int], batches: Iterable[Any], ended: Callable[[], None]
) -> None:
    for _epoch in epochs:
        for batch in batches:
            step(batch)
            ended()


def _stir_the_heaps() -> list[bytes]:
    """Allocates blocks from Python's heap and glibc's, and keeps one in twenty, as any library does that starts up."""
    lots = random.Random(os.getpid())
    blocks = [
        bytes(lots.randrange(8, 400) if number % 10 else lots.randrange(500, 5000))
        for number in range(30_000)
    ]
    lots.shuffle(blocks)
    return blocks[:1500]


def _train_by(route: str, job: "Job", run: Path, progress: mmap.mmap) -> None:
    step, epochs, batches, log = job.step, itertools.count(), job.batches, StepLog(job.model)

    def ended() -> None:
        log.step_ended()
        _PROGRESS.pack_into(progress, 0, len(log.entries))
        if progress[_PROGRESS.size]:
            (run / str(os.getpid())).write_bytes(pickle.dumps(log.entries))
            os._exit(0)

    if route in _OPTIONS:
        with sys.modules["tb_itt"].profile(run, model=job.model, **_OPTIONS[route]) as prof:
            _train(step, prof.epochs(epochs), prof.steps(batches), ended)
    elif route == "launched":
        from tb_itt._launch import boot, environment

        # What each process does under `tb-itt run --every auto`.
        os.environ.update(environment.environment_for(run, {"every": "auto"}))
        boot.boot()
    elif route == "closed":
        with sys.modules["tb_itt"].profile(run, model=job.model, every="auto", sample_hz=0) as prof:
            _train(step, prof.epochs(1), prof.steps(itertools.islice(batches, _WARM_STEPS // 2)), ended)
    elif route == "stirred":
        _kept = _stir_the_heaps()
    elif route == "TraceML":
        traceml = sys.modules["traceml_ai"]
        traceml.init(mode="auto", on_missing_aggregator="raise")

        def step(batch: Any) -> None:
            with traceml.trace_step(job.model):
                job.step(batch)

    _train(step, epochs, batches, ended)


def _pair(routes: list[str], job: "Job", seconds: float) -> list[list[Entry]]:
    shared = [mmap.mmap(-1, _PROGRESS.size + 1) for _ in routes]
    pids: list[int] = []
    cores = sorted(os.sched_getaffinity(0))[:2]

    def progress() -> list[int]:
        if any(os.waitpid(pid, os.WNOHANG)[0] for pid in pids):
            sys.exit("A measured process ended early.")
        return [_PROGRESS.unpack_from(own)[0] for own in shared]

    with tempfile.TemporaryDirectory() as run:
        try:
            for route, own in zip(routes, shared, strict=True):
                if not (pid := os.fork()):
                    shared = []
                    _train_by(route, job, Path(run), own)
                pids.append(pid)
            while min(progress()) < _WARM_STEPS:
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
        logs = [pickle.loads(Path(run, str(pid)).read_bytes()) for pid in pids]
    return [log[first - 1 : last] for log, first, last in zip(logs, before, after, strict=True)]


def measured(
    kind: str, routes: list[str], pairs: int, seconds: float, **variables: str
) -> dict[str, list[Timed]]:
    """Whether glibc gives freed memory back depends on what came before, and moves a step more than a profiler."""
    return dict(call(step_times, kind, routes, pairs, seconds, **variables, **KEEPING_HEAP).answer)


def ratios(what: str, pairs: list[Timed], at_most: float | None = None) -> Iterator[Ratio]:
    yield Ratio(f"Step, {what}", "s", [(own["with"], own["without"]) for own in pairs], at_most)
    for part in list(pairs[0])[2:]:
        yield Ratio(f"… of which {part}", "s", [(own[part], own["without"]) for own in pairs])


def step_times(kind: str, routes: list[str], pairs: int, seconds: float) -> dict[str, list[Timed]]:
    importlib.import_module("traceml_ai" if "TraceML" in routes else "tb_itt")
    from benchmarks.jobs import job

    chosen = job(kind)
    for batch in itertools.islice(chosen.batches, 20):
        chosen.step(batch)
    times: dict[str, list[Timed]] = {route: [] for route in routes}
    for turn, route in itertools.product(range(pairs), routes):
        order = 1 if turn % 2 else -1
        profiled, plain = _pair([route, "plain"][::order], chosen, seconds)[::order]
        times[route].append({"with": step_s(profiled), "without": step_s(plain), **parts_s(profiled, plain)})
    return times
