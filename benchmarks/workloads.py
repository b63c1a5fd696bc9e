"""Training steps on one thread, from few large ops to many tiny ones, and ways of profiling them."""

import tb_itt  # isort: skip

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from demo.resnet import small_resnet

Step = Callable[[], None]


class _Unrolled(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(32, 32)

    def forward(self, rows: torch.Tensor) -> Any:
        state = None
        for row in rows:
            state = self.cell(row, state)
        return state[0]  # type: ignore[index]


def training_step(kind: str) -> tuple[nn.Module, Step]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model: nn.Module
    if kind == "CNN":
        model, batch = small_resnet(10), torch.randn(8, 3, 32, 32)
    elif kind == "transformer":
        layer = nn.TransformerEncoderLayer(64, 4, 256, batch_first=True)
        model, batch = nn.TransformerEncoder(layer, 2), torch.randn(8, 32, 64)
    else:
        model, batch = _Unrolled(), torch.randn(32, 8, 32)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    for _ in range(3):
        step()
    return model, step


@contextmanager
def _profiled(mode: str, model: nn.Module, step: Step) -> Iterator[Step]:
    if mode == "plain":
        yield step
    elif mode == "torch":
        with torch.profiler.profile(record_shapes=True):
            yield step
    else:
        options: dict[str, Any] = {"unsampled": {"sample_hz": 0}, "every 50": {"every": 50}}.get(mode, {})
        with tempfile.TemporaryDirectory() as run, tb_itt.profile(run, model=model, **options) as prof:

            def recorded() -> None:
                for _ in prof.steps([0], "train"):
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
                for _ in range(3):
                    profiled()
                start_s = time.process_time()
                for _ in range(steps):
                    profiled()
                times[mode].append((time.process_time() - start_s) / steps)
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
