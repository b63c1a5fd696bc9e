"""The HTML export of the demo and of two synthetic traces with many names, beside an earlier commit's."""

import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.processes import Finished, call, python
from benchmarks.ratios import Ratio
from benchmarks.viewing.earlier import COMMIT, NOW, checkout, with_code_of

_NAMES = 50_000
_STEPS = 10
_MOST_BYTES = 500e6
_PROGRAM = "import sys; from tb_itt_plugin.cli import program; sys.exit(program())"


def write_trace(path: str, names: int, seed: int) -> None:
    """Synthetic. Each name is called once, in one of a few steps."""
    durations, events, now_us = random.Random(seed), [], 0

    def add(name: str, category: str, start_us: int) -> None:
        place = {"pid": 1, "tid": 1, "ts": start_us, "dur": now_us - start_us}
        events.append({"ph": "X", "name": name, "cat": category, **place})

    for step in range(_STEPS):
        step_start_us = now_us
        for number in range(step, names, _STEPS):
            start_us = now_us + 1
            now_us = start_us + durations.randint(5, 50)
            add(f"kernel_{number}", "cpu_op", start_us)
        now_us += 1
        add(f"ProfilerStep#{step}", "user_annotation", step_start_us)
    Path(path).write_text(json.dumps({"traceEvents": events}))


def _export(source: Path, runs: list[Path], cache: Path) -> Finished:
    """Of runs that are in the cache, with the code in `source`."""

    def tb_itt(*arguments: object) -> Finished:
        return python("-P", "-c", _PROGRAM, *arguments, **with_code_of(source, cache))

    for run in runs:
        tb_itt("top", run)
    return tb_itt("export", *runs, "-o", cache / "report.html")


def _peak_of_all_bytes(runs: list[Path], cache: Path) -> int:
    """Of the export's processes together, with shared pages counted once. Looking slows them, so it is not timed."""
    command = [sys.executable, "-P", "-c", _PROGRAM, "export", *map(str, runs), "-o", f"{cache}/report.html"]
    environment, peak_kb = {**os.environ, **with_code_of(NOW, cache)}, 0
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as export:
        while export.poll() is None:
            with suppress(OSError):
                pids = [
                    export.pid,
                    *Path(f"/proc/{export.pid}/task/{export.pid}/children").read_text().split(),
                ]
                sizes = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
                # Libraries count in full, although other programs have them too.
                files_kb = [
                    int(rss) - int(own)
                    for rss, own in re.findall(r"(?s)Rss: +(\d+).*?Anonymous: +(\d+)", sizes)
                ]
                peak_kb = max(
                    peak_kb, sum(map(int, re.findall(r"Pss_Anon: +(\d+)", sizes))) + max(files_kb, default=0)
                )
            time.sleep(0.02)
    if export.returncode or not peak_kb:
        sys.exit("The export failed, or its memory could not be read.")
    return peak_kb * 1024


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    earlier, names = checkout(scratch / "earlier"), round(_NAMES * size)
    python("-m", "demo", "--logdir", scratch, "--steps", max(round(24 * size), 2))
    traces = [scratch / f"{name}.json" for name in ("first", "second")]
    for seed, trace in enumerate(traces):
        call(write_trace, trace, names, seed)
    inputs = {
        "the demo": [scratch / "baseline", scratch / "slowed"],
        f"two traces of {names:,} names": traces,
    }
    for what, runs in inputs.items():
        then = _export(earlier, runs, scratch / "earlier-cache")
        now = _export(NOW, runs, scratch / "cache")
        yield Ratio(
            f"Export of {what}: commit {COMMIT}, and now", "s", [(then.wall_s, now.wall_s)], at_least=10
        )
        peak_bytes = max(now.peak_bytes, _peak_of_all_bytes(runs, scratch / "cache"))
        yield Ratio("Its CPU time", "s", [(then.cpu_s, now.cpu_s)])
        yield Ratio("Its peak memory then, and now", "bytes", [(then.peak_bytes, peak_bytes)])
        yield Ratio("Its peak memory now, and the limit", "bytes", [(peak_bytes, _MOST_BYTES)], at_most=1)
