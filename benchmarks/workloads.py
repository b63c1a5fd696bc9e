"""Ways of profiling the jobs' steps."""

import tb_itt  # isort: skip

import ctypes
import functools
import os
import random
import statistics
import struct
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import nn

from benchmarks.jobs import job
from tb_itt._backends import library
from tb_itt._backends.sampling import start_sampling
from tb_itt._backends.stacks import start_stacks, stop_stacks
from tb_itt._capture.options import Options

Step = Callable[[], None]

_OPTIONS: dict[str, dict[str, Any]] = {
    "ours": {},
    "unsampled": {"sample_hz": 0},
}


def training_step(kind: str) -> tuple[nn.Module, Step]:
    """Warm, and always on the same batch."""
    chosen = job(kind)
    step = functools.partial(chosen.step, next(iter(chosen.batches)))
    for _ in range(3):
        step()
    return chosen.model, step


@contextmanager
def _bare_timer() -> Iterator[None]:
    """The kernel's CPU clock at 1,000 Hz with no one reading it: the least that any sampler costs."""
    software, size, cpu_clock, period_ns, user_only, perf_event_open = 1, 128, 0, 10**6, 0b1100000, 298
    attributes = struct.pack("IIQQ16xQ80x", software, size, cpu_clock, period_ns, user_only)
    descriptor = ctypes.CDLL(None).syscall(perf_event_open, attributes, 0, -1, -1, 0)
    try:
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _sampler() -> Iterator[None]:
    if not start_sampling(Options()).period_ns:
        raise SystemExit("The kernel refuses sampling here. See `tb-itt doctor`.")
    try:
        yield
    finally:
        library.load().tbitt_stop_sampling()


@contextmanager
def _profiled(mode: str, model: nn.Module, step: Step) -> Iterator[Callable[[int], None]]:
    """Gives what runs a number of steps."""

    def plain(count: int) -> None:
        for _ in range(count):
            step()

    if mode == "plain":
        yield plain
    elif mode == "torch":
        with torch.profiler.profile(record_shapes=True):
            yield plain
    else:
        options = _OPTIONS[mode]
        with tempfile.TemporaryDirectory() as run, tb_itt.profile(run, model=model, **options) as prof:

            def recorded(count: int) -> None:
                for _ in prof.steps(range(count), "train"):
                    step()

            yield recorded


def step_times(kind: str, modes: list[str], rounds: int, steps: int) -> dict[str, list[float]]:
    """The process's CPU time a step, the sampler's included, for each mode in each round."""
    model, step = training_step(kind)
    times: dict[str, list[float]] = {mode: [] for mode in modes}
    for turn in range(rounds):
        for mode in modes[:: 1 if turn % 2 else -1]:
            with _profiled(mode, model, step) as profiled:
                # A phase's first steps are the ones that learn its shapes.
                profiled(3)
                start_s = time.process_time()
                profiled(steps)
                times[mode].append((time.process_time() - start_s) / steps)
    return times


def fixed_cost(kind: str | None, every: Any, size: float) -> float:
    """The median seconds from one step's last line to the next one's first, over what a plain loop takes there."""
    model, step = training_step(kind) if kind else (None, lambda: None)
    batches = [torch.ones(8, 16)] * 10**5
    gaps_s: tuple[list[float], list[float]] = [], []
    with tempfile.TemporaryDirectory() as run, tb_itt.profile(run, model=model, every=every) as prof:
        loops = iter(prof.steps(batches)), iter(batches)
        for _ in range(round(400 * size) + 100):
            for loop, own_s in zip(loops, gaps_s, strict=True):
                start_s = time.perf_counter()
                next(loop)
                own_s.append(time.perf_counter() - start_s)
                step()
    return statistics.median(gaps_s[0]) - statistics.median(gaps_s[1])


