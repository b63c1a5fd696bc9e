"""From the end of training to the first op table, and the memory that it takes."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call, tb_itt
from benchmarks.ratios import Ratio

_KIND = "LSTM cell"
_RECORD = "benchmarks.workloads:record"


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    ops = round(1_000_000 * size)
    times, floors, peaks, growth = [], [], [], []
    for repeat in range(3):
        run = scratch / f"run-{repeat}"
        training = call(_RECORD, _KIND, ops, run)
        top, again = (
            tb_itt("top", run, "--by", "op", "--format", "json", cache=scratch / "cache") for _ in range(2)
        )
        theirs = call("benchmarks.workloads:torch_table", _KIND, ops)
        their_s, their_calls = theirs.answer
        our_calls = {row["name"]: row["count"] for row in top.answer["rows"]}
        if our_calls["aten::addmm"] != their_calls["aten::addmm"]:
            sys.exit("The two tables disagree on the calls of aten::addmm.")
        times.append((their_s, training.answer + top.wall_s))
        floors.append((their_s, training.answer + again.wall_s))
        peaks.append((max(training.peak_bytes, top.peak_bytes), theirs.peak_bytes))
        growth.append(
            (call(_RECORD, _KIND, 5 * ops, scratch / f"long-{repeat}").peak_bytes, training.peak_bytes)
        )
    yield Ratio(f"First op table at {ops:,} ops: torch.profiler / tb-itt", "s", times, at_least=100)
    yield Ratio("The same, if ingest took no time", "s", floors)
    yield Ratio("Its peak memory: tb-itt / torch.profiler", "bytes", peaks, at_most=0.1)
    yield Ratio(f"Training's peak memory: {5 * ops:,} ops / {ops:,} ops", "bytes", growth, at_most=1.02)
