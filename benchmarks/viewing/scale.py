"""A run of 100 million slices beside smaller ones: ingest, cache size, queries and frames."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import Finished, call, python, tb_itt
from benchmarks.ratios import Ratio
from benchmarks.viewing.tab import tensorboard

_NAMES = 3000
_RANKS = 2
_PINNED_INGEST = """
import os, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[2])])
from tb_itt_plugin.cli import main
sys.exit(main(["ingest", sys.argv[1], "--workers", sys.argv[2]]))
"""


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    logdir, cache = scratch / "logs", scratch / "cache"
    epochs = max(round(50 * size), 10)
    for name, slow in ("small", True), ("small-baseline", False):
        call("benchmarks.workloads:record_varied", 10**6, logdir / name, _NAMES, slow)

    def replay(source: str, name: str, epochs: int) -> int:
        return int(call("benchmarks.replay:replay", logdir / source, logdir / name, epochs, _RANKS).answer)

    def ingest(name: str, cores: int) -> Finished:
        shutil.rmtree(cache, ignore_errors=True)
        return python("-c", _PINNED_INGEST, logdir / name, cores, TB_ITT_CACHE_DIR=cache)

    slices, medium_slices = replay("small", "large", epochs), replay("small", "medium", epochs // 10)
    replay("small-baseline", "large-baseline", epochs)
    runs = [(ingest("medium", 1), ingest("large", 1), ingest("large", 2)) for _ in range(2)]
    cache_bytes = sum(file.stat().st_size for file in cache.rglob("*.parquet"))
    _check_counts(logdir, cache, epochs * _RANKS)
    many = f"{slices / 1e6:.0f}M slices"
    costs = [(large.cpu_s / slices, medium.cpu_s / medium_slices) for medium, large, _ in runs]
    yield Ratio(f"Ingest, CPU time a slice: {many} / a tenth of them", "s", costs, at_most=1.3)
    yield Ratio(
        "Its peak memory, a worker / 512 MB", "bytes", [(own[2].peak_bytes, 512e6) for own in runs], 1
    )
    walls = [(one.wall_s, two.wall_s) for _, one, two in runs]
    yield Ratio(f"Its time for {_RANKS} ranks: one core / two", "s", walls, at_least=1.6)
    yield Ratio("Its cache / 8 bytes a slice", "bytes", [(cache_bytes, 8 * slices)], at_most=1)

    shutil.rmtree(logdir / "medium")
    tb_itt("ingest", logdir, cache=cache)
    sizes = [[logdir / name, logdir / f"{name}-baseline"] for name in ("large", "small")]
    for reopen, how in (False, ""), (True, ", with opening the run"):
        times = call(
            "benchmarks.viewing.inside:query_times", *sizes, 7, reopen, TB_ITT_CACHE_DIR=cache
        ).answer
        for what, pairs in times.items():
            yield Ratio(f"{what}{how}: {many} / 1M", "s", pairs, at_most=2)
    yield from _frames(logdir, cache, many)


def _check_counts(logdir: Path, cache: Path, repeats: int) -> None:
    large, small = (
        tb_itt("top", logdir / name, "--by", "op", "--format", "json", cache=cache)
        for name in ("large", "small")
    )
    if {row["name"]: row["count"] for row in large.answer["rows"]} != {
        row["name"]: row["count"] * repeats for row in small.answer["rows"]
    }:
        sys.exit("The large run's calls are not those of the recording that it repeats.")


def _frames(logdir: Path, cache: Path, many: str) -> Iterator[Ratio]:
    python("-m", "demo", "--logdir", logdir / "demo")
    # The large run is mostly pauses, so the wheel starts over one of its epochs.
    links = ["p.itt.run=large&p.itt.epoch=5", "p.itt.run=demo%2Fbaseline"]
    with tensorboard(logdir, cache) as (url, _):
        rounds = call("benchmarks.viewing.tab:frame_times", url, links, 3).answer
    yield Ratio(
        f"Pan and zoom, mean frame: {many} / demo", "s", [(a[0], b[0]) for a, b in rounds], at_most=1.5
    )
    yield Ratio("Its longest frame / the demo's", "s", [(a[1], b[1]) for a, b in rounds])
