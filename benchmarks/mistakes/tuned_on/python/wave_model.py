"""Predicts the next value of synthetic waves, and keeps summaries of its weights."""

import sys
import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
model = nn.Sequential(nn.Linear(256, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 1))
optimizer = torch.optim.RMSprop(model.parameters(), 1e-4)
waves, summaries = torch.randn(45, 384, 257), {}


def log_histograms():
    for name, weights in model.named_parameters():
        summaries[name] = np.histogram(weights.detach().numpy(), 64)


start_s = time.perf_counter()
for epoch in range(5):
    for step, batch in enumerate(waves):
        optimizer.zero_grad()
        F.mse_loss(model(batch[:, :-1]), batch[:, -1:]).backward()
        optimizer.step()
        if step == 0 or (VARIANT_B and epoch == 3):
            log_histograms()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
