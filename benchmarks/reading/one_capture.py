"""Ingest of one large capture on one core and on two. Starting Python and its imports count."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import Finished, call, python
from benchmarks.ratios import Ratio

_PINNED_TOP = """
import os, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv.pop())])
from tb_itt_plugin.cli import program
sys.exit(program())
"""


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    recorded, run, cache = scratch / "recorded", scratch / "run", scratch / "cache"
    call("benchmarks.workloads:record_varied", 10**6, recorded, 3000)
    slices = call("benchmarks.replay:replay", recorded, run, max(round(50 * size), 1)).answer

    def table(cores: int) -> Finished:
        shutil.rmtree(cache, ignore_errors=True)
        return python(
            "-c", _PINNED_TOP, "top", run, "--by", "op", "--format", "json", cores, TB_ITT_CACHE_DIR=cache
        )

    pairs = [(table(1), table(2)) for _ in range(3)]
    if any(one.answer != two.answer for one, two in pairs):
        raise SystemExit("One core and two give different tables.")
    what = f"One capture of {slices / 1e6:.0f}M slices to its table"
    yield Ratio(
        f"{what}: one core / two", "s", [(one.wall_s, two.wall_s) for one, two in pairs], at_least=1.7
    )
    yield Ratio(
        "Its peak memory on two / 512 MB", "bytes", [(two.peak_bytes, 512e6) for _, two in pairs], at_most=1
    )
