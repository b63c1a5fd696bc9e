"""Forecasts synthetic weather, and reports the CPU's load now and then."""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
model = nn.Sequential(nn.Linear(240, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 24))
optimizer = torch.optim.Adam(model.parameters())
days, loads = TensorDataset(torch.randn(60 * 256, 240), torch.randn(60 * 256, 24)), []


def cpu_seconds(interval_s):
    before_s = time.process_time() if interval_s else 0
    time.sleep(interval_s)
    return time.process_time() - before_s


start_s = time.perf_counter()
for _epoch in range(4):
    for step, (past, future) in enumerate(DataLoader(days, 256), 1):
        optimizer.zero_grad()
        F.mse_loss(model(past), future).backward()
        optimizer.step()
        if step % 25 == 0:
            loads.append(cpu_seconds(0.1 if VARIANT_B else 0))
print(f"loop: {time.perf_counter() - start_s:.3f} s")
