"""Finds echoes in synthetic sonar pings."""

import time

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
torch.set_num_threads(1)
hidden = [layer for _ in range(3) for layer in (nn.Linear(192, 192), nn.SiLU())]
model = nn.Sequential(*hidden, nn.Linear(192, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
pings, echoes = torch.randn(40, 1024, 192), torch.rand(40, 1024, 1)

start_s = time.perf_counter()
for _epoch in range(4):
    for batch, targets in zip(pings, echoes, strict=True):
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(model(batch), targets).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
