"""Ingest of one large capture on one core and on two. Starting Python and its imports count."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.processes import Finished, call, python
from benchmarks.ratios import Ratio

_PINNED_TOP = """
import os, sys
usable = sorted(os.sched_getaffinity(0))
os.sched_setaffinity(0, [usable[int(place)] for place in sys.argv.pop()])
from tb_itt_plugin.cli import program
sys.exit(program())
"""


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    recorded, run = scratch / "recorded", scratch / "run"
    call("benchmarks.workloads:record_varied", 10**6, recorded, 3000)
    slices = call("benchmarks.replay:replay", recorded, run, max(round(50 * size), 1)).answer

    def table(cores: str) -> Finished:
        cache = scratch / f"cache-{cores}"
        shutil.rmtree(cache, ignore_errors=True)
        return python(
            "-c", _PINNED_TOP, "top", run, "--by", "op", "--format", "json", cores, TB_ITT_CACHE_DIR=cache
        )

    pairs, apart = [], []
    for _ in range(3):
        pairs.append((table("0"), table("01")))
        with ThreadPoolExecutor(2) as both:
            apart.append((pairs[-1][0].wall_s, sum(own.wall_s for own in both.map(table, "01")) / 4))
    if any(one.answer != two.answer for one, two in pairs):
        raise SystemExit("One core and two give different tables.")
    what = f"One capture of {slices / 1e6:.0f}M slices to its table"
    yield Ratio(
        f"{what}: one core / two", "s", [(one.wall_s, two.wall_s) for one, two in pairs], at_least=1.7
    )
    yield Ratio("The most that two cores give: one alone / half of one beside another", "s", apart)
    yield Ratio("CPU time: two cores / one", "s", [(two.cpu_s, one.cpu_s) for one, two in pairs])
    yield Ratio(
        "Its peak memory on two / 512 MB", "bytes", [(two.peak_bytes, 512e6) for _, two in pairs], at_most=1
    )
