"""Records a small capture that uses most of the format: `python -m tests.released.record FOLDER`."""

import tb_itt  # isort: skip

import sys
import time
from collections import OrderedDict
from pathlib import Path

import torch
from torch import nn

from tests.recordings.anonymous import anonymise


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    @tb_itt.scope("load")
    def __getitem__(self, index):
        return torch.ones(3, 96, 96)


def record(run):
    torch.set_num_threads(1)
    model, square = nn.Sequential(OrderedDict(conv=nn.Conv2d(3, 8, 3))), torch.ones(600, 600)
    loaders = {
        "train": torch.utils.data.DataLoader(Images(), num_workers=1),
        "test": [torch.ones(1, 3, 8, 8)],
    }
    with tb_itt.profile(run, model=model, sample_hz=2000, events=["page-faults"]) as prof:
        start_ns = time.monotonic_ns()
        for _ in prof.epochs(2):
            for phase, loader in loaders.items():
                for images in prof.steps(loader, phase):
                    model(images).sum().backward()
                    torch.mm(square, square)
            tb_itt.mark("saved")
        prof.record("upload", start_ns, start_ns + 10**6, track="npu")


if __name__ == "__main__":
    record(sys.argv[1])
    anonymise(Path(sys.argv[1]))
