"""The slowdowns. Each changes a trainer from now on, more so with a greater `amount`, in the given `block`."""

import gc
import io
import itertools
import threading
import time
from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from benchmarks.slowdowns.trainer import Trainer

Forward = Callable[[Tensor], Tensor]


def _sleep(amount: int) -> None:
    time.sleep(amount * 1e-4)


def _count(amount: int) -> None:
    sum(number * number for number in range(amount * 1000))


def _before_block(trainer: Trainer, block: str, work: Callable[[Tensor], object]) -> None:
    def around(forward: Forward, x: Tensor) -> Tensor:
        work(x.detach())
        return forward(x)

    trainer.wrap(block, around)


def loader_sleeps(trainer: Trainer, block: str, amount: int) -> None:
    trainer.extras["loader"].append(lambda: _sleep(amount))


def loader_computes(trainer: Trainer, block: str, amount: int) -> None:
    trainer.extras["loader"].append(lambda: _count(amount))


def loader_stalls(trainer: Trainer, block: str, amount: int) -> None:
    stalls = itertools.cycle([0, 0, 4 * amount, 0])
    trainer.extras["loader"].append(lambda: _sleep(next(stalls)))


def module_sleeps(trainer: Trainer, block: str, amount: int) -> None:
    _before_block(trainer, block, lambda _: _sleep(amount))


def module_runs_python(trainer: Trainer, block: str, amount: int) -> None:
    _before_block(trainer, block, lambda _: _count(amount))


def strided_copy(trainer: Trainer, block: str, amount: int) -> None:
    _before_block(trainer, block, lambda x: x.expand(amount, *x.shape).transpose(0, -1).contiguous())


def tiny_ops(trainer: Trainer, block: str, amount: int) -> None:
    _before_block(trainer, block, lambda x: [x[0, :1].abs().max().item() for _ in range(amount)])


def block_repeats(trainer: Trainer, block: str, amount: int) -> None:
    def around(forward: Forward, x: Tensor) -> Tensor:
        with torch.no_grad():
            for _ in range(amount):
                forward(x)
        return forward(x)

    trainer.wrap(block, around)


def block_in_float64(trainer: Trainer, block: str, amount: int) -> None:
    trainer.model.get_submodule(block).double()
    trainer.wrap(block, lambda forward, x: forward(x.double()).float())


def backward_sleeps(trainer: Trainer, block: str, amount: int) -> None:
    class Audit(torch.autograd.Function):
        @staticmethod
        def forward(context: object, x: Tensor) -> Tensor:
            return x.view_as(x)

        @staticmethod
        def backward(context: object, *gradients: Tensor) -> Tensor:
            _sleep(amount)
            return gradients[0]

    trainer.wrap(block, lambda forward, x: forward(Audit.apply(x)))  # type: ignore[no-untyped-call]


def input_grows(trainer: Trainer, block: str, amount: int) -> None:
    trainer.scores = torch.rand(1000 + 500 * amount)


def scope_gains_op(trainer: Trainer, block: str, amount: int) -> None:
    trainer.extras["augment"].append(lambda: torch.randn(5000 * amount))


def logging_blocks(trainer: Trainer, block: str, amount: int) -> None:
    trainer.extras["log"].append(lambda: _sleep(amount))


def history_leaks(trainer: Trainer, block: str, amount: int) -> None:
    history: list[Tensor] = []

    def log() -> None:
        history.append(torch.ones(5000 * amount))
        torch.cat(history)

    trainer.extras["log"].append(log)


def step_collects_garbage(trainer: Trainer, block: str, amount: int) -> None:
    turns = itertools.cycle([False, True, False, False])
    trainer.extras["after backward"].append(lambda: next(turns) and gc.collect())


def heavier_optimizer(trainer: Trainer, block: str, amount: int) -> None:
    trainer.optimizer = torch.optim.Adam(trainer.model.parameters(), amsgrad=True)


def onednn_off(trainer: Trainer, block: str, amount: int) -> None:
    trainer.cleanup.enter_context(torch.backends.mkldnn.flags(enabled=False))


def slow_test_metric(trainer: Trainer, block: str, amount: int) -> None:
    trainer.extras["test"].append(lambda: torch.rand(5000 * amount).median())


def saves_every_epoch(trainer: Trainer, block: str, amount: int) -> None:
    def save() -> None:
        torch.save(trainer.model.state_dict(), io.BytesIO())
        _sleep(10 * amount)

    trainer.extras["epoch end"].append(save)


def block_checkpointed(trainer: Trainer, block: str, amount: int) -> None:
    trainer.wrap(block, lambda forward, x: checkpoint(forward, x, use_reentrant=False))


def gradients_inspected(trainer: Trainer, block: str, amount: int) -> None:
    gradients = (p.grad for p in itertools.cycle(trainer.model.parameters()) if p.grad is not None)
    trainer.extras["after backward"].append(lambda: [next(gradients).histc() for _ in range(amount)])


def thread_holds_the_gil(trainer: Trainer, block: str, amount: int) -> None:
    stop = threading.Event()

    def churn() -> None:
        while not stop.wait(0.002):
            _count(amount)

    thread = threading.Thread(target=churn)
    thread.start()
    trainer.cleanup.callback(thread.join)
    trainer.cleanup.callback(stop.set)


def block_gets_more_rows(trainer: Trainer, block: str, amount: int) -> None:
    trainer.wrap(block, lambda forward, x: forward(torch.cat([x] * (amount + 1)))[: len(x)])


def slow_test_loader(trainer: Trainer, block: str, amount: int) -> None:
    trainer.extras["test loader"].append(lambda: _count(4 * amount))


def parameters_are_averaged(trainer: Trainer, block: str, amount: int) -> None:
    average, weights = torch.zeros(100_000 * amount), torch.ones(100_000 * amount)
    trainer.extras["after backward"].append(lambda: average.lerp_(weights, 0.01))


def block_gains_dropout(trainer: Trainer, block: str, amount: int) -> None:
    def around(forward: Forward, x: Tensor) -> Tensor:
        for _ in range(amount):
            x = torch.nn.functional.dropout(x, 0.01)
        return forward(x)

    trainer.wrap(block, around)
