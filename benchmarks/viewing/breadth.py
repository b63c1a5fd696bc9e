"""Many runs, ranks, steps and people, each beside one, and first visits beside an earlier commit's."""

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks.processes import call
from benchmarks.ratios import Ratio
from benchmarks.viewing.earlier import COMMIT, NOW, checkout
from benchmarks.viewing.tab import tensorboard

_VIEWS = ("run", "overview", "advice", "table", "tree", "tracks", "trends")
_ROUNDS = 3


def _ask(url: str, query: str, **keys: str) -> Any:
    while True:
        with build_opener(ProxyHandler({})).open(
            f"{url}data/plugin/itt/v1/{query}?{urlencode(keys)}"
        ) as response:
            answer = json.load(response)
        if response.status == 200 and not answer.get("scanning"):
            return answer


def _visit_s(url: str, *runs: str) -> float:
    """One person to a run, all at once, from its first opening through its views."""
    start_s = time.perf_counter()
    with ThreadPoolExecutor(len(runs)) as people:
        list(people.map(lambda run: [_ask(url, view, run=run) for view in _VIEWS], runs))
    return time.perf_counter() - start_s


def _first_visits_s(logdir: Path, source: Path, ranks: int, steps: int) -> list[float]:
    """To the ranks and to the steps, with an empty cache. Last, a comparison with another run of as many steps."""
    with (
        tempfile.TemporaryDirectory(dir=logdir.parent) as cache,
        tensorboard(logdir, Path(cache), source=source) as (url, _),
    ):
        _visit_s(url, "0")
        times_s = [_visit_s(url, "ranks"), _visit_s(url, "steps")]
        _ask(url, "run", run="steps-again")
        start_s = time.perf_counter()
        comparison = _ask(url, "compare", base_run="steps", run="steps-again")
        times_s.append(time.perf_counter() - start_s)
        [step] = [row for row in _ask(url, "table", run="steps")["rows"] if row["name"] == "train_step"]
        if (len(_ask(url, "run", run="ranks")["ranks"]), step["count"], comparison["unit"]) != (
            ranks,
            steps,
            "train",
        ):
            sys.exit("Some ranks or steps are missing.")
    return times_s


def first_visits(logdir: Path, earlier: Path, ranks: int, steps: int) -> Iterator[Ratio]:
    rounds = [
        [_first_visits_s(logdir, source, ranks, steps) for source in (earlier, NOW)] for _ in range(_ROUNDS)
    ]
    targets = {f"Visiting {ranks} ranks": 4, f"Visiting {steps:,} steps": 4, "Comparing two such runs": None}
    for place, (what, at_least) in enumerate(targets.items()):
        pairs = [(then[place], now[place]) for then, now in rounds]
        yield Ratio(f"{what}: commit {COMMIT}, and now", "s", pairs, at_least=at_least)


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    logdir = scratch / "logs"
    runs, ranks, steps = max(round(200 * size), 14), max(round(64 * size), 2), round(1000 * size) * 100
    call("benchmarks.workloads:record_varied", 100_000, logdir / "0", 100)
    for run in range(1, runs):
        shutil.copytree(logdir / "0", logdir / str(run))
    call("benchmarks.replay:replay", logdir / "0", logdir / "ranks", 1, ranks)
    for name in ("steps", "steps-again"):
        call("benchmarks.workloads:record_short_steps", steps, logdir / name)
    yield from first_visits(logdir, checkout(scratch / "earlier"), ranks, steps)
    with tensorboard(logdir, scratch / "cache") as (url, _):
        _visit_s(url, "0")
        start_s = time.perf_counter()
        listed = _ask(url, "runs")["runs"]
        listing_s, one_s = time.perf_counter() - start_s, _visit_s(url, "1")
        against = "/ visiting a run of 100,000 slices"
        yield Ratio(f"Listing {len(listed)} runs {against}", "s", [(listing_s, one_s)])
        yield Ratio(
            "Ten people on ten such runs / one", "s", [(_visit_s(url, *map(str, range(2, 12))), one_s)]
        )
        yield Ratio("Ten people on one such run / one", "s", [(_visit_s(url, *["12"] * 10), one_s)])
        if len(listed) != runs + 3:
            sys.exit("Some runs are missing.")
