"""Many open runs cost no more threads than one, and a bounded amount of memory."""

import gc
import os
from pathlib import Path

import pytest

import tb_itt_plugin
from tb_itt_plugin import importers
from tb_itt_plugin.server import open_runs
from tb_itt_plugin.store import cache, database
from tests.core.server import Server
from tests.core.synthetic import write_trace


@pytest.fixture
def runs(tmp_path):
    """Each has one op, which is named after it."""
    return [
        write_trace(tmp_path / f"{name}/trace.json", [(f"aten::{name}", 0, 5)]).parent for name in "abcdef"
    ]


def catalogs():
    query = "SELECT database_name FROM duckdb_databases() WHERE database_name LIKE 'run%'"
    return set(database._duckdb(os.getpid()).sql(query).fetchall())


def threads():
    return len(list(Path("/proc/self/task").iterdir()))


def test_runs_share_their_threads_and_are_freed_when_dropped(runs):
    tb_itt_plugin.load(runs[0]).top()
    threads_before, before = threads(), catalogs()

    opened = list(map(tb_itt_plugin.load, runs))
    assert [list(run.top()["name"]) for run in opened] == [[f"aten::{run.name}"] for run in runs]
    assert threads() < threads_before + len(runs)
    assert len(catalogs() - before) == len(runs)

    del opened
    gc.collect()
    assert catalogs() <= before


def test_tables_beyond_the_budget_are_dropped_and_made_again(runs, monkeypatch):
    monkeypatch.setattr(database, "_EMPTY_TABLES_BYTES", 2**40)
    before, opened = catalogs(), list(map(tb_itt_plugin.load, runs))

    for _ in range(2):
        database.RESULTS.clear()
        assert [list(run.top()["name"]) for run in opened] == [[f"aten::{run.name}"] for run in runs]
        assert len(catalogs() - before) == 4


@pytest.mark.parametrize(("budget_bytes", "reopened"), [(open_runs.OPEN_BYTES, 0), (1, 1)])
def test_the_server_closes_runs_only_when_they_outgrow_its_memory(runs, monkeypatch, budget_bytes, reopened):
    monkeypatch.setattr(open_runs, "OPEN_BYTES", budget_bytes)
    server = Server(runs[0].parent)
    for run in runs:
        server.ask("run", run=run.name)
    found, find = [], cache.find
    monkeypatch.setattr(cache, "find", lambda source: found.append(source) or find(source))
    monkeypatch.setattr(importers, "read", None)

    assert server.names("a") == ["aten::a"]
    assert len(found) == reopened
