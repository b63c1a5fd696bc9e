"""What every="auto" adds to a step, in a marked loop and under the launcher, beside TraceML."""

import socket
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.processes import call
from benchmarks.ratios import Ratio
from benchmarks.recording import abreast

_JOBS = ("CNN", "transformer", "LSTM cell", "small transformer")
_PEER = ("traceml-ai==0.5.0", "nvidia-ml-py", "psutil", "pyyaml")
_PAIRS, _SECONDS = 4, 5


@contextmanager
def _traceml(scratch: Path) -> Iterator[dict[str, str]]:
    """Starts the process that it reports to, whose own CPU time is not counted. Gives the variables that it needs."""
    folder = scratch / "peer"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", folder, *_PEER], check=True
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    variables = {"PYTHONPATH": str(folder), "TRACEML_AGGREGATOR_PORT": port, "TRACEML_LOGS_DIR": str(scratch)}
    command = [
        sys.executable,
        str(folder / "bin" / "traceml"),
        "serve",
        "--mode",
        "summary",
        "--aggregator-port",
        port,
    ]
    with subprocess.Popen(
        command, env=variables, cwd=scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            yield variables
        finally:
            server.kill()


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    with _traceml(scratch) as variables:
        for kind in _JOBS:
            theirs = call(
                abreast.step_times,
                kind,
                ["TraceML"],
                _PAIRS,
                _SECONDS * size / 2,
                **variables,
                **abreast.STEADY_HEAP,
            ).answer["TraceML"]
            yield Ratio(f"Step, {kind}: TraceML / no profiler", "s", theirs)
            most = min(1.02, statistics.median(with_it / without for with_it, without in theirs))
            ours = call(
                abreast.step_times,
                kind,
                ["marked", "launched"],
                _PAIRS,
                _SECONDS * size,
                **abreast.STEADY_HEAP,
            ).answer
            for route, pairs in ours.items():
                yield Ratio(f'Step, {kind}: every="auto", {route} / no profiler', "s", pairs, round(most, 3))
    control = call(
        abreast.step_times, _JOBS[-1], ["plain"], _PAIRS, _SECONDS * size, **abreast.STEADY_HEAP
    ).answer["plain"]
    yield Ratio(f"Step, {_JOBS[-1]}: no profiler / no profiler", "s", control)
