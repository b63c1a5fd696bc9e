"""From the end of training to the first op table, and the memory that it takes."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call, tb_itt
from benchmarks.ratios import Ratio

_KIND = "LSTM cell"
_OURS = "benchmarks.reading.followed"
_PAIRS = 2


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    ops, cache = round(1_000_000 * size), scratch / "cache"
    # A machine's first profile in three days also measures its roofs.
    call("benchmarks.workloads:record", _KIND, 50_000, scratch / "first", TB_ITT_CACHE_DIR=cache)
    times, unfollowed, peaks = [], [], []
    for repeat in range(_PAIRS):
        run = scratch / f"run-{repeat}"
        ours = call(f"{_OURS}:first_table", _KIND, ops, run, TB_ITT_CACHE_DIR=cache).answer
        cold = tb_itt("top", run, "--by", "op", "--format", "json", cache=scratch / "empty")
        theirs = call("benchmarks.workloads:torch_table", _KIND, ops)
        their_s, their_calls = theirs.answer
        if ours["table"] != cold.answer:
            sys.exit("The table that was read beside training is not that of a plain ingest.")
        if {row["name"]: row["count"] for row in cold.answer["rows"]}["aten::addmm"] != their_calls[
            "aten::addmm"
        ]:
            sys.exit("The two tables disagree on the calls of aten::addmm.")
        times.append((their_s, ours["table_s"]))
        unfollowed.append((their_s, ours["closing_s"] + cold.wall_s))
        peaks.append(
            (max(ours["training_bytes"] + ours["follower_bytes"], cold.peak_bytes), theirs.peak_bytes)
        )
    yield Ratio(f"First op table at {ops:,} ops: torch.profiler / tb-itt", "s", times, at_least=100)
    yield Ratio("The same, if nothing was read beside training", "s", unfollowed)
    yield Ratio("Peak memory: training and its follower / torch.profiler", "bytes", peaks, at_most=0.1)

    long = call(f"{_OURS}:step_times", _KIND, 5 * ops, scratch / "long", TB_ITT_CACHE_DIR=cache)
    growth = [(long.peak_bytes, ours["training_bytes"])]
    yield Ratio("A step while the follower works / while it is stopped", "s", long.answer)
    yield Ratio(f"Training's peak memory: {5 * ops:,} ops / {ops:,} ops", "bytes", growth, at_most=1.02)
