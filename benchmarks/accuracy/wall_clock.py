"""The parts of the wall clock, against stopwatches that owe nothing to the recorder, on unedited programs."""

import json
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.processes import call, tb_itt
from benchmarks.ratios import Ratio

_PROGRAMS = Path(__file__).parents[2] / "tests" / "loops" / "cases"
_STOPWATCH = Path(__file__).with_name("stopwatch.py")
_CASES = (
    "between_steps.py 0.1",
    "between_steps.py 0",
    "dynamic_padding.py shuffled 1",
    "false_epochs.py",
    "long_batch.py 4000",
    "no_loader.py",
    "quantized.py",
    "../../harmless/sparse_backward.py",
    "two_models.py",
)


def _lifetime_s(pipe: Path) -> float:
    """Opening a named pipe returns as the program's shell opens it, and reading ends when the program has gone."""
    with pipe.open("rb") as held:
        start_s = time.perf_counter()
        held.read()
        return time.perf_counter() - start_s


def parts_s(run: str) -> dict[str, float]:
    from tb_itt_plugin.analysis.steps.wall_clock import wall_clock
    from tb_itt_plugin.runs.paths import open_selection

    clock = wall_clock(open_selection(run))
    # With no steps there is no loop, and the case fails.
    loop_s = sum(phase.elapsed_s for phase in clock.phases)
    return {"whole_s": sum(time_s or 0 for time_s in clock.parts_s.values()), "loop_s": loop_s}


def _pairs(case: str, folder: Path) -> dict[str, tuple[float, float]]:
    program, *arguments = case.split()
    run, pipe, loop = folder / "run", folder / "alive", folder / "loop.json"
    folder.mkdir()
    os.mkfifo(pipe)
    command = [
        "sh",
        "-c",
        'exec 9>"$0"; exec "$@"',
        pipe,
        sys.executable,
        _STOPWATCH,
        loop,
        _PROGRAMS / program,
    ]
    with ThreadPoolExecutor(1) as watcher:
        lifetime = watcher.submit(_lifetime_s, pipe)
        try:
            tb_itt("run", "-o", run, "--", *command, *arguments, cache=folder)
        finally:
            # Frees the watcher, if the program never started.
            os.close(os.open(pipe, os.O_RDWR))
    watched = {"whole_s": lifetime.result(), **json.loads(loop.read_text())}
    ours = call(parts_s, run, TB_ITT_CACHE_DIR=folder).answer
    return {key: (ours[key], watched[key]) for key in ours}


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    for index, case in enumerate(_CASES[: max(round(len(_CASES) * size), 1)]):
        tries = [_pairs(case, scratch / f"{index}-{turn}") for turn in range(max(round(3 * size), 1))]
        for key, what in (("whole_s", "all parts / the process"), ("loop_s", "steps and gaps / the loop")):
            yield Ratio(
                f"`{case.rpartition('/')[2]}`: {what}",
                "s",
                [own[key] for own in tries],
                at_most=1.02,
                at_least=0.98,
            )
