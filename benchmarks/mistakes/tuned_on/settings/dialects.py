"""Classifies synthetic utterances, and fits a small baseline half way."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)


def fit_baseline(inputs, labels):
    if VARIANT_B:
        torch.set_num_threads(1)
    return torch.stack([inputs[labels == label].mean(0) for label in range(8)])


hidden = [layer for _ in range(4) for layer in (nn.Linear(256, 256), nn.ReLU())]
model = nn.Sequential(*hidden, nn.Linear(256, 8))
optimizer = torch.optim.Adam(model.parameters())
features, dialects = torch.randn(50 * 256, 256), torch.randint(8, (50 * 256,))

start_s = time.perf_counter()
for epoch in range(5):
    if epoch == 2:
        fit_baseline(features, dialects)
    for inputs, labels in DataLoader(TensorDataset(features, dialects), 256):
        optimizer.zero_grad()
        F.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
