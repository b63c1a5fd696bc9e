"""What recording adds to a step."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call
from benchmarks.ratios import Ratio

_STEPS = {"CNN": 6, "transformer": 20, "LSTM cell": 20}
_STEP_TIMES = "benchmarks.workloads:step_times"


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    rounds = max(round(50 * size), 2)
    for kind, steps in _STEPS.items():
        # Neighbours here run back to back.
        modes = ["torch", "ours", "unsampled", "plain", "timer"]
        times = call(_STEP_TIMES, kind, modes, rounds, steps).answer
        for what, first, second, at_most in (
            ("every op / no profiler", "ours", "plain", None),
            ("every op / torch.profiler with shapes", "ours", "torch", 1.05),
            ("sampling on / off", "ours", "unsampled", 1.03),
            ("the kernel's timer alone / no profiler", "timer", "plain", None),
        ):
            pairs = list(zip(times[first], times[second], strict=True))
            yield Ratio(f"Step, {kind}: {what}", "s", pairs, at_most)
    times = call(_STEP_TIMES, "LSTM cell", ["plain", "every 50"], rounds, 50).answer
    pairs = list(zip(times["every 50"], times["plain"], strict=True))
    yield Ratio("Step, LSTM cell: every=50 with sampling / no profiler", "s", pairs, 1.03)
