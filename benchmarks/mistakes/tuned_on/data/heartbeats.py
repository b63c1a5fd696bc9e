"""Classifies synthetic heartbeats that are all in memory."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
hidden = [layer for _ in range(3) for layer in (nn.Linear(640, 640), nn.ReLU())]
model = nn.Sequential(nn.Linear(180, 640), *hidden, nn.Linear(640, 5))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
beats = TensorDataset(torch.randn(30 * 256, 180), torch.randint(5, (30 * 256,)))
loader = DataLoader(beats, 256, shuffle=True, num_workers=2 if VARIANT_B else 0)

start_s = time.perf_counter()
for _epoch in range(4):
    for signals, labels in loader:
        optimizer.zero_grad()
        F.cross_entropy(model(signals), labels).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
