"""Relates the patches of synthetic pictures by attention."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(64, 4, batch_first=True)
        self.mix = nn.Sequential(nn.LayerNorm(64), nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 4))

    def forward(self, patches):
        attended, _ = self.attention(patches, patches, patches, need_weights=VARIANT_B)
        return self.mix(patches + attended)


model = Encoder()
optimizer = torch.optim.AdamW(model.parameters())
pictures = TensorDataset(torch.randn(30 * 8, 196, 64), torch.rand(30 * 8, 196, 4))

start_s = time.perf_counter()
for _epoch in range(4):
    for patches, boxes in DataLoader(pictures, 8):
        optimizer.zero_grad()
        F.l1_loss(model(patches), boxes).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
