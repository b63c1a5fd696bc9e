"""Chunks that are written while a capture grows give the numbers of a plain ingest, or are dropped."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from tb_itt_plugin import importers
from tb_itt_plugin.importers.capture import reader
from tb_itt_plugin.importers.capture.journal import read_journal, read_lines
from tb_itt_plugin.importers.capture.records import open_stream, times_of
from tb_itt_plugin.importers.capture.state import Status
from tb_itt_plugin.ingest.chunks import chunker, rollups
from tb_itt_plugin.ingest.following import head_start
from tb_itt_plugin.ingest.following.head_start import HeadStart
from tb_itt_plugin.model.recording import CPU_NS, Intervals, Samples, StepReadings, Track
from tb_itt_plugin.model.sites import Site
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.runs.paths import sources_at
from tb_itt_plugin.runs.run import RunFolder
from tb_itt_plugin.store import cache
from tests.core.synthetic import edges_of, frames, streamed, training


def everything(source):
    run = RunFolder("run", [source], lambda _: None).run()
    loaded, entry = frames(run), run.shown.captures[0].entry
    groupings = ("op", "scope", "module", "shape", "python", "function", "thread", "step", "memory")
    rows = {name: file.rows for name, file in entry.files.items()}
    return [loaded.slices(), loaded.steps(), *map(loaded.top, groupings)], (
        loaded.summary(),
        entry.info,
        rows,
    )


def assert_as_plain(source, entry):
    frames_ahead, rest_ahead = everything(source)
    shutil.rmtree(entry.folder)
    frames_plain, rest_plain = everything(source)
    for ours, theirs in zip(frames_ahead, frames_plain, strict=True):
        assert_frame_equal(ours, theirs, check_exact=True)
    assert rest_ahead == rest_plain


@pytest.mark.parametrize("name", ["workers-are-the-bottleneck", "skewed-lengths", "short-epochs", "slowed"])
def test_a_real_capture_that_grows_gives_the_numbers_of_a_plain_ingest(
    fixed_recording, tmp_path, monkeypatch, name
):
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 2048)
    monkeypatch.setattr(rollups, "_ALL_STEPS_ROWS", 100)
    monkeypatch.setattr(head_start, "_FIRST_SETTLING_NS", 0)
    [source] = sources_at(shutil.copytree(fixed_recording(name), tmp_path / "run"))
    journal, file = read_journal(source.path), source.path / "descriptions"
    [tasks] = source.path.glob(f"{journal.start.tid}-*.tasks")
    described = list(zip(file.read_bytes().splitlines(keepends=True), read_lines(file, dict)[0], strict=True))
    times_ns = times_of(open_stream(tasks).read(0, open_stream(tasks).count))

    def as_it_was(path):
        stream = open_stream(path)
        so_far_ns = np.maximum.accumulate(times_of(stream.read(0, stream.count)))
        return replace(stream, count=int(np.searchsorted(so_far_ns, times_ns[position])))

    with cache.building(source) as scratch:
        ahead = HeadStart(scratch, lambda _: None)
        with monkeypatch.context() as growing:
            growing.setattr(reader, "open_stream", as_it_was)
            growing.setattr(reader, "status_of", lambda *_: Status.RUNNING)
            for position in np.linspace(0, len(times_ns) - 1, 9, dtype=int)[1:]:
                file.write_bytes(b"".join(line for line, own in described if own["end_record"] < position))
                ahead.advance(source)
            # With varying shapes, each new description changes the past.
            ahead.advance(source)
        file.write_bytes(b"".join(line for line, _ in described))
        assert len(list(scratch.glob("slices.*"))) >= 2
        entry = ahead.publish(source)
    assert_as_plain(source, entry)


EDGES = edges_of(training(range(3), steps=10, step_ns=10**9))
SOURCE = Source(Path("synthetic"), "capture", "whole")


def sampled(edges, times_ns=(5, 10**9 + 5)):
    recording = streamed(edges, sites=[Site("f"), Site("g")])
    weights = {CPU_NS: np.ones(len(times_ns))}
    recording.tracks[0].samples = Samples(np.array(times_ns), np.zeros(len(times_ns), np.int32), weights)
    return recording


def relabelled(recording):
    labels = recording.tracks[0].slices.read(0, len(EDGES)).label
    labels[6], recording.revision = labels[5], "rewritten"


def with_early_range(recording):
    ranges = Intervals(np.array([3]), np.array([20 * 10**9]), np.array([4], np.int32))
    recording.tracks.append(Track("lane", 1, 0, "Recorded", "python", ranges, "device"))


CHANGES = {
    "a record is rewritten": relabelled,
    "a range is recorded late": with_early_range,
    "a sample comes late": lambda own: vars(own).update(tracks=sampled(EDGES, (5, 6, 10**9 + 5)).tracks),
    "a site gets another name": lambda own: own.tracks[0].samples.site.fill(1),
    "a task gets another name": lambda own: own.labels.__setitem__(
        5, replace(own.labels[5], name="aten::mm")
    ),
    "a thread gets another key": lambda own: vars(own.tracks[0]).update(key="2"),
    "a step is not to be timed": lambda own: own.step_readings.append(
        StepReadings(1, "untimed", np.array([10**9 // 2]), np.ones(1))
    ),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("is_last", [False, True])
def test_chunks_whose_past_has_changed_are_dropped(monkeypatch, change, is_last):
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 64)
    monkeypatch.setattr(head_start, "CHUNK_EDGES", 64)
    recording = sampled(EDGES[:300])
    monkeypatch.setattr(importers, "read", lambda *_: recording)
    with cache.building(SOURCE) as scratch:
        ahead = HeadStart(scratch, lambda _: None)
        ahead.advance(SOURCE)
        assert list(scratch.iterdir())
        change(recording := sampled(EDGES))
        if is_last:
            assert ahead.publish(SOURCE) is None
            return
        ahead.advance(SOURCE)
        assert not list(scratch.iterdir())
        ahead.advance(SOURCE)
        entry = ahead.publish(SOURCE)
    assert_as_plain(SOURCE, entry)
