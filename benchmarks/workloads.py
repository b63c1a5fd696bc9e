"""Ways of profiling the jobs' steps."""

import tb_itt  # isort: skip

import ctypes
import functools
import os
import random
import struct
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch import nn

from benchmarks.jobs import job
from tb_itt._backends import library
from tb_itt._backends.sampling import start_sampling
from tb_itt._backends.stacks import start_stacks, stop_stacks
from tb_itt._capture.options import Options

Step = Callable[[], None]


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
def _profiled(mode: str, model: nn.Module, step: Step, **options: Any) -> Iterator[Callable[[int], None]]:
    """Gives what runs a number of steps, once the first few have learnt their shapes."""
    with ExitStack() as opened:
        if mode == "torch":
            opened.enter_context(torch.profiler.profile(record_shapes=True))
            steps: Callable[[range], Iterable[int]] = iter
        else:
            run = opened.enter_context(tempfile.TemporaryDirectory())
            steps = opened.enter_context(tb_itt.profile(run, model=model, **options)).steps

        def profiled(count: int) -> None:
            for _ in steps(range(count)):
                step()

        profiled(3)
        yield profiled


def profiler_times(kind: str, rounds: int, steps: int) -> dict[str, list[float]]:
    """The CPU time a step under each profiler in each round: the process's, and "alone" the training thread's."""
    model, step = training_step(kind)
    times: dict[str, list[float]] = defaultdict(list)
    for turn in range(rounds):
        for mode in ("torch", "ours")[:: 1 if turn % 2 else -1]:
            with _profiled(mode, model, step) as profiled:
                process_s, own_s = time.process_time(), time.thread_time()
                profiled(steps)
                times[mode].append((time.process_time() - process_s) / steps)
                times[f"{mode} alone"].append((time.thread_time() - own_s) / steps)
    return times


def sampling_times(kind: str, rounds: int, steps: int) -> dict[str, list[float]]:
    """The process's CPU time a step, for each mode in each round. A few percent show only in many short turns."""
    model, step = training_step(kind)
    modes: dict[str, Callable[[], Any]] = {"on": _sampler, "off": nullcontext, "timer": _bare_timer}
    times: dict[str, list[float]] = {mode: [] for mode in modes}
    shuffler = random.Random(0)
    with _profiled("ours", model, step, sample_hz=0) as profiled:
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
