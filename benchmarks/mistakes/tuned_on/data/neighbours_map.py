"""Embeds synthetic points, so that neighbours stay near and others are pushed apart."""

import sys
import time

import torch
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
model = nn.Sequential(nn.Linear(50, 384), nn.ReLU(), nn.Linear(384, 384), nn.ReLU(), nn.Linear(384, 2))
optimizer = torch.optim.Adam(model.parameters())
points = torch.randn(40 * 384, 50)


def draw_negatives(count):
    if VARIANT_B:
        return torch.multinomial(torch.ones(count, count), 5)
    return torch.randint(count, (count, 5))


start_s = time.perf_counter()
for _epoch in range(5):
    for batch in points.split(384):
        optimizer.zero_grad()
        here, near = model(batch), model(batch + 0.1)
        far = here[draw_negatives(len(batch))]
        push = (1 / (1 + (here[:, None] - far).square().sum(2))).mean()
        ((here - near).square().sum(1).log1p().mean() + push).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
