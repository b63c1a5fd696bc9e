"""What recording adds to a step."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call
from benchmarks.ratios import Ratio

# About a tenth of a second of each.
STEPS = {"CNN": 2, "transformer": 5, "LSTM cell": 5}
_STEP_TIMES = "benchmarks.workloads:step_times"


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    rounds = max(round(30 * size), 2)
    for kind, steps in STEPS.items():
        # Neighbours here run back to back.
        times = call(_STEP_TIMES, kind, ["torch", "ours", "plain"], rounds, 3 * steps).answer
        yield step_ratio(f"{kind}: every op / no profiler", times, "ours", "plain")
        yield step_ratio(f"{kind}: every op / torch.profiler with shapes", times, "ours", "torch", 1.05)
    modes = ["every 50", "plain", "every 50, unsampled"]
    times = call(_STEP_TIMES, "LSTM cell", modes, 2 * rounds, 50).answer
    yield step_ratio("LSTM cell: every=50 with sampling / no profiler", times, "every 50", "plain", 1.03)
    yield step_ratio("LSTM cell: every=50 without it / no profiler", times, "every 50, unsampled", "plain")


def step_ratio(
    what: str, times: dict[str, list[float]], first: str, second: str, at_most: float | None = None
) -> Ratio:
    return Ratio(f"Step, {what}", "s", list(zip(times[first], times[second], strict=True)), at_most)
