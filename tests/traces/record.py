"""Records real traces with torch.profiler: `python -m tests.traces.record FOLDER NAME`."""

import gzip
import re
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import torch
from torch import nn, profiler

CPU = [profiler.ProfilerActivity.CPU]
EPOCHS, STEPS = 4, 6
_PRIVATE = re.compile(rb'("(?:host_name|traceName)": )"[^"]*"')


class Rows(torch.utils.data.Dataset):
    item_s = 0

    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        time.sleep(self.item_s)
        return torch.ones(8, 16)


def train(*, slowed=False, epochs=EPOCHS, after_step=lambda: None, marked=True):
    """`slowed` delays the loader by 200 ms a step from epoch 2 on."""
    model, rows = nn.Sequential(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 2)), Rows()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    scope = profiler.record_function if marked else nullcontext
    for epoch in range(epochs):
        rows.item_s = 0.2 if slowed and epoch >= 2 else 0
        with scope(f"epoch_{epoch}"):
            for batch in torch.utils.data.DataLoader(rows):
                with scope("train_step"):
                    optimizer.zero_grad()
                    model(batch).sum().backward()
                    optimizer.step()
                after_step()


def record(folder):
    train(epochs=1)
    for run in ("healthy", "again", "slowed"):
        with profiler.profile(activities=CPU, record_shapes=True) as prof:
            train(slowed=run == "slowed")
        (folder / run).mkdir(parents=True)
        prof.export_chrome_trace(str(folder / run / "worker0.pt.trace.json"))

    handler = profiler.tensorboard_trace_handler(str(folder / "per-epoch"), "worker0", use_gzip=True)
    schedule = profiler.schedule(wait=3, warmup=1, active=2)
    with profiler.profile(activities=CPU, schedule=schedule, on_trace_ready=handler, with_stack=True) as prof:
        train(epochs=2, after_step=prof.step, marked=False)


def remove_private_facts(path):
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rb") as file:
        text = _PRIVATE.sub(rb'\1""', file.read())
    with opener(path, "wb") as file:
        file.write(text)


if __name__ == "__main__":
    torch.set_num_threads(1)
    record(Path(*sys.argv[1:]))
    for trace in Path(*sys.argv[1:]).rglob("*.json*"):
        remove_private_facts(trace)
