"""Fits synthetic diffraction intensities, and validates as it goes."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
hidden = [layer for _ in range(4) for layer in (nn.Linear(192, 192), nn.Tanh())]
model = nn.Sequential(*hidden, nn.Linear(192, 1))
optimizer = torch.optim.Adam(model.parameters())
train, held_back = torch.randn(50, 512, 193), torch.randn(4, 512, 193)


def validate():
    model.eval()
    with torch.no_grad():
        losses = [F.mse_loss(model(batch[:, 1:]), batch[:, :1]).item() for batch in held_back]
    model.train()
    return sum(losses) / len(losses)


start_s = time.perf_counter()
for _epoch in range(4):
    for step, batch in enumerate(train, 1):
        optimizer.zero_grad()
        F.mse_loss(model(batch[:, 1:]), batch[:, :1]).backward()
        optimizer.step()
        if step % (3 if VARIANT_B else 25) == 0:
            validate()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