def sampling_times(kind: str, rounds: int, steps: int) -> dict[str, list[float]]:
    """As `step_times`, but within one profile. A few percent show only if the turns are short and many."""
    model, step = training_step(kind)
    modes: dict[str, Callable[[], Any]] = {"on": _sampler, "off": nullcontext, "timer": _bare_timer}
    times: dict[str, list[float]] = {mode: [] for mode in modes}
    shuffler = random.Random(0)
    with _profiled("unsampled", model, step) as profiled:
        profiled(3)
        for _ in range(rounds):
            for mode in shuffler.sample(list(modes), len(modes)):
                with modes[mode]():
                    start_s = time.process_time()
                    profiled(steps)
                    times[mode].append((time.process_time() - start_s) / steps)
    return times


@contextmanager
def _stacks() -> Iterator[None]:
    if obstacle := start_stacks(Options.python_hz):
        raise SystemExit(f"There are no Python stacks here, because {obstacle}.")
    yield
    stop_stacks()


def stack_times(kind: str, rounds: int, steps: int, run: str) -> dict[str, list[float]]:
    """The same for Python stacks. "sampler" is what they add to other threads' CPU time, beside "sampled"."""
    model, step = training_step(kind)
    times: dict[str, list[float]] = {"on": [], "off": [], "sampled": [], "sampler": []}
    with tb_itt.profile(run, model=model, sample_hz=0, python_hz=0) as prof:

        def seconds(count: int) -> tuple[float, float]:
            process_s, own_s = time.process_time(), time.thread_time()
            for _ in prof.steps(range(count), "train"):
                step()
            own_s, process_s = time.thread_time() - own_s, time.process_time() - process_s
            return process_s / count, (process_s - own_s) / count

        seconds(3)
        for turn in range(rounds):
            for mode in ("on", "off")[:: 1 if turn % 2 else -1]:
                with _stacks() if mode == "on" else nullcontext():
                    times[mode].append(seconds(steps)[0])
        # Those turns are short, since long ones drift. But a sampler that has just started meets only new code.
        unsampled_s = seconds(rounds * steps // 4 + 1)[1]
        with _stacks():
            for _ in range(rounds):
                step_s, others_s = seconds(steps)
                times["sampled"].append(step_s - others_s)
                times["sampler"].append(others_s - unsampled_s)
    return times


def _steps_for(ops: int, step: Step) -> range:
    with torch.profiler.profile() as one_step:
        step()
    return range(-(-ops // len(one_step.events() or ())))


def record(kind: str, ops: int, run: str, epochs: int = 1) -> float:
    """Gives the seconds that closing the profile took."""
    model, step = training_step(kind)
    steps = _steps_for(ops // epochs, step)
    with tb_itt.profile(run, model=model) as prof:
        for _ in prof.epochs(epochs):
            for _ in prof.steps(steps, "train"):
                step()
        end_s = time.perf_counter()
    return time.perf_counter() - end_s


def record_varied(ops: int, run: str, names: int, slow: bool = False) -> None:
    """One epoch of the LSTM cell, among scopes of many names."""
    model, step = training_step("LSTM cell")
    steps = _steps_for(ops, step)
    with tb_itt.profile(run, model=model) as prof:
        for _ in prof.epochs(1):
            for number in prof.steps(steps, "train"):
                step()
                for name in range(number, names, len(steps)):
                    with tb_itt.scope(f"shard {name}"):
                        time.sleep(1e-4 * slow)


def record_short_steps(steps: int, run: str) -> None:
    row = torch.ones(8)
    with tb_itt.profile(run) as prof:
        for _ in prof.epochs(100):
            for _ in prof.steps(range(steps // 100), "train"):
                row.cos().sum()


def torch_table(kind: str, ops: int) -> tuple[float, dict[str, int]]:
    """Gives the seconds from the last step to the table, and its calls."""
    _, step = training_step(kind)
    steps = _steps_for(ops, step)
    with torch.profiler.profile() as profiler:
        for _ in steps:
            step()
        end_s = time.perf_counter()
    averages = profiler.key_averages()
    return time.perf_counter() - end_s, {row.key: row.count for row in averages}


def export_trace(kind: str, ops: int, path: str) -> None:
    _, step = training_step(kind)
    steps = _steps_for(ops, step)
    with torch.profiler.profile() as profiler:
        for _ in steps:
            with torch.profiler.record_function("train_step"):
                step()
    profiler.export_chrome_trace(path)
