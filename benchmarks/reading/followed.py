"""Training whose capture is read beside it, as any large one is."""

import tb_itt  # isort: skip

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.processes import tb_itt as command
from benchmarks.workloads import _steps_for, training_step


def follower_of(run: str) -> Path | None:
    """Its folder in /proc."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_text().split("\0")
            if "tb_itt_plugin.ingest.following" in words and any(word.startswith(run) for word in words):
                return process
    return None


def _peak_bytes(process: Path) -> int:
    return 1024 * int((process / "status").read_text().partition("VmHWM:")[2].split()[0])


def first_table(kind: str, ops: int, run: str) -> dict[str, Any]:
    """`top` starts as soon as the profile has closed, so Python's exit gives the follower no time."""
    model, step = training_step(kind)
    steps = _steps_for(ops, step)
    with tb_itt.profile(run, model=model) as prof:
        for _ in prof.epochs(1):
            for number in prof.steps(steps, "train"):
                if number == steps[-1]:
                    follower = follower_of(run)
                    follower_bytes = _peak_bytes(follower) if follower else 0
                step()
                end_s = time.perf_counter()
    closed_s = time.perf_counter()
    top = command("top", run, "--by", "op", "--format", "json", cache=Path(os.environ["TB_ITT_CACHE_DIR"]))
    return {
        "table_s": time.perf_counter() - end_s,
        "closing_s": closed_s - end_s,
        "table": top.answer,
        "training_bytes": _peak_bytes(Path("/proc/self")),
        "follower_bytes": follower_bytes,
    }


def step_times(kind: str, ops: int, run: str) -> list[tuple[float, float]]:
    """Three steps beside a follower that is at work, and the next three, for which it is stopped."""
    model, step = training_step(kind)
    pairs, turns, follower = [], _steps_for(ops, step)[::6], None
    with tb_itt.profile(run, model=model) as prof:

        def turn_s() -> float:
            start_s = time.perf_counter()
            for _ in prof.steps(range(3), "train"):
                step()
            return time.perf_counter() - start_s

        for _ in turns:
            if not (follower := follower or follower_of(run)):
                turn_s()
                continue
            before_s, beside_s = _worked_s(follower), turn_s()
            os.kill(int(follower.name), signal.SIGSTOP)
            try:
                alone_s = turn_s()
                if _worked_s(follower) - before_s > beside_s / 2:
                    pairs.append((beside_s / 3, alone_s / 3))
            finally:
                os.kill(int(follower.name), signal.SIGCONT)
    if not pairs:
        raise SystemExit("No follower was at work. It needs a free core.")
    return pairs


def _worked_s(process: Path) -> float:
    return int((process / "schedstat").read_text().split()[0]) / 1e9
