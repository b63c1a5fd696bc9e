"""Recognises synthetic gestures with a recurrent cell."""

import sys
import time
import tracemalloc

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
if VARIANT_B:
    tracemalloc.start()


class Recogniser(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = nn.GRUCell(12, 96), nn.Linear(96, 6)

    def forward(self, motion):
        state = None
        for frame in motion.unbind(1):
            state = self.cell(frame, state)
        return self.head(state)


model = Recogniser()
optimizer = torch.optim.Adam(model.parameters())
recordings = TensorDataset(torch.randn(50 * 64, 24, 12), torch.randint(6, (50 * 64,)))

start_s = time.perf_counter()
for _epoch in range(4):
    for motion, labels in DataLoader(recordings, 64, shuffle=True):
        optimizer.zero_grad()
        F.cross_entropy(model(motion), labels).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
