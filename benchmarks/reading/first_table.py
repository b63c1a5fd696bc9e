"""From the end of training to the first op table, and the memory that it takes."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call, tb_itt
from benchmarks.ratios import Ratio

_KIND = "LSTM cell"
_RECORD = "benchmarks.workloads:record"
_PAIRS = 2


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    ops, cache = round(1_000_000 * size), scratch / "cache"
    # A machine's first profile in three days also measures its roofs.
    call(_RECORD, _KIND, 50_000, scratch / "first", TB_ITT_CACHE_DIR=cache)
    times, peaks = [], []
    for repeat in range(_PAIRS):
        run = scratch / f"run-{repeat}"
        training = call(_RECORD, _KIND, ops, run, TB_ITT_CACHE_DIR=cache)
        top = tb_itt("top", run, "--by", "op", "--format", "json", cache=scratch / "empty")
        theirs = call("benchmarks.workloads:torch_table", _KIND, ops)
        their_s, their_calls = theirs.answer
        calls = {row["name"]: row["count"] for row in top.answer["rows"]}
        if calls["aten::addmm"] != their_calls["aten::addmm"]:
            sys.exit("The two tables disagree on the calls of aten::addmm.")
        times.append((their_s, training.answer + top.wall_s))
        peaks.append((max(training.peak_bytes, top.peak_bytes), theirs.peak_bytes))
    long = call(_RECORD, _KIND, 5 * ops, scratch / "long", TB_ITT_CACHE_DIR=cache)
    yield Ratio(f"First op table at {ops:,} ops: torch.profiler / tb-itt", "s", times, at_least=100)
    yield Ratio("Peak memory: tb-itt / torch.profiler", "bytes", peaks, at_most=0.1)
    growth = [(long.peak_bytes, training.peak_bytes)]
    yield Ratio(f"Training's peak memory: {5 * ops:,} ops / {ops:,} ops", "bytes", growth, at_most=1.02)
