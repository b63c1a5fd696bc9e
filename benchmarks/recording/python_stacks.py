"""What Python stacks add to a step, and how well they time a planted function."""

import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import call, tb_itt
from benchmarks.ratios import Ratio
from benchmarks.recording.sampling import STEPS, step_ratio

_PLANTED = Path(__file__).with_name("planted.py")
_PLACES = {"loop": "the loop", "dataset": "a dataset", "worker": "a worker"}
_POINTS = 3


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    for kind, steps in STEPS.items():
        rounds = max(round(100 * size), 2)
        times = call("benchmarks.workloads:stack_times", kind, rounds, steps, scratch / kind).answer
        yield step_ratio(f"{kind}: python_hz=50 / 0", times, "on", "off")
        # Steadier than the above, where a machine's noise is larger than the difference.
        pairs = [(statistics.fmean(times["sampler"]), statistics.fmean(times["sampled"]))]
        yield Ratio(f"Step, {kind}: the stack sampler's CPU time / the step's", "s", pairs, at_most=0.01)
    for place, words in _PLACES.items():
        # 40 seconds give 2,000 samples, and so a standard error of one point.
        pairs = [_shares_pct(place, 40 * size, scratch / place)]
        margin = round(_POINTS / pairs[0][1], 3)
        what = f"Share of a function in {words}: sampled / its stopwatch, within {_POINTS} points"
        yield Ratio(what, "%", pairs, at_most=1 + margin, at_least=1 - margin)


def _shares_pct(place: str, seconds: float, folder: Path) -> tuple[float, float]:
    run = folder / "run"
    watched = tb_itt("run", "-o", run, "--", sys.executable, _PLANTED, place, seconds, cache=folder).answer
    rows = json.loads(tb_itt("top", run, "--by", "python", "--format", "json", cache=folder).output)["rows"]
    sampled = {row["name"]: row["total_s"] for row in rows if row["metrics"]["file"] == str(_PLANTED)}
    return 100 * sampled.get("planted", 0) / sampled["train"], 100 * watched["planted"] / watched["train"]
