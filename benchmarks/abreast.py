"""Times two endless jobs at the same moment, one on each of two cores.

A machine's speed drifts by more than a profiler costs, and its cores differ. So the two swap cores twenty times a second.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.endless import PROGRESS

_SWAP_S = 0.05
# Past the described steps, and those in which loops are learnt.
_WARM_STEPS = 100


def endless(kind: str, route: str) -> list[str]:
    return [sys.executable, "-m", "benchmarks.endless", kind, route]


@contextmanager
def _running(
    command: Sequence[str], file: Path, environment: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    file.write_bytes(bytes(PROGRESS.size + 1))
    with subprocess.Popen(
        [*command, file], env={**os.environ, **environment}, stdout=subprocess.DEVNULL
    ) as child:
        try:
            yield child
        finally:
            with file.open("r+b") as opened:
                opened.seek(PROGRESS.size)
                opened.write(b"\1")


def step_times(
    commands: tuple[Sequence[str], Sequence[str]],
    folder: Path,
    seconds: float,
    environment: Mapping[str, str] = {},
) -> tuple[float, float]:
    """Each training process's CPU seconds a step, over all its threads."""
    folder.mkdir()
    files, cores = [folder / f"{side}.progress" for side in range(2)], sorted(os.sched_getaffinity(0))[:2]

    def progress() -> list[tuple[int, int, float]]:
        if any(child.poll() is not None for child in children):
            sys.exit("A measured process ended early.")
        return [PROGRESS.unpack_from(file.read_bytes()) for file in files]

    with ExitStack() as stack:
        children = [
            stack.enter_context(_running(command, file, environment))
            for command, file in zip(commands, files, strict=True)
        ]
        while min(steps for _, steps, _ in progress()) < _WARM_STEPS:
            time.sleep(_SWAP_S)
        before = progress()
        for _ in range(2 * round(seconds / _SWAP_S / 2)):
            cores.reverse()
            for (pid, _, _), core in zip(before, cores, strict=True):
                os.sched_setaffinity(pid, {core})
            time.sleep(_SWAP_S)
        first, second = (
            (new[2] - old[2]) / (new[1] - old[1]) for old, new in zip(before, progress(), strict=True)
        )
    return first, second
