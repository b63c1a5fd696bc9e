"""Ingest on several processes gives what it gives on one."""

import multiprocessing
import multiprocessing.util
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tb_itt_plugin
from tb_itt_plugin import importers
from tb_itt_plugin.ingest import call_tree, helpers, loop_ranges
from tb_itt_plugin.ingest.captures import open_capture
from tb_itt_plugin.ingest.chunks import chunker, rollups
from tb_itt_plugin.ingest.chunks.bins import Bins
from tb_itt_plugin.model.arrays import parallel
from tb_itt_plugin.model.arrays.columns import Groups, last_holding
from tb_itt_plugin.runs.paths import sources_at
from tb_itt_plugin.store import cache
from tb_itt_plugin.store.writer import Writer
from tests.core.synthetic import edges_of, frames, streamed, training, write_trace


@pytest.fixture
def forking(monkeypatch):
    """Gives what makes this process spread any work over three forks."""
    opener = os.getpid()

    def allow():
        for module in (parallel, helpers):
            monkeypatch.setattr(module, "forks", lambda: 3 * (os.getpid() == opener))
        monkeypatch.setattr(parallel, "_LEAST_WORK_S", 0)

    yield allow
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("piece", [7, 50])
def test_small_pieces_give_the_tables_of_one_piece(folder_of, monkeypatch, tmp_path, forking, piece):
    edges = edges_of(training(range(2), steps=5))[:-9]
    whole = frames(folder_of(streamed(edges)).run())
    expected = [whole.slices(), whole.steps(), whole.top()]

    monkeypatch.setenv("TB_ITT_CACHE_DIR", str(tmp_path / "apart"))
    forking()
    monkeypatch.setattr(loop_ranges, "_PIECE", piece)
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 64)
    monkeypatch.setattr(call_tree, "_RECENT_BITS", 1)
    pieces = frames(folder_of(streamed(edges)).run())

    for ours, theirs in zip([pieces.slices(), pieces.steps(), pieces.top()], expected, strict=True):
        assert len(ours) and ours.equals(theirs)


@pytest.mark.parametrize("fatal_chunk", [None, 4])
def test_forks_write_the_very_files_of_one_process(
    fixed_recording, monkeypatch, forking, tmp_path, fatal_chunk
):
    source, opener = sources_at(fixed_recording("workers-are-the-bottleneck"))[0], os.getpid()
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 2048)
    monkeypatch.setattr(rollups, "_ALL_STEPS_ROWS", 100)
    alone = open_capture(source, lambda _: None).entry
    shutil.rmtree(alone.folder)

    def write_chunk(writer, chunk, slices, write=Writer.write_chunk):
        (tmp_path / str(os.getpid())).touch()
        if chunk == fatal_chunk and os.getpid() != opener:
            os.kill(os.getpid(), signal.SIGKILL)
        return write(writer, chunk, slices)

    monkeypatch.setattr(Writer, "write_chunk", write_chunk)
    forking()
    spread = open_capture(source, lambda _: None).entry

    assert (spread.info, spread.files) == (alone.info, alone.files)
    assert all(map(spread.read, spread.files)) and "slices.8.parquet" in spread.files
    assert len(list(tmp_path.iterdir())) == 3 + (fatal_chunk is not None)


def test_an_error_in_a_fork_reaches_the_caller_after_the_results_before_it(forking):
    forking()
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(parallel.in_order(lambda number: 12 // number, [1, 2, 3, 4, 6, 12, 0, 1], 1))
    assert results == [12, 6, 4, 3, 2, 1]


def test_a_fork_that_is_ended_just_as_it_leaves_says_nothing(forking, capfd):
    def work(number):
        if multiprocessing.parent_process():
            multiprocessing.util.Finalize(None, signal.raise_signal, [signal.SIGTERM], exitpriority=0)
        return number

    forking()
    assert list(parallel.in_order(work, range(3), 1)) == [0, 1, 2]
    assert capfd.readouterr().err == ""


@pytest.mark.skipif(parallel.forkable_cores() < 2, reason="it takes two cores, on Linux")
def test_forks_end_with_a_caller_that_is_killed():
    program = """if True:
        import os, signal
        from tb_itt_plugin.model.arrays import parallel
        parallel.allow_forks()
        list(parallel.in_order(lambda _: (os.write(1, b"f"), signal.pause()), range(2), 1))
    """
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as caller:
        assert caller.stdout.read(2) == b"ff"
        caller.kill()
        # The pipe stays open for as long as a fork lives.
        assert caller.stdout.read() == b""


def test_a_process_with_threads_does_not_fork(monkeypatch):
    monkeypatch.setattr(parallel, "_sharing", 1)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(parallel.forks).result() == 0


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
    monkeypatch.setattr(helpers, "forkable_cores", lambda: 2)
    monkeypatch.setattr(helpers, "_LEAST_HELPED_S", 0)
    for number in range(5):
        write_trace(tmp_path / f"run/{number}.json", training([number], steps=3 if number else 5000))
    return tmp_path / "run"


@pytest.mark.parametrize("may_fork", [False, True])
def test_helpers_fill_the_cache_for_the_opener(run, monkeypatch, forking, may_fork):
    if may_fork:
        forking()
    else:
        monkeypatch.setattr(importers, "read", None)
        monkeypatch.setattr(helpers, "_START_S", 0)
    told = []
    helpers.read_ahead(sources_at(run), told.append)

    assert all(map(cache.find, sources_at(run)))
    assert told == sorted(told) and told[-1] == pytest.approx(1)


def test_a_run_opens_where_no_helper_can_start(run, monkeypatch):
    monkeypatch.setattr(helpers.sys, "executable", str(run / "absent"))

    assert len(tb_itt_plugin.load(run).steps())
    assert all(map(cache.find, sources_at(run)))
