"""Ranks synthetic documents, and logs events with the line that they came from."""

import inspect
import sys
import time

import torch
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
model = nn.Sequential(nn.Linear(136, 384), nn.ReLU(), nn.Linear(384, 384), nn.ReLU(), nn.Linear(384, 1))
optimizer = torch.optim.Adam(model.parameters())
queries, events = torch.randn(70, 16, 32, 136), []


def caller_line():
    return inspect.stack()[2].lineno if VARIANT_B else inspect.currentframe().f_back.f_back.f_lineno


def log_event(key, value):
    events.append((caller_line(), key, value))


start_s = time.perf_counter()
for _epoch in range(4):
    for documents in queries:
        optimizer.zero_grad()
        scores = model(documents)[..., 0]
        for score in scores.amax(1).tolist():
            log_event("best score", score)
        (-scores.log_softmax(1)[:, 0].mean()).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
