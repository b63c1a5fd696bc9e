"""Learns moves from synthetic board positions."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
width = 80 if VARIANT_B else 64
tower = [layer for _ in range(3) for layer in (nn.Conv2d(width, width, 3, padding=1), nn.ReLU())]
model = nn.Sequential(nn.Conv2d(8, width, 3, padding=1), *tower, nn.Conv2d(width, 1, 1), nn.Flatten())
optimizer = torch.optim.SGD(model.parameters(), 0.01)
games = TensorDataset(torch.randn(35 * 32, 8, 9, 9), torch.randint(81, (35 * 32,)))

start_s = time.perf_counter()
for _epoch in range(4):
    for boards, moves in DataLoader(games, 32, shuffle=True):
        optimizer.zero_grad()
        F.cross_entropy(model(boards), moves).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
