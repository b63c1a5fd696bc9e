"""What the closing summary adds to `tb-itt run`, counted from the program's last instruction."""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import python, tb_itt
from benchmarks.ratios import Ratio

_MOST_ADDED_S = 2.0
_START = """
import sys, time
from benchmarks import workloads
step = workloads.training_step("LSTM cell")[1]
"""
_COUNT = f"{_START}print(len(workloads._steps_for(int(sys.argv[1]), step)))"
_PROGRAM = f"""{_START}
for _ in range(int(sys.argv[1])):
    step()
print(time.time())
"""


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    """Every summary but the first also compares its launch with the one before."""
    ops = round(1_000_000 * size)
    steps = python("-c", _COUNT, ops).answer

    def closing_s(run: str, *flags: str) -> float:
        command = [sys.executable, "-c", _PROGRAM, steps]
        done = tb_itt("run", "-o", scratch / run, *flags, "--", *command, cache=scratch / "cache")
        return time.time() - float(done.answer)

    closing_s("summarised")
    pairs = [(closing_s("summarised"), closing_s("quiet", "--quiet")) for _ in range(5 if size >= 1 else 1)]
    yield Ratio(f"From the program's end at {ops:,} ops: with the summary / --quiet", "s", pairs)
    added_s = statistics.median(loud_s - quiet_s for loud_s, quiet_s in pairs)
    yield Ratio("What the summary adds / two seconds", "s", [(added_s, _MOST_ADDED_S)], at_most=1)
