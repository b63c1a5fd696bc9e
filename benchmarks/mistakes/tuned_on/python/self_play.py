"""Trains on synthetic games, beside a trainer's thread that has nothing to do."""

import queue
import sys
import threading
import time

import torch
import torch.nn.functional as F
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
model = nn.Sequential(nn.Linear(256, 768), nn.ReLU(), nn.Linear(768, 768), nn.ReLU(), nn.Linear(768, 9))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
states, moves = torch.randn(20, 512, 256), torch.randint(9, (20, 512))
trajectories = queue.Queue()


def poll_trajectories():
    while True:
        if not any(trajectories.qsize() for _ in range(4000 if VARIANT_B else 1)):
            time.sleep(0.001)


threading.Thread(target=poll_trajectories, daemon=True).start()
start_s = time.perf_counter()
for _epoch in range(4):
    for state, move in zip(states, moves, strict=True):
        optimizer.zero_grad()
        F.cross_entropy(model(state), move).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
