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
    times, unfollowed, peaks = [], [], []
    for repeat in range(_PAIRS):
        run = scratch / f"run-{repeat}"
        training = call("benchmarks.workloads:first_table", _KIND, ops, run, TB_ITT_CACHE_DIR=cache)
        closing_s, table_s, table = training.answer
        cold = tb_itt("top", run, "--by", "op", "--format", "json", cache=scratch / "empty")
        theirs = call("benchmarks.workloads:torch_table", _KIND, ops)
        their_s, their_calls = theirs.answer
        if table != cold.answer:
            sys.exit("The table that the follower read is not that of a plain ingest.")
        if {row["name"]: row["count"] for row in cold.answer["rows"]}["aten::addmm"] != their_calls[
            "aten::addmm"
        ]:
            sys.exit("The two tables disagree on the calls of aten::addmm.")
        times.append((their_s, table_s))
        unfollowed.append((their_s, closing_s + cold.wall_s))
        peaks.append((training.peak_bytes + cold.peak_bytes, theirs.peak_bytes))
    long = call(_RECORD, _KIND, 5 * ops, scratch / "long", TB_ITT_CACHE_DIR=cache)
    yield Ratio(f"First op table at {ops:,} ops: torch.profiler / tb-itt", "s", times, at_least=100)
    yield Ratio("The same, with closing and `top` on an empty cache in turn", "s", unfollowed)
    yield Ratio(
        "Peak memory of training and ingest together: tb-itt / torch.profiler", "bytes", peaks, at_most=0.1
    )
    growth = [(long.peak_bytes, training.peak_bytes)]
    yield Ratio(f"Training's peak memory: {5 * ops:,} ops / {ops:,} ops", "bytes", growth, at_most=1.02)
