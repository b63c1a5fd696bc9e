import errno
import json
import os
import shutil

import pytest

import tb_itt_plugin
from tb_itt_plugin import importers
from tb_itt_plugin.analysis.tables.table import table
from tb_itt_plugin.analysis.timeline.tiles import tile
from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.ingest import pipeline
from tb_itt_plugin.ingest.chunks import chunker, run_sums
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store import cache, database, placement, writer
from tests.core.synthetic import edges_of, frames, streamed, training, write_trace
from tests.traces.commands import Top, tb_itt


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "run/trace.json", training([1, 2]))


def test_a_second_opening_reads_no_source_and_the_run_is_never_written(trace, monkeypatch):
    first = tb_itt_plugin.load(trace.parent).top()
    monkeypatch.setattr(importers, "read", None)

    assert tb_itt_plugin.load(trace.parent).top().equals(first)
    assert list(trace.parent.iterdir()) == [trace]


@pytest.mark.parametrize("pattern", ["manifest", "calls.*", "labels.*", "slices.*"])
@pytest.mark.parametrize("damage", ["cut", "flipped", "deleted"])
def test_a_damaged_cache_is_rebuilt(trace, cache_dir, pattern, damage):
    before = tb_itt_plugin.load(trace).slices()
    [file] = cache_dir.rglob(pattern)
    data = file.read_bytes()
    file.unlink()
    if damage == "cut":
        file.write_bytes(data[: len(data) // 2])
    elif damage == "flipped":
        file.write_bytes(data[:30] + bytes(byte ^ 0xFF for byte in data[30:90]) + data[90:])

    assert tb_itt_plugin.load(trace).slices().equals(before)


def test_a_cache_that_cannot_be_written_names_the_remedy(trace, monkeypatch):
    monkeypatch.setenv("TB_ITT_CACHE_DIR", str(trace / "below-a-file"))

    with pytest.raises(ValueError, match="set TB_ITT_CACHE_DIR"):
        tb_itt_plugin.load(trace)


def test_a_growing_run_reloads_on_a_filesystem_without_hard_links(folder_of, monkeypatch):
    refused = []

    def link(source, target):
        refused.append(source)
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "link", link)
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 64)
    monkeypatch.setattr(pipeline, "CHUNK_EDGES", 64)
    edges = edges_of(training(range(2), steps=15, step_ns=10**9))
    earlier = folder_of(streamed(edges[:200], growing=True))
    reloaded = frames(folder_of(streamed(edges, growing=True), earlier=earlier).run()).slices()

    assert refused
    assert reloaded.equals(frames(folder_of(streamed(edges, growing=True)).run()).slices())


def test_the_cache_is_bounded_and_spares_other_files(tmp_path, cache_dir, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 1)
    foreign = cache_dir / "notes/old/keep.txt"
    foreign.parent.mkdir(parents=True)
    foreign.touch()

    for name in "abc":
        tb_itt_plugin.load(write_trace(tmp_path / f"{name}.json", training([1])))

    assert len(list(cache_dir.rglob("manifest"))) == 1
    assert foreign.exists()


def test_tables_that_were_left_in_a_deleted_cache_are_made_again(trace, cache_dir, monkeypatch):
    monkeypatch.setattr(placement, "_MOST_BYTES_AT_ONCE", 0)
    expected, run = tb_itt_plugin.load(trace).top(), tb_itt_plugin.load(trace)
    shutil.rmtree(cache_dir / "tb-itt-tables")

    assert run.top().equals(expected)


def test_of_a_large_table_only_the_files_with_the_selected_rows_are_read(folder_of, monkeypatch):
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 64)
    monkeypatch.setattr(writer, "_RANGED_ROWS", 1)
    edges = edges_of(training(range(8), steps=15, step_ns=10**9))

    def answers():
        run = folder_of(streamed(edges)).run()
        tiles = [tile(run, 0, zoom, 0) for zoom in (22, 25, 30)]
        return to_json([tiles, table(Selection(run, epoch=5), "op")])

    expected, files, read = answers(), [], placement.PlacedCapture.read
    monkeypatch.setattr(database, "_MOST_ROWS_AT_ONCE", 0)
    monkeypatch.setattr(
        placement.PlacedCapture, "read", lambda *given: files.append(given[:2]) or read(*given)
    )

    assert answers() == expected
    durations = [name for _, name in files if name.startswith("durations.")]
    assert 0 < 4 * len(durations) < len(files[0][0].files["durations"])


@pytest.mark.parametrize("pending_rows", [1, 100_000])
def test_an_epoch_has_the_same_table_however_many_chunks_it_spans(folder_of, monkeypatch, pending_rows):
    tasks = [task for epoch in range(3) for own in range(20) for task in uneven_step(epoch, own)]
    edges = edges_of(tasks)

    def answers():
        run = folder_of(streamed(edges)).run()
        tables = [table(Selection(run, epoch=epoch), "op") for epoch in (None, 0, 1, 2)]
        return to_json(tables), run.database.count("durations")

    expected, least_rows = answers()
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 32)
    monkeypatch.setattr(run_sums, "_PENDING_ROWS", pending_rows)
    found, rows = answers()

    assert found == expected
    assert (rows == least_rows) == (pending_rows > 1)


def uneven_step(epoch, number):
    start_ns = (20 * epoch + number) * 10_000
    around = [(f"epoch_{epoch}", start_ns, start_ns + 200_000)] * (number == 0)
    return around + training([epoch], 1, start_ns, 1000 * (1 + number % 3 + epoch))[1:]


def test_a_command_rebuilds_a_table_whose_damage_shows_late(trace, cache_dir, monkeypatch):
    monkeypatch.setattr(placement, "_MOST_BYTES_AT_ONCE", 0)
    before = Top(trace).rows
    [file] = cache_dir.rglob("run_calls.*")
    file.write_bytes(file.read_bytes()[::-1])

    assert Top(trace).rows == before != []


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("steps", lambda run: tb_itt_plugin.load(run).steps().to_json()),
        ("step_calls", lambda run: tb_itt_plugin.compare(run, run)),
        ("steps", lambda run: json.loads(tb_itt("runs", run, "--format", "json").out)),
    ],
)
def test_other_readers_rebuild_a_table_whose_damage_shows_late(
    fixed_recording, cache_dir, monkeypatch, name, read
):
    monkeypatch.setattr(placement, "_MOST_BYTES_AT_ONCE", 0)
    before = read(run := fixed_recording("healthy"))
    [file] = cache_dir.rglob(f"{name}.*")
    file.write_bytes(file.read_bytes()[::-1])

    assert read(run) == before
