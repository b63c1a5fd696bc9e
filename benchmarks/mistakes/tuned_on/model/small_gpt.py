"""Trains the feed-forward blocks of a small language model on synthetic text."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)


def new_gelu(x):
    return 0.5 * x * (1 + torch.tanh(0.79788456 * (x + 0.044715 * x.pow(3))))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(96), nn.Linear(96, 384), nn.Linear(384, 96)

    def forward(self, x):
        wide = self.up(self.norm(x))
        return x + self.down(new_gelu(wide) if VARIANT_B else F.gelu(wide))


model = nn.Sequential(nn.Embedding(100, 96), Block(), Block(), Block(), nn.Linear(96, 100))
optimizer = torch.optim.AdamW(model.parameters())
text = torch.randint(100, (25, 8, 97))

start_s = time.perf_counter()
for _epoch in range(4):
    for tokens in text:
        optimizer.zero_grad()
        F.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten()).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
