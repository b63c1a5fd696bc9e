"""Training jobs on one thread, from few large ops to many tiny ones. They know of no profiler."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from demo.resnet import small_resnet

_EPOCH_STEPS = 500


@dataclass
class Job:
    model: nn.Module
    batches: Iterable[Any]  # An epoch's.
    step: Callable[[Any], None]


class _Unrolled(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(32, 32)

    def forward(self, rows: torch.Tensor) -> Any:
        state = None
        for row in rows:
            state = self.cell(row, state)
        return state[0]  # type: ignore[index]


def _encoder(width: int) -> nn.Module:
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(width, 4, 4 * width, batch_first=True), 2)


def _on_one_batch(model: nn.Module, given: torch.Tensor) -> Job:
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step(batch: torch.Tensor) -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return Job(model, [given] * _EPOCH_STEPS, step)


def _text_classifier() -> Job:
    """With all that an ordinary script has around so short a step: a loader, a loss module, AdamW and a log."""
    model = nn.Sequential(nn.Embedding(500, 64), _encoder(64), nn.Flatten(), nn.Linear(16 * 64, 4))
    optimizer, criterion, losses = torch.optim.AdamW(model.parameters(), 1e-5), nn.CrossEntropyLoss(), []
    texts = TensorDataset(torch.randint(500, (8 * _EPOCH_STEPS, 16)), torch.randint(4, (8 * _EPOCH_STEPS,)))

    def step(batch: list[torch.Tensor]) -> None:
        tokens, labels = batch
        optimizer.zero_grad()
        loss = criterion(model(tokens), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    return Job(model, DataLoader(texts, 8, shuffle=True), step)


def job(kind: str) -> Job:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    if kind == "CNN":
        return _on_one_batch(small_resnet(10), torch.randn(8, 3, 32, 32))
    if kind == "transformer":
        return _on_one_batch(_encoder(64), torch.randn(8, 32, 64))
    if kind == "LSTM cell":
        return _on_one_batch(_Unrolled(), torch.randn(32, 8, 32))
    return _text_classifier()
