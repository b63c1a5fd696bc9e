"""TensorBoard's start, with the plugin and without."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.ratios import Ratio
from benchmarks.tab import tensorboard


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    def start_s(plugin: str) -> float:
        begin_s = time.perf_counter()
        with tensorboard(scratch, scratch, plugin):
            return time.perf_counter() - begin_s

    pairs = [(start_s("with"), start_s("without")) for _ in range(max(round(41 * size), 2))]
    yield Ratio("TensorBoard's start: with the plugin / without", "s", pairs, at_most=1.05)
