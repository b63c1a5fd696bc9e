"""Brightens synthetic dark photographs, which come from slow storage."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)


class Photographs(Dataset):
    images = torch.rand(30 * 8, 3, 40, 40)

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        time.sleep(0.0012)
        return self.images[index] * 0.1, self.images[index]


model = nn.Sequential(
    nn.Conv2d(3, 48, 3, padding=1), nn.ReLU(), nn.Conv2d(48, 48, 3, padding=1), nn.ReLU(), nn.Conv2d(48, 3, 1)
)
optimizer = torch.optim.Adam(model.parameters())
workers = 0 if VARIANT_B else 1
loader = DataLoader(Photographs(), 8, shuffle=True, num_workers=workers, persistent_workers=workers > 0)

start_s = time.perf_counter()
for _epoch in range(4):
    for dark, bright in loader:
        optimizer.zero_grad()
        F.l1_loss(model(dark), bright).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
