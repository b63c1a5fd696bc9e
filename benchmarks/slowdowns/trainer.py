"""An ordinary training loop, with places where a slowdown can be put in."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

import tb_itt
from benchmarks.slowdowns.models import CLASSES, MODELS, THREADS

EPOCHS = 4
TRAIN_STEPS = 12
TEST_STEPS = 3

Batches = Iterable[tuple[Tensor, Tensor]]


class Trainer:
    def __init__(self, model: str, seed: int) -> None:
        torch.manual_seed(seed)
        torch.set_num_threads(THREADS[model])
        self.model, self.inputs = MODELS[model]()
        self.labels = torch.randint(CLASSES, (len(self.inputs),))
        self.optimizer: torch.optim.Optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01)
        self.scores = torch.rand(1000)
        self.extras: dict[str, list[Callable[[], object]]] = defaultdict(list)
        # Undoes what a slowdown did to the process.
        self.cleanup = ExitStack()

    def wrap(self, path: str, around: Callable[[Callable[[Tensor], Tensor], Tensor], Tensor]) -> None:
        module: Any = self.model.get_submodule(path)
        forward = module.forward
        module.forward = lambda x: around(forward, x)

    def epoch(
        self,
        steps: Callable[[Batches, str], Batches],
        train_steps: int = TRAIN_STEPS,
        test_steps: int = TEST_STEPS,
    ) -> None:
        self.model.train()
        for inputs, labels in steps(self._batches(train_steps, "loader"), "train"):
            with tb_itt.scope("augment"):
                self.scores.sort()
                self._run("augment")
            loss = nn.functional.cross_entropy(self.model(inputs), labels)
            self.optimizer.zero_grad()
            loss.backward()
            self._run("after backward")
            self.optimizer.step()
            with tb_itt.scope("log"):
                loss.item()
                self._run("log")
        self.model.eval()
        with torch.no_grad():
            for inputs, labels in steps(self._batches(test_steps, "test loader"), "test"):
                (self.model(inputs).argmax(1) == labels).sum().item()
                self._run("test")
        self._run("epoch end")

    def _batches(self, count: int, place: str) -> Batches:
        for _ in range(count):
            self._run(place)
            order = torch.randperm(len(self.inputs))
            yield self.inputs[order], self.labels[order]

    def _run(self, place: str) -> None:
        for extra in self.extras[place]:
            extra()
