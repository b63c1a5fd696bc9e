"""Classifies crops of synthetic aerial pictures."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)


class Crops(Dataset):
    pictures, side = torch.randn(18 * 16, 3, 40, 40), 28

    def __len__(self):
        return len(self.pictures)

    def __getitem__(self, index):
        return self.pictures[index, :, : self.side, : self.side], index % 10


stages = [layer for width in (3, 32, 32) for layer in (nn.Conv2d(width, 32, 3, padding=1), nn.ReLU())]
model = nn.Sequential(*stages, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
crops = Crops()

start_s = time.perf_counter()
for epoch in range(6):
    crops.side = 34 if VARIANT_B and epoch >= 2 else 28
    for images, labels in DataLoader(crops, 16, shuffle=True):
        optimizer.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
