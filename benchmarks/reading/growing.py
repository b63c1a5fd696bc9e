"""Reloading a run that has grown by a million slices, after a long past and after a short one."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call
from benchmarks.ratios import Ratio


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    recorded, long = scratch / "recorded", max(round(30 * size), 4)
    call("benchmarks.workloads:record_varied", 10**6, recorded, 3000)

    def reload_s(epochs: int, turn: int) -> float:
        run = scratch / f"{epochs}-{turn}"
        reload = call("benchmarks.viewing.inside:reload_s", recorded, run, epochs, TB_ITT_CACHE_DIR=scratch)
        shutil.rmtree(run)
        return float(reload.answer)

    pairs = [(reload_s(long, turn), reload_s(3, turn)) for turn in range(8)]
    yield Ratio(f"Reload with 1M new slices: after {long}M / after 3M", "s", pairs, at_most=1.1)
