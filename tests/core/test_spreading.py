"""Ingest on several threads and processes gives what it gives on one."""

import subprocess

import numpy as np
import pytest

import tb_itt_plugin
from tb_itt_plugin import importers
from tb_itt_plugin.ingest import call_tree, helpers, loop_ranges
from tb_itt_plugin.ingest.chunks import chunker
from tb_itt_plugin.ingest.chunks.bins import Bins
from tb_itt_plugin.model.arrays import parallel
from tb_itt_plugin.model.arrays.columns import Groups, last_holding
from tb_itt_plugin.runs.paths import sources_at
from tb_itt_plugin.store import cache
from tests.core.synthetic import edges_of, frames, streamed, training, write_trace


@pytest.mark.parametrize("piece", [7, 50])
def test_small_pieces_on_threads_give_the_tables_of_one_piece(folder_of, monkeypatch, tmp_path, piece):
    edges = edges_of(training(range(2), steps=5))[:-9]
    whole = frames(folder_of(streamed(edges)).run())
    expected = [whole.slices(), whole.steps(), whole.top()]

    monkeypatch.setenv("TB_ITT_CACHE_DIR", str(tmp_path / "apart"))
    monkeypatch.setattr(parallel, "usable_cores", lambda: 3)
    monkeypatch.setattr(loop_ranges, "_PIECE", piece)
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 64)
    monkeypatch.setattr(call_tree, "_RECENT_BITS", 1)
    pieces = frames(folder_of(streamed(edges)).run())

    for ours, theirs in zip([pieces.slices(), pieces.steps(), pieces.top()], expected, strict=True):
        assert len(ours) and ours.equals(theirs)


def test_an_error_on_another_thread_reaches_the_caller_after_the_results_before_it(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 3)
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(parallel.in_order(lambda number: 12 // number, [1, 2, 3, 4, 6, 12, 0, 1]))
    assert results == [12, 6, 4, 3, 2, 1]


@pytest.mark.parametrize("spread", [1, 5, 2**30])
def test_bins_agree_with_sorted_groups(spread):
    random = np.random.default_rng(0)
    keys = [random.choice(random.integers(-spread, spread, 6, np.int32), 500) for _ in range(3)]
    values, bins, groups = random.integers(0, 4, 500), Bins(*keys), Groups(*keys)

    assert bins.sizes().tolist() == groups.sizes.tolist()
    assert bins.sum(values).tolist() == groups.sum(values).tolist()
    assert bins.argmax(values).tolist() == groups.argmax(values).tolist()


def test_the_last_range_that_holds_a_time_is_found_however_they_overlap():
    random = np.random.default_rng(0)
    starts = np.sort(random.integers(0, 300, 80))
    ends, times = starts + random.choice([0, 1, 3, 10, 60], 80), np.arange(-1, 370)

    expected = [max(np.flatnonzero((starts <= time) & (time < ends)), default=-1) for time in times]
    assert last_holding(starts, ends, times).tolist() == expected


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(helpers, "usable_cores", lambda: 2)
    monkeypatch.setattr(helpers, "_LEAST_SOURCES", 2)
    for number in range(3):
        write_trace(tmp_path / f"run/{number}.json", training([number]))
    return tmp_path / "run"


def test_a_helper_fills_the_cache_for_the_opener(run, monkeypatch):
    monkeypatch.setattr(subprocess.Popen, "terminate", subprocess.Popen.wait)
    with helpers.helped(sources_at(run)):
        pass
    monkeypatch.setattr(importers, "read", None)

    assert all(map(cache.find, sources_at(run)))
    assert len(tb_itt_plugin.load(run).steps())


def test_a_run_opens_where_no_helper_can_start(run, monkeypatch):
    monkeypatch.setattr(helpers.sys, "executable", str(run / "absent"))

    assert len(tb_itt_plugin.load(run).steps())
    assert all(map(cache.find, sources_at(run)))
