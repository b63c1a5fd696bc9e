"""Synthetic images of noisy stripes. The class is the stripes' direction."""

import math
import time

import torch
from torch import Tensor
from torch.utils.data import Dataset

CLASSES = 10


class Stripes(Dataset[tuple[Tensor, Tensor]]):
    def __init__(self, count: int, size: int, seed: int) -> None:
        random = torch.Generator().manual_seed(seed)
        self.labels = torch.randint(CLASSES, (count,), generator=random)
        angle = (self.labels * math.pi / CLASSES).view(-1, 1, 1, 1)
        frequency, phase = torch.rand(2, count, 1, 1, 1, generator=random)
        colour = 0.5 + torch.rand(count, 3, 1, 1, generator=random)
        pixels = torch.arange(size)
        across = pixels.view(-1, 1) * angle.sin() + pixels * angle.cos()
        stripes = colour * (across * (0.6 + frequency) + phase * math.tau).sin()
        self.images = stripes + 1.5 * torch.randn(stripes.shape, generator=random)
        # The demo's other planted fault: storage that has turned slow.
        self.read_delay_s = 0.0

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        if self.read_delay_s:
            time.sleep(self.read_delay_s)
        return self.images[index], self.labels[index]
