"""TensorBoard's start, with the plugin and without."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.ratios import Ratio
from benchmarks.viewing.tab import tensorboard


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    def start_s(plugin: str) -> float:
        begin_s = time.perf_counter()
        with tensorboard(scratch, scratch, plugin):
            return time.perf_counter() - begin_s

    pairs = []
    for turn in range(max(round(60 * size), 2)):
        times = {plugin: start_s(plugin) for plugin in ("with", "without")[:: 1 if turn % 2 else -1]}
        pairs.append((times["with"], times["without"]))
    yield Ratio("TensorBoard's start: with the plugin / without", "s", pairs, at_most=1.05)
