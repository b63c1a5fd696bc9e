"""`tb-itt ingest`, on local processes and on a real Dask cluster."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import tb_itt_plugin
from tb_itt_plugin import importers
from tests.core.synthetic import training, write_trace

# The first worker that has written a chunk of its second capture dies there.
DIES_MIDWAY = """
import os
from tb_itt_plugin.store.writer import Writer
def write_chunk(*arguments, write_chunk=Writer.write_chunk, calls=[]):
    file = write_chunk(*arguments)
    calls.append(None)
    if len(calls) == 2:
        try:
            os.mkdir("killed")
        except FileExistsError:
            return file
        os.kill(os.getpid(), 9)
    return file
Writer.write_chunk = write_chunk
"""


@pytest.fixture
def logdir(tmp_path):
    for run in range(1, 7):
        write_trace(tmp_path / f"logs/{run}/trace.json", training(range(run)))
    return tmp_path / "logs"


@pytest.fixture
def cached_steps(logdir, monkeypatch):
    def count():
        monkeypatch.setattr(importers, "read", None)
        return [len(tb_itt_plugin.load(run).steps()) for run in sorted(logdir.iterdir())]

    return count


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and its two workers."""
    with ExitStack() as stack:

        def start(kind, *flags):
            command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", "--host", "127.0.0.1", *flags]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "address"]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        def wait_for_address():
            while scheduler.poll() is None:
                try:
                    return json.loads((tmp_path / "address").read_text())["address"]
                except (OSError, ValueError):
                    time.sleep(0.05)

        scheduler = start("scheduler", "--port", "0")
        address = wait_for_address()
        (tmp_path / "dies.py").write_text(DIES_MIDWAY)
        yield address, [start("worker", "--no-nanny", "--nthreads=1", "--preload=dies.py") for _ in range(2)]


def test_afterwards_every_run_opens_without_reading_its_files(logdir, ingest, cached_steps):
    status, said = ingest(logdir, "--workers", 2)
    assert status == 0 and "6 ingested, 0 already cached, 0 failed" in said
    assert "0 ingested, 6 already cached" in ingest(logdir)[1]
    assert cached_steps() == [3, 6, 9, 12, 15, 18]


def test_an_unreadable_file_is_named_and_the_rest_is_ingested(logdir, ingest):
    (logdir / "1/broken.pt.trace.json").write_text('{"traceEvents": [{"ph": "X", "na')
    status, said = ingest(logdir, "--workers", 1)
    assert status == 2
    assert "broken.pt.trace.json" in said and "6 ingested, 0 already cached, 1 failed" in said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["absent"], "does not exist"), (["."], "holds no capture"), ([".", "--workers=0"], "1 or more")],
)
def test_a_wrong_call_names_its_cause(ingest, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    status, said = ingest(*arguments)
    assert status == 2 and cause in said


def test_a_cluster_finishes_though_a_worker_is_killed_midway(logdir, cluster, ingest, cached_steps, tmp_path):
    address, workers = cluster
    status, said = ingest(logdir, "--scheduler", address)
    assert status == 0 and "6 ingested" in said
    assert (tmp_path / "killed").exists()
    assert {worker.poll() for worker in workers} == {None, -9}
    assert cached_steps() == [3, 6, 9, 12, 15, 18]
