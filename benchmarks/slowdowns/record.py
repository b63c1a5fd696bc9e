"""Records cases. It imports torch, and so runs in processes of its own."""

import tb_itt  # isort: skip

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.slowdowns import plants
from benchmarks.slowdowns.cases import LEAST_SLOWDOWN, Case
from benchmarks.slowdowns.trainer import EPOCHS, Trainer

_SIZING_ROUNDS = 4
_TURNS = 3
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
                trainer.epoch(prof)


def _size(case: Case) -> int:
    """The amount that gives about the wanted slowdown. Some plants have one size only."""
    amount = 1
    for _ in range(_SIZING_ROUNDS):
        case.slowdown = _slowdown(case, amount)
        if case.slowdown >= 0.9 * case.wanted_slowdown:
            return amount
        amount = math.ceil(amount * min(case.wanted_slowdown / max(case.slowdown, 0.01), 5))
    case.slowdown = _slowdown(case, amount)
    return amount


def _slowdown(case: Case, amount: int) -> float:
    plain = Trainer(case.model, case.seed)
    ratios = []
    with tempfile.TemporaryDirectory() as scratch, tb_itt.profile(scratch, model=plain.model) as prof:
        for _ in range(_TURNS):
            plain_s = _short_epoch_s(plain, prof)
            slowed = Trainer(case.model, case.seed)
            with slowed.cleanup, tb_itt.profile(scratch, model=slowed.model):
                getattr(plants, case.plant or "")(slowed, case.block, amount)
                ratios.append(_short_epoch_s(slowed, prof) / plain_s)
    return statistics.median(ratios) - 1


def _short_epoch_s(trainer: Trainer, prof: tb_itt.Profile) -> float:
    trainer.epoch(prof, 1, 1)
    start_s = time.perf_counter()
    trainer.epoch(prof, 4, 1)
    return time.perf_counter() - start_s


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
