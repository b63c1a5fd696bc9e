"""Predicts synthetic ratings from a large table of items."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)


class Recommender(nn.Module):
    def __init__(self):
        super().__init__()
        self.items = nn.Embedding(200_000, 32, sparse=not VARIANT_B)
        self.tower = nn.Sequential(
            nn.Linear(128, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 1)
        )

    def forward(self, history):
        return self.tower(self.items(history).flatten(1))


model = Recommender()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
histories, stars = torch.randint(200_000, (35, 512, 4)), torch.rand(35, 512, 1)

start_s = time.perf_counter()
for _epoch in range(4):
    for history, rating in zip(histories, stars, strict=True):
        optimizer.zero_grad()
        F.mse_loss(model(history), rating).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
