"""From a torch.profiler trace to its op table: tb-itt beside torch-tb-profiler.

    python -m benchmarks.json_trace [--events 1000000] [--repeats 3] [--trace FILE]

The two take turns, each time in a fresh process, and tb-itt with an empty cache. Start-up is included. Both find
the trace in the operating system's file cache. Exits with 1 if a target is missed.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import Finished, call, python, tb_itt

PEER = "torch-tb-profiler==0.4.3"
TARGET_SPEED_UP = 20
TARGET_MEMORY_SHARE = 0.25
FIGURES = (("wall_s", "Wall time, s", 1), ("cpu_s", "CPU time, s", 1), ("peak_bytes", "Peak memory, MB", 1e6))
# torch-tb-profiler merges an op that calls its namesake, which these never do.
COMPARED_OPS = ("aten::addmm", "aten::sigmoid_", "aten::tanh")

# What its loader's worker does. Calling that directly spares it the pickling of the result to its parent.
_THEIRS = """
import json, sys
from torch_tb_profiler.profiler.data import RunProfileData
from torch_tb_profiler.profiler.run_generator import RunGenerator
data = RunProfileData.parse("worker", None, sys.argv[1], sys.argv[2])
table = RunGenerator("worker", None, data).generate_run_profile().operation_table_by_name["data"]
print(json.dumps({"rows": [{"name": row["name"], "count": row["calls"]} for row in table]}))
"""


def record(path: str, events: int) -> None:
    """Trains an LSTM cell on one thread until about that many ops have run."""
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
    cell, inputs = torch.nn.LSTMCell(32, 32), torch.randn(16, 8, 32)
    optimizer = torch.optim.SGD(cell.parameters(), lr=0.01)

    def step() -> None:
        with torch.profiler.record_function("train_step"):
            optimizer.zero_grad()
            state = cell(inputs[0])
            for row in inputs[1:]:
                state = cell(row, state)
            state[0].sum().backward()
            optimizer.step()

    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities) as one_step:
        step()
    with torch.profiler.profile(activities=activities) as profiler:
        for _ in range(-(-events // len(one_step.events() or ()))):
            step()
    profiler.export_chrome_trace(path)


def calls(finished: Finished) -> dict[str, int]:
    return {row["name"]: row["count"] for row in finished.answer["rows"]}


def compare(trace: Path, repeats: int, scratch: Path) -> list[tuple[Finished, Finished]]:
    # Installed apart, since it would add its tab to every TensorBoard of this environment.
    peer = scratch / "peer"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(peer), PEER],
        check=True,
    )
    pairs = []
    for repeat in range(repeats):
        ours = tb_itt("top", trace, "--by", "op", "--format", "json", cache=scratch / f"cache-{repeat}")
        theirs = python("-c", _THEIRS, trace, scratch, PYTHONPATH=peer)
        if differing := [op for op in COMPARED_OPS if calls(ours).get(op) != calls(theirs).get(op)]:
            sys.exit(f"The two tables disagree on the calls of {', '.join(differing)}.")
        print(f"Repeat {repeat + 1}: {ours.wall_s:.2f} s and {theirs.wall_s:.2f} s", file=sys.stderr)
        pairs.append((ours, theirs))
    return pairs


def report(pairs: list[tuple[Finished, Finished]]) -> bool:
    """Tells whether the targets are met."""
    print(f"{'Median':<16}{'tb-itt':>10}{'torch-tb-profiler':>20}   Ratio (lowest to highest)")
    medians = {}
    for field, heading, scale in FIGURES:
        ours, theirs = ([getattr(pair[side], field) / scale for pair in pairs] for side in (0, 1))
        ratios = [their / our for our, their in zip(ours, theirs, strict=True)]
        medians[field] = statistics.median(ratios)
        print(
            f"{heading:<16}{statistics.median(ours):>10.2f}{statistics.median(theirs):>20.2f}   "
            f"{medians[field]:.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
        )
    targets = {
        f"{TARGET_SPEED_UP} times faster": min(medians["wall_s"], medians["cpu_s"]) >= TARGET_SPEED_UP,
        f"{TARGET_MEMORY_SHARE:.0%} of the memory": 1 / medians["peak_bytes"] <= TARGET_MEMORY_SHARE,
    }
    for target, met in targets.items():
        print(f"Target at one million events, {target}: {'met' if met else 'MISSED'}")
    return all(targets.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=1_000_000, help="how many ops to record")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--trace", type=Path, help="keep the trace here, and reuse it if it exists")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trace = args.trace or Path(folder, "worker.pt.trace.json")
        if not trace.exists():
            call("benchmarks.json_trace:record", trace, args.events)
        pairs = compare(trace, args.repeats, Path(folder))
        print(f"{sum(calls(pairs[0][0]).values()):,} ops in {trace.stat().st_size / 1e6:,.0f} MB of JSON")
    return 0 if report(pairs) else 1


if __name__ == "__main__":
    sys.exit(main())
