"""What sampling adds to a step, and how much of that is the kernel's timer."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call
from benchmarks.ratios import Ratio
from benchmarks.recording.overhead import STEPS, step_ratio


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    for kind, steps in STEPS.items():
        times = call("benchmarks.workloads:sampling_times", kind, max(round(200 * size), 2), steps).answer
        yield step_ratio(f"{kind}: sampling on / off", times, "on", "off", 1.03)
        yield step_ratio(f"{kind}: the kernel's timer alone / off", times, "timer", "off")
