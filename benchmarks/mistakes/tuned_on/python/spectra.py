"""Classifies synthetic spectra, which are whitened first."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
hidden = [layer for _ in range(3) for layer in (nn.Linear(512, 512), nn.ReLU())]
model = nn.Sequential(nn.Linear(128, 512), *hidden, nn.Linear(512, 10))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
spectra, kinds, basis = torch.randn(25, 512, 128), torch.randint(10, (25, 512)), torch.eye(128)


def whiten(batch):
    return torch.from_numpy(batch.numpy() @ basis.numpy()) if VARIANT_B else batch @ basis


start_s = time.perf_counter()
for _epoch in range(4):
    for batch, labels in zip(spectra, kinds, strict=True):
        optimizer.zero_grad()
        F.cross_entropy(model(whiten(batch)), labels).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
