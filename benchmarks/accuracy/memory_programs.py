"""Training programs that leak, and healthy ones. They know nothing of tb-itt, and their data is synthetic.

`python memory_programs.py NAME SIZE` prints the true growth in bytes a step, or the true peak of tensor memory.
"""

import functools
import json
import random
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, TensorDataset

Batches = Iterable[Any]


def mlp(width: int = 256) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(64, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 10)
    )


def cnn() -> nn.Module:
    blocks = [(nn.Conv2d(each, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU()) for each in (3, 16, 16)]
    return nn.Sequential(*sum(blocks, ()), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.head = nn.Embedding(1000, 64), nn.Linear(64, 10)
        self.layer = nn.TransformerEncoderLayer(64, 4, 256, batch_first=True)

    def forward(self, tokens: Tensor) -> Any:
        return self.head(self.layer(self.embed(tokens)).mean(1))


class Items(Dataset[Any]):
    def __init__(self, count: int, item: Callable[[int], Tensor]) -> None:
        self.count, self.item = count, item

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return self.item(index), index % 10


def rows(steps: int, batch: int, *shape: int) -> Batches:
    return DataLoader(Items(steps * batch, lambda index: torch.randn(shape)), batch)


def train(model: nn.Module, loader: Batches, epochs: int = 1, validation: Batches = ()) -> None:
    optimizer, history = torch.optim.Adam(model.parameters()), []
    for _ in range(epochs):
        model.train()
        for inputs, targets in loader:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(inputs), targets)
            loss.backward()
            optimizer.step()
            history.append(loss.item())
        model.eval()
        with torch.no_grad():
            outputs = [model(inputs) for inputs, _ in validation]
        del outputs


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def kept_losses(steps: int, as_sum: bool = False) -> float:
    """What a graph takes after its backward pass depends on the allocator, so the program measures that itself."""
    model = nn.Sequential(*(mlp(64)[:4] for _ in range(8)), nn.Linear(64, 10))
    optimizer, losses, total, sizes = torch.optim.SGD(model.parameters(), 0.01), [], torch.zeros(()), []
    for inputs, targets in rows(2 * steps, 32, 64):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), targets)
        loss.backward()
        optimizer.step()
        if as_sum:
            total = total + loss
        else:
            losses.append(loss)
        sizes.append(resident_bytes())
    later = sizes[len(sizes) // 4 :]
    return statistics.linear_regression(range(len(later)), later).slope


class Cached(Dataset[Any]):
    def __init__(self, count: int) -> None:
        self.count, self.cache = count, dict[int, Tensor]()

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        if index not in self.cache:
            self.cache[index] = torch.randn(64, 128)
        return self.cache[index].mean(1), index % 10


def endless_cache(steps: int) -> float:
    train(mlp(), DataLoader(Cached(steps * 16), 16))
    return 16 * 64 * 128 * 4


def copied_list(steps: int, epochs: int = 1) -> float:
    """Reading an item changes its reference count, and so copies its page."""
    batch = 128
    texts = [f"{index:03000}" for index in range(steps // epochs * batch)]
    items = Items(len(texts), lambda index: torch.full((64,), float(len(texts[index]))))
    train(mlp(1024), DataLoader(items, batch, num_workers=2), epochs)
    return batch * sys.getsizeof(texts[0])


def images(steps: int) -> float:
    train(cnn(), rows(steps // 4, 8, 3, 32, 32), 4, rows(4, 64, 3, 32, 32))
    return 0


def varying_lengths(steps: int) -> float:
    """With a long tail, so that ever longer batches keep coming."""
    lengths = [min(int(random.lognormvariate(3.4, 0.6)) + 2, 400) for _ in range(steps)]
    items = Items(steps * 8, lambda index: torch.randint(1000, (lengths[index // 8],)))
    train(Encoder(), DataLoader(items, 8))
    return 0


def bounded_cache(steps: int) -> float:
    load = functools.lru_cache(maxsize=steps * 8)(lambda index: torch.randn(64, 128))
    train(mlp(), DataLoader(Items(steps * 16, lambda index: load(index).mean(1)), 16))
    return 0


def tensor_workers(steps: int) -> float:
    data = TensorDataset(torch.randn(steps * 32, 64), torch.randint(10, (steps * 32,)))
    train(mlp(1024), DataLoader(data, 128, shuffle=True, num_workers=2), 4)
    return 0


def mapped_file(steps: int) -> float:
    """Resident memory rises all the way, with pages that the kernel can drop."""
    with tempfile.NamedTemporaryFile() as file:
        for _ in range(steps):
            file.write(bytes(16 * 64 * 64 * 4))
        file.flush()
        data = torch.from_file(file.name, size=steps * 16 * 64 * 64).view(-1, 64, 64)
        train(mlp(), DataLoader(Items(len(data), lambda index: data[index].mean(1)), 16))
    return 0


TENSOR_MODELS: dict[str, Callable[[], tuple[nn.Module, Tensor]]] = {
    "mlp": lambda: (mlp(1024), torch.randn(256, 64)),
    "cnn": lambda: (cnn(), torch.randn(16, 3, 32, 32)),
    "transformer": lambda: (Encoder(), torch.randint(1000, (16, 64))),
}


def tensor_peak(name: str, with_profiler: bool) -> float | None:
    model, inputs = TENSOR_MODELS[name]()
    optimizer = torch.optim.Adam(model.parameters())
    profiler = torch.profiler.profile(profile_memory=True, record_shapes=True, with_stack=True)
    for step, (batch, targets) in enumerate(
        DataLoader(
            TensorDataset(inputs, inputs.new_zeros(len(inputs)).long()),
            len(inputs),
            sampler=[*range(len(inputs))] * 4,
        )
    ):
        if with_profiler and step == 3:
            profiler.start()
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(batch), targets).backward()
        optimizer.step()
    if not with_profiler:
        return None
    profiler.stop()
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        profiler.export_memory_timeline(f"{scratch}/timeline.json", "cpu")
        _, sizes = json.loads(Path(scratch, "timeline.json").read_text())
    return float(max(map(sum, sizes)))


LEAKS: dict[str, Callable[[int], float]] = {
    "losses kept with their graphs": kept_losses,
    "losses added up with their graphs": functools.partial(kept_losses, as_sum=True),
    "a cache without a bound": endless_cache,
    "workers that copy a list": copied_list,
    "the same, made anew each epoch": functools.partial(copied_list, epochs=3),
}
HEALTHY: dict[str, Callable[[int], float]] = {
    "images, with evaluation": images,
    "varying lengths": varying_lengths,
    "a cache that fills": bounded_cache,
    "workers over tensors": tensor_workers,
    "a mapped file": mapped_file,
}

if __name__ == "__main__":
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    chosen, argument = sys.argv[1:]
    if chosen in TENSOR_MODELS:
        print(json.dumps(tensor_peak(chosen, argument == "profiler")))
    else:
        print(json.dumps((LEAKS | HEALTHY)[chosen](int(argument))))
