"""What every="auto" adds to a step, in a marked loop and under the launcher, part by part, beside TraceML."""

import socket
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.ratios import Ratio
from benchmarks.recording import abreast

_JOBS = ("CNN", "transformer", "LSTM cell", "small transformer")
_CONTROLLED = "LSTM cell"
_CONTROLS = {
    "plain": "no profiler",
    "stirred": "no profiler, after 30,000 allocations",
    "closed": "after a profile has closed",
    "unsampled": 'every="auto", marked, without samples',
}
_PEER = ("traceml-ai==0.5.0", "nvidia-ml-py", "psutil", "pyyaml")
_PAIRS, _SECONDS = 5, 10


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


def measure_job(kind: str, size: float, variables: dict[str, str]) -> Iterator[Ratio]:
    theirs = abreast.measured(kind, ["TraceML"], 3, _SECONDS * size / 4, **variables)["TraceML"]
    yield (peer := next(abreast.ratios(f"{kind}: TraceML / no profiler", theirs)))
    most = round(min(1.02, statistics.median(peer.each)), 3)
    for route, pairs in abreast.measured(kind, ["marked", "launched"], _PAIRS, _SECONDS * size).items():
        yield from abreast.ratios(f'{kind}: every="auto", {route} / no profiler', pairs, most)


def measure_controls(size: float) -> Iterator[Ratio]:
    controls = abreast.measured(_CONTROLLED, list(_CONTROLS), _PAIRS, _SECONDS * size / 4)
    for route, what in _CONTROLS.items():
        yield from abreast.ratios(f"{_CONTROLLED}: {what} / no profiler", controls[route])


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    with _traceml(scratch) as variables:
        for kind in _JOBS:
            yield from measure_job(kind, size, variables)
    yield from measure_controls(size)
