"""Trains for some seconds with a slow function in one place, and prints its own stopwatch. It knows no profiler."""

import json
import multiprocessing
import sys
import time
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

_BATCH = 8


def planted(turns: int, watch_s: Any) -> None:
    start_s, total = time.perf_counter(), 0
    for turn in range(turns):
        total += turn * turn % 7
    watch_s.value += time.perf_counter() - start_s


class Rows(Dataset[torch.Tensor]):
    def __init__(self, turns: int, watch_s: Any) -> None:
        self._turns, self._watch_s = turns, watch_s

    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> torch.Tensor:
        if self._turns:
            planted(self._turns, self._watch_s)
        return torch.randn(64, 256)


def train(model: nn.Module, optimizer: torch.optim.Optimizer, place: str, seconds: float) -> dict[str, float]:
    start_s, watch_s = time.perf_counter(), multiprocessing.RawValue("d")
    rows = Rows(0 if place == "loop" else 20_000, watch_s)
    for batch in DataLoader(rows, _BATCH, num_workers=int(place == "worker")):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        if place == "loop":
            planted(20_000 * _BATCH, watch_s)
        if time.perf_counter() - start_s > seconds:
            break
    return {"train": time.perf_counter() - start_s, "planted": watch_s.value}


if __name__ == "__main__":
    torch.set_num_threads(1)
    network = nn.Sequential(nn.Linear(256, 1024), nn.ReLU(), nn.Linear(1024, 256))
    descent = torch.optim.SGD(network.parameters(), 1e-3)
    print(json.dumps(train(network, descent, sys.argv[1], float(sys.argv[2]))))
