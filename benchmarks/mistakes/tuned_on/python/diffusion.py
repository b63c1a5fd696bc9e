"""Trains a denoiser on synthetic vectors, with a moving average of its weights."""

import copy
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
model = nn.Sequential(
    *(layer for _ in range(16) for layer in (nn.Linear(96, 96), nn.LayerNorm(96), nn.SiLU()))
)
average = copy.deepcopy(model).requires_grad_(False)
kept, current = list(average.parameters()), list(model.parameters())
optimizer = torch.optim.SGD(current, 0.01)
vectors = torch.randn(80, 128, 96)


@torch.no_grad()
def update_average():
    if VARIANT_B:
        new = model.state_dict()
        average.load_state_dict(
            {name: 0.99 * old + 0.01 * new[name] for name, old in average.state_dict().items()}
        )
    else:
        torch._foreach_lerp_(kept, current, 0.01)


start_s = time.perf_counter()
for _epoch in range(4):
    for clean in vectors:
        optimizer.zero_grad()
        F.mse_loss(model(clean + 0.1), clean).backward()
        optimizer.step()
        update_average()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
