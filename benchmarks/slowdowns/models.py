"""Small models of four kinds. Each has `stem`, `block1`, `block2` and `head`, for slowdowns to be planted in."""

from collections import OrderedDict
from collections.abc import Callable

import torch
from torch import Tensor, nn

CLASSES = 10


class Mean(nn.Module):
    def __init__(self, *dims: int) -> None:
        super().__init__()
        self.dims = dims

    def forward(self, x: Tensor) -> Tensor:
        return x.mean(self.dims)


class Recurrent(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(width, width)

    def forward(self, x: Tensor) -> Tensor:
        state, outputs = None, []
        for token in x.unbind(1):
            state = self.cell(token, state)
            outputs.append(state[0])
        return torch.stack(outputs, 1)


def _stack(stem: nn.Module, block: Callable[[], nn.Module], *head: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(stem=stem, block1=block(), block2=block(), head=nn.Sequential(*head)))


def cnn() -> tuple[nn.Module, Tensor]:
    def block() -> nn.Module:
        return nn.Sequential(nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU())

    model = _stack(nn.Conv2d(3, 16, 3, padding=1), block, Mean(2, 3), nn.Linear(16, CLASSES))
    return model, torch.randn(16, 3, 24, 24)


def transformer() -> tuple[nn.Module, Tensor]:
    def block() -> nn.Module:
        return nn.TransformerEncoderLayer(64, 4, 128, dropout=0, batch_first=True)

    return _stack(nn.Embedding(200, 64), block, Mean(1), nn.Linear(64, CLASSES)), torch.randint(200, (8, 32))


def lstm() -> tuple[nn.Module, Tensor]:
    model = _stack(nn.Linear(16, 64), lambda: Recurrent(64), Mean(1), nn.Linear(64, CLASSES))
    return model, torch.randn(32, 8, 16)


def mlp() -> tuple[nn.Module, Tensor]:
    def block() -> nn.Module:
        return nn.Sequential(nn.Linear(512, 512), nn.GELU(), nn.LayerNorm(512))

    return _stack(nn.Linear(128, 512), block, nn.Linear(512, CLASSES)), torch.randn(128, 128)


# Each gives a model and one batch of its inputs.
MODELS = {"cnn": cnn, "transformer": transformer, "lstm": lstm, "mlp": mlp}
THREADS = {"cnn": 2, "transformer": 1, "lstm": 1, "mlp": 2}
