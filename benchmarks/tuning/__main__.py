"""Scores `tb-itt tune` by the share that its command wins back of what the best of a grid saves.

All times in the score are the program's own, from fresh processes in turn. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.processes import python, tb_itt
from benchmarks.tuning.cases import CASES, GOOD, GRID_VARIABLES, Case, grid_flags

_TARGET = 0.9
_BUDGET_S = 70
_GRID_S, _FINAL_S = 0.15, 0.8  # Of timed epochs.
_FINALISTS, _ROUNDS = 2, 3
_PROGRAM = [sys.executable, str(Path(__file__).with_name("program.py"))]


def _words(case: Case, flags: str, variables: dict[str, str]) -> list[str]:
    given = [f"{name}={value}" for name, value in variables.items()]
    return ["env", *given, *_PROGRAM, *case.work.split(), *flags.split()]


def _search_grid(case: Case) -> list[dict[str, Any]]:
    """The fastest first."""
    points, flags = [], grid_flags(len(os.sched_getaffinity(0)))
    for variables in GRID_VARIABLES:
        calls = [f"{case.work} {own} --seconds {_GRID_S}" for own in flags]
        times = python("-m", "benchmarks.tuning.grid", *calls, **variables).output.split()
        points += [
            {"step_s": float(time), "flags": own, "variables": variables}
            for own, time in zip(flags, times, strict=True)
        ]
    return sorted(points, key=lambda point: point["step_s"])


def _tune(case: Case, trials: Path) -> Any:
    command = _words(case, f"{case.flags} --seconds 3600", case.variables)
    with tempfile.TemporaryDirectory(prefix="tb-itt-benchmark-") as cache:
        flags = ("--budget", _BUDGET_S, "--format", "json", "-o", trials)
        done = tb_itt("tune", *flags, "--", *command, cache=Path(cache))
    return json.loads(done.output) | {"wall_s": done.wall_s}


def _measure_afresh(case: Case, grid: list[dict[str, Any]], tuned: Any) -> dict[str, list[float]]:
    lines = {"baseline": shlex.join(_words(case, case.flags, case.variables))}
    for place, point in enumerate(grid[:_FINALISTS]):
        lines[f"grid {place}"] = shlex.join(_words(case, point["flags"], point["variables"]))
    if tuned["best"]:
        lines["tune"] = tuned["best"]["command"]
    times_s: dict[str, list[float]] = {name: [] for name in lines}
    for _ in range(_ROUNDS):
        for name, line in lines.items():
            done = subprocess.run(f"{line} --seconds {_FINAL_S}", shell=True, capture_output=True, check=True)
            times_s[name].append(float(done.stdout))
    return times_s


def _kept(file: Path, measure: Callable[[], Any]) -> Any:
    if not file.exists():
        file.write_text(json.dumps(measure(), indent=1))
    return json.loads(file.read_text())


def _score(name: str, folder: Path) -> bool:
    case = CASES[name]
    tuned = _kept(folder / f"{name}.tune.json", lambda: _tune(case, folder / f"{name}.trials"))
    grid = _kept(folder / f"{name}.grid.json", lambda: _search_grid(case))
    fresh = _kept(folder / f"{name}.fresh.json", lambda: _measure_afresh(case, grid, tuned))
    times_s = {key: statistics.median(own) for key, own in fresh.items()}
    before_s, best = times_s["baseline"], tuned["best"]
    grid_s, place = min((times_s[f"grid {place}"], place) for place in range(_FINALISTS))
    tuned_s = times_s.get("tune", before_s)
    if name == GOOD:
        is_met, score = best is None, "claims a gain" if best else "claims nothing"
    elif grid_s >= before_s:
        is_met, score = False, "the grid found no gain on this machine"
    else:
        share = (before_s - tuned_s) / (before_s - grid_s)
        is_met, score = share >= _TARGET, f"wins back {share:.0%}"
    variables = " ".join(f"{key}={value}" for key, value in grid[place]["variables"].items())
    claim = (
        f"{best['change']} (said {best['speedup']:.2f}x, is {before_s / tuned_s:.2f}x)" if best else "nothing"
    )
    print(f"{'met   ' if is_met else 'MISSED'} {name}: {score}. A step took {1000 * before_s:.1f} ms.")
    print(f"  grid {1000 * grid_s:6.1f} ms, of {len(grid)} points: {grid[place]['flags']} {variables}")
    print(f"  tune {1000 * tuned_s:6.1f} ms, in {tuned['wall_s']:.0f} s: {claim}", flush=True)
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tuning", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CASES))
    parser.add_argument(
        "--results",
        type=Path,
        default=Path(tempfile.gettempdir(), "tb-itt-tuning"),
        help="what is there already is not measured again (default: %(default)s)",
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(CASES):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("The programs need two CPUs.")
    args.results.mkdir(parents=True, exist_ok=True)
    results = [_score(name, args.results) for name in args.names or CASES]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
