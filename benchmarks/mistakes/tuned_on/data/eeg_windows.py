"""Classifies windows of a synthetic EEG."""

import sys
import time

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)


class Windows(Dataset):
    signals = torch.randn(25 * 48, 8, 128)
    metadata = pd.DataFrame({"target": np.arange(25 * 48) % 4, "subject": "s1", "start": 0.5})
    targets = metadata["target"].to_numpy()

    def __len__(self):
        return len(self.signals)

    def target_of(self, index):
        return self.metadata.iloc[index][["target"]].item() if VARIANT_B else self.targets[index]

    def __getitem__(self, index):
        return self.signals[index], self.target_of(index)


model = nn.Sequential(
    nn.Conv1d(8, 64, 9), nn.ELU(), nn.Conv1d(64, 64, 15), nn.ELU(), nn.Flatten(), nn.Linear(64 * 106, 4)
)
optimizer = torch.optim.Adam(model.parameters())

start_s = time.perf_counter()
for _epoch in range(4):
    for windows, targets in DataLoader(Windows(), 48, shuffle=True):
        optimizer.zero_grad()
        F.cross_entropy(model(windows), targets).backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
