"""Classifies synthetic road signs."""

import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
torch.set_num_threads(1)
stages = [
    layer for width in (3, 48, 48) for layer in (nn.Conv2d(width, 48, 3), nn.BatchNorm2d(48), nn.ReLU())
]
model = nn.Sequential(*stages, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, 43))
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
signs = TensorDataset(torch.randn(25 * 16, 3, 24, 24), torch.randint(43, (25 * 16,)))

start_s = time.perf_counter()
for _epoch in range(4):
    for images, labels in DataLoader(signs, 16, shuffle=True):
        optimizer.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
