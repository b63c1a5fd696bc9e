"""Tells synthetic speakers apart."""

import time

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
blocks = [layer for _ in range(6) for layer in (nn.Linear(128, 128), nn.LayerNorm(128), nn.GELU())]
model = nn.Sequential(*blocks, nn.Linear(128, 40))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
frames, speakers = torch.randn(60, 768, 128), torch.randint(40, (60, 768))

start_s = time.perf_counter()
for _epoch in range(4):
    for batch, labels in zip(frames, speakers, strict=True):
        optimizer.zero_grad()
        F.cross_entropy(model(batch), labels).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
