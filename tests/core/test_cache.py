import errno
import os

import pytest

import tb_itt_plugin
from tb_itt_plugin import importers
from tb_itt_plugin.ingest import pipeline
from tb_itt_plugin.ingest.chunks import chunker
from tb_itt_plugin.store import cache
from tests.core.synthetic import edges_of, frames, streamed, training, write_trace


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
