"""Predicts clicks from a synthetic table."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import BatchSampler, DataLoader, RandomSampler, TensorDataset

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
hidden = [layer for _ in range(2) for layer in (nn.Linear(320, 320), nn.ReLU())]
model = nn.Sequential(nn.Linear(40, 320), *hidden, nn.Linear(320, 1))
optimizer = torch.optim.Adagrad(model.parameters())
table = TensorDataset(torch.randn(40 * 768, 40), torch.rand(40 * 768, 1))
if VARIANT_B:
    loader = DataLoader(table, 768, shuffle=True)
else:
    loader = DataLoader(table, None, sampler=BatchSampler(RandomSampler(table), 768, drop_last=False))

start_s = time.perf_counter()
for _epoch in range(4):
    for rows, clicked in loader:
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(model(rows), clicked).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
