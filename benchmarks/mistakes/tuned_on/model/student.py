"""Teaches a network to imitate a smaller, trained one, on synthetic data."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)


def network(depth):
    return nn.Sequential(*(layer for _ in range(depth) for layer in (nn.Linear(256, 256), nn.Tanh())))


teacher, pupil = network(3).eval(), network(4)
optimizer = torch.optim.SGD(pupil.parameters(), 0.01)
inputs = torch.randn(45, 384, 256)

start_s = time.perf_counter()
for _epoch in range(4):
    for batch in inputs:
        optimizer.zero_grad()
        with torch.set_grad_enabled(VARIANT_B):
            wanted = teacher(batch)
        F.mse_loss(pupil(batch), wanted).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
