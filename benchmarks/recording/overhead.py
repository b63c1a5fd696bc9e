"""What recording adds to a step."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call
from benchmarks.ratios import Ratio
from benchmarks.recording import abreast

# About a tenth of a second of each.
STEPS = {"CNN": 2, "transformer": 5, "LSTM cell": 5}
_FIXED_COSTS = {
    "in an empty loop": (None, "auto"),
    "in an empty loop, every=N": (None, 10**9),
    "amid training": ("small transformer", "auto"),
    "amid training, every=N": ("small transformer", 10**9),
}
_STEP_TIMES = "benchmarks.workloads:step_times"


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    rounds = max(round(30 * size), 2)
    for kind, steps in STEPS.items():
        # Neighbours here run back to back.
        times = call(_STEP_TIMES, kind, ["torch", "ours", "plain"], rounds, 3 * steps).answer
        yield step_ratio(f"{kind}: every op / no profiler", times, "ours", "plain")
        yield step_ratio(f"{kind}: every op / torch.profiler with shapes", times, "ours", "torch", 1.05)
    for kind in STEPS:
        yield _op_ratio(kind, size)
    for what, (job, every) in _FIXED_COSTS.items():
        time_s = call("benchmarks.workloads:fixed_cost", job, every, size).answer
        yield Ratio(f"Fixed cost of a step without ops, {what} / 30 µs", "s", [(time_s, 30e-6)], 1)


def _op_ratio(kind: str, size: float) -> Ratio:
    """Each in a process of its own, since torch looks for a collector only once."""
    added = []
    for route in ("ops", "emit_itt"):
        pairs = call(abreast.step_times, kind, [route], 3, 2 * size, **abreast.STEADY_HEAP).answer[route]
        added.append([with_it / without - 1 for with_it, without in pairs])
    what = f"Share that ops add, {kind}: tb-itt / emit_itt with no collector"
    return Ratio(what, "", list(zip(*added, strict=True)), 1.4)


def step_ratio(
    what: str, times: dict[str, list[float]], first: str, second: str, at_most: float | None = None
) -> Ratio:
    return Ratio(f"Step, {what}", "s", list(zip(times[first], times[second], strict=True)), at_most)
