"""Many open runs cost no more threads than one, and a bounded amount of memory."""

import gc
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pytest

import tb_itt_plugin
from tb_itt_plugin import importers
from tb_itt_plugin.server import open_runs
from tb_itt_plugin.store import cache, remembering
from tests.core.server import Server
from tests.core.synthetic import write_trace


@pytest.fixture
def runs(tmp_path):
    """Each has one op, which is named after it."""
    return [
        write_trace(tmp_path / f"{name}/trace.json", [(f"aten::{name}", 0, 5)]).parent for name in "abcdef"
    ]


def threads():
    return len(list(Path("/proc/self/task").iterdir()))


def test_runs_share_their_threads_and_are_freed_when_dropped(runs):
    tb_itt_plugin.load(runs[0]).top()
    threads_before = threads()

    opened = list(map(tb_itt_plugin.load, runs))
    assert [list(run.top()["name"]) for run in opened] == [[f"aten::{run.name}"] for run in runs]
    assert threads() < threads_before + len(runs)
    tables = [weakref.ref(own._selection.run.database.table("run_calls")["count"]) for own in opened]
    assert all(own() is not None for own in tables)

    del opened
    gc.collect()
    assert all(own() is None for own in tables)


def test_tables_beyond_the_budget_are_dropped_and_made_again(runs, monkeypatch):
    monkeypatch.setattr(remembering, "_size_bytes", lambda _: 2**40)
    opened = list(map(tb_itt_plugin.load, runs))

    for _ in range(2):
        assert [list(run.top()["name"]) for run in opened] == [[f"aten::{run.name}"] for run in runs]
        kept = [len(run._selection.memory.values) for run in opened]
        assert kept[:-2] == [0] * 4 and kept[-1] > 0


@pytest.mark.parametrize("letters", [10, 2000])
@pytest.mark.parametrize("holder", [list, lambda texts: {"name": np.array(texts, object)}])
def test_text_counts_by_its_length(letters, holder):
    tracemalloc.start()
    value = holder([f"{number:{letters}}" for number in range(5000)])
    held_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()

    assert remembering._size_bytes(value) == pytest.approx(held_bytes, rel=0.2)


def test_a_text_that_fills_a_column_counts_little():
    assert remembering._size_bytes(np.array(["x" * 100] * 5000, object)) < 2 * 8 * 5000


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
