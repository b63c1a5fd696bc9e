"""What sampling adds to a step, and how much of that is the kernel's timer."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call
from benchmarks.ratios import Ratio

# About a tenth of a second of each.
STEPS = {"CNN": 2, "transformer": 5, "LSTM cell": 5}


def step_ratio(
    what: str, times: dict[str, list[float]], first: str, second: str, at_most: float | None = None
) -> Ratio:
    return Ratio(f"Step, {what}", "s", list(zip(times[first], times[second], strict=True)), at_most)


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    for kind, steps in STEPS.items():
        times = call("benchmarks.workloads:sampling_times", kind, max(round(200 * size), 2), steps).answer
        yield step_ratio(f"{kind}: sampling on / off", times, "on", "off", 1.03)
        yield step_ratio(f"{kind}: the kernel's timer alone / off", times, "timer", "off")
