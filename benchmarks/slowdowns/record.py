"""Records cases. It imports torch, and so runs in processes of its own."""

import tb_itt  # isort: skip

import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.slowdowns import plants
from benchmarks.slowdowns.cases import LEAST_SLOWDOWN, Case
from benchmarks.slowdowns.trainer import EPOCHS, Batches, Trainer

_SIZING_ROUNDS = 4
_SIZING_TURNS = 3
_TURNS = 7
_SPIN = "print(flush=True)\nimport os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**6))"


def record_cases(cases: list[Case], folder: Path) -> list[Case]:
    for case in cases:
        case.process = os.getpid()
        amount = _size(case) if case.plant else 0
        if case.slowdown is None or case.slowdown >= LEAST_SLOWDOWN:
            _record(case, amount, folder / case.name)
    return cases


def _record(case: Case, amount: int, run: Path) -> None:
    trainer = Trainer(case.model, case.seed)
    with trainer.cleanup:
        if case.busy:
            trainer.cleanup.enter_context(_busy_cores())
        with tb_itt.profile(run, model=trainer.model) as prof:
            for epoch in prof.epochs(EPOCHS):
                if case.plant and epoch == case.first_epoch:
                    getattr(plants, case.plant)(trainer, case.block, amount)
                trainer.epoch(prof.steps)


def _size(case: Case) -> int:
    """The amount that gives about the wanted slowdown. Some plants have one size only."""
    amount = 1
    for _ in range(_SIZING_ROUNDS):
        slowdown = _slowdown(case, amount, _SIZING_TURNS)
        if slowdown >= 0.9 * case.wanted_slowdown:
            break
        amount = math.ceil(amount * min(case.wanted_slowdown / max(slowdown, 0.01), 5))
    # Afresh, since sizing stops at the first measurement that is high enough, which may be so by chance.
    case.slowdown = _slowdown(case, amount, _TURNS)
    return amount


def _slowdown(case: Case, amount: int, turns: int) -> float:
    """Of an epoch without the profiler."""
    plain = Trainer(case.model, case.seed)
    ratios = []
    for _ in range(turns):
        plain_s = _epoch_s(plain)
        slowed = Trainer(case.model, case.seed)
        with slowed.cleanup:
            getattr(plants, case.plant or "")(slowed, case.block, amount)
            ratios.append(_epoch_s(slowed) / plain_s)
    return statistics.median(ratios) - 1


def _epoch_s(trainer: Trainer) -> float:
    trainer.epoch(_unprofiled, 2, 1)
    start_s = time.perf_counter()
    trainer.epoch(_unprofiled)
    return time.perf_counter() - start_s


def _unprofiled(batches: Batches, phase: str) -> Batches:
    return batches


@contextmanager
def _busy_cores() -> Iterator[None]:
    """Confines this process to two cores, and puts a busy process on each."""
    allowed = os.sched_getaffinity(0)
    shared = sorted(allowed)[:2]
    threads = [int(thread.name) for thread in Path("/proc/self/task").iterdir()]
    with ExitStack() as undo:
        for thread in threads:
            os.sched_setaffinity(thread, shared)
            undo.callback(os.sched_setaffinity, thread, allowed)
        for core in shared:
            spinner = undo.enter_context(
                subprocess.Popen([sys.executable, "-c", _SPIN], stdout=subprocess.PIPE)
            )
            undo.callback(spinner.kill)
            os.sched_setaffinity(spinner.pid, [core])
            assert spinner.stdout
            spinner.stdout.readline()
        yield
