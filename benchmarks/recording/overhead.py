"""What recording adds to a step, to an op and to a step without ops."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call
from benchmarks.ratios import Ratio
from benchmarks.recording import abreast
from benchmarks.recording.sampling import STEPS, step_ratio
from tb_itt_plugin.model.settings import KEEPING_HEAP

_COLLECTORS = {
    "return_at_once": "a collector that returns at once",
    "read_the_counter": "one that reads the counter",
    "write_a_record": "one that also writes to memory",
    "names": "one that also looks names up",
    "collector": "our collector",
    "profile": "an open profile",
}
# Files grow in bursts, which only a mean takes in.
_MEANS, _ROUNDS_A_MEAN = 7, 20
_FIXED_COSTS = {
    "in an empty loop": (None, "auto"),
    "in an empty loop, every=N": (None, 10**9),
    "amid training": ("small transformer", "auto"),
    "amid training, every=N": ("small transformer", 10**9),
}


def every_op(kind: str, size: float) -> Iterator[Ratio]:
    pairs = abreast.measured(kind, ["every op"], 3, 2 * size)["every op"]
    yield from abreast.ratios(f"{kind}: every op / no profiler", pairs)
    times = call(
        "benchmarks.workloads:profiler_times", kind, max(round(20 * size), 2), 3 * STEPS[kind]
    ).answer
    yield step_ratio(f"{kind}: every op / torch.profiler with shapes", times, "ours", "torch", 1.05)
    yield step_ratio(f"{kind}: the same, without the recorder's threads", times, "ours alone", "torch alone")


def one_op(kind: str, size: float) -> Iterator[Ratio]:
    rounds = max(round(_ROUNDS_A_MEAN * size), 1)
    ops, times = call(
        "benchmarks.recording.op_controls:op_times", kind, _MEANS * rounds, **KEEPING_HEAP
    ).answer

    def added_s(mode: str) -> list[float]:
        each = [(own - plain) / ops for own, plain in zip(times[mode], times["plain"], strict=True)]
        return [statistics.mean(each[first : first + rounds]) for first in range(0, len(each), rounds)]

    for mode, name in _COLLECTORS.items():
        pairs = list(zip(added_s(mode), added_s("emit_itt"), strict=True))
        what = f"An op, {kind}: {name} / emit_itt with no collector"
        yield Ratio(what, "s", pairs, 1.4 if mode == "profile" else None)


def fixed_costs(size: float) -> Iterator[Ratio]:
    for what, (job, every) in _FIXED_COSTS.items():
        time_s = call("benchmarks.recording.fixed_cost:of_a_step", job, every, size).answer
        yield Ratio(f"Fixed cost of a step without ops, {what} / 30 µs", "s", [(time_s, 30e-6)], 1)
    for what, time_s in call(
        "benchmarks.recording.fixed_cost:of_controls", "small transformer", size
    ).answer.items():
        yield Ratio(f"Amid training, {what} / 30 µs", "s", [(time_s, 30e-6)])


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    for kind in STEPS:
        yield from every_op(kind, size)
        yield from one_op(kind, size)
    yield from fixed_costs(size)
