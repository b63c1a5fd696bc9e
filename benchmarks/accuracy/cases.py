"""Records unedited programs whose right comparison is known, and counts the right verdicts."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.processes import call, tb_itt
from benchmarks.ratios import Ratio

_PROGRAMS = Path(__file__).parents[2] / "tests" / "loops" / "cases"
_ROUNDS = 2
_SLEEP_S = 0.1
# In this order, so that the runs of each pair follow one another.
_RUNS = {
    "awake": "between_steps.py 0",
    "asleep": f"between_steps.py {_SLEEP_S}",
    "sorted": "dynamic_padding.py sorted 1",
    "shuffled": "dynamic_padding.py shuffled 1",
    "reshuffled": "dynamic_padding.py shuffled 2",
}

Answer = dict[str, Any]


def _sleeps(answer: Answer) -> bool:
    cause = answer["causes"][0]
    return bool(
        (answer["verdict"], cause["name"], answer["gate_trips"]) == ("slower", "play_episode", True)
        and "blocked" in cause["text"]
        and abs(cause["step_delta_s"] / _SLEEP_S - 1) < 0.1
    )


def _has_longer_inputs(answer: Answer) -> bool:
    return bool(answer["verdict"] == "slower" and answer["causes"][0]["kind"] == "input_size")


def _is_unchanged(answer: Answer) -> bool:
    return bool(answer["verdict"] == "unchanged" and not answer["has_shape_change"])


# With the share of pairs that must be right. A run of one round is also compared with that of every other.
_PAIRS: list[tuple[str, str, Callable[[Answer], bool], float]] = [
    ("awake", "asleep", _sleeps, 1),
    ("sorted", "shuffled", _has_longer_inputs, 1),
    ("shuffled", "reshuffled", _is_unchanged, 0.75),
]


def answers(pairs: list[tuple[str, str]]) -> list[Answer]:
    from tb_itt_plugin.analysis.compare import compare
    from tb_itt_plugin.api.compare import public_answer
    from tb_itt_plugin.runs.paths import open_selection

    found = []
    for result in (compare(*map(open_selection, pair)) for pair in pairs):
        labels = {own.label for change in result.exact for own in change.differences}
        extra = {"gate_trips": result.is_slower_by(10), "has_shape_change": "Shapes" in labels}
        found.append(public_answer(result) | extra)
    return found


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    rounds, cache = range(max(round(_ROUNDS * size), 1)), scratch / "cache"
    for number in rounds:
        for name, case in _RUNS.items():
            program, *arguments = case.split()
            command = [sys.executable, _PROGRAMS / program, *arguments]
            tb_itt("run", "--quiet", "-o", scratch / f"{name}{number}", "--", *command, cache=cache)
    for first, second, is_right, least in _PAIRS:
        pairs = [(scratch / f"{first}{old}", scratch / f"{second}{new}") for old in rounds for new in rounds]
        found = call(answers, pairs, TB_ITT_CACHE_DIR=cache).answer
        for wrong in (own for own in found if not is_right(own)):
            print(f"Wrong: {wrong['headline']} Interval: {wrong['interval_s']}", file=sys.stderr)
        what = f"Right verdicts for `{_RUNS[first]}` against `{_RUNS[second]}`, of all pairs"
        yield Ratio(what, "count", [(sum(map(is_right, found)), len(found))], at_least=least)
