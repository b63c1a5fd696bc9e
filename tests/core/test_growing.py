import shutil

import pandas as pd
from pandas.testing import assert_frame_equal

from benchmarks.processes import call
from benchmarks.replay import replay
from tb_itt_plugin.importers.capture import reader
from tb_itt_plugin.importers.capture.samples import SampleRecords
from tb_itt_plugin.importers.capture.side import SideRecords
from tb_itt_plugin.importers.capture.state import Status
from tb_itt_plugin.ingest import pipeline, training_loop
from tb_itt_plugin.ingest.chunks import chunker, run_sums
from tb_itt_plugin.model.recording import Track
from tb_itt_plugin.runs.paths import sources_at
from tb_itt_plugin.runs.run import RunFolder
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.timeline.tracks import counter_values
from tb_itt_plugin.store import writer
from tests.core.synthetic import edges_of, frames, streamed, training

EDGES = edges_of(training(range(4), steps=15, step_ns=10**9))


def test_a_growing_run_reads_only_what_is_new_and_gives_the_same_as_a_fresh_reading(folder_of, monkeypatch):
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 64)
    monkeypatch.setattr(pipeline, "CHUNK_EDGES", 64)
    folder = None
    for size in (5, 200, 201, 555, len(EDGES) - 30):
        grown = streamed(EDGES[:size], growing=True)
        stream, starts = grown.tracks[0].slices, []
        stream.read = lambda start, stop, read=stream.read, starts=starts: (
            starts.append(start) or read(start, stop)
        )
        folder = folder_of(grown, earlier=folder)
        resumed = frames(folder.run())
        shown = [resumed.slices(), resumed.steps(), resumed.top()]

        with monkeypatch.context() as apart:
            apart.setenv(
                "TB_ITT_CACHE_DIR", str(folder.run().shown.captures[0].entry.folder.parents[3] / "apart")
            )
            fresh = frames(folder_of(streamed(EDGES[:size], growing=True)).run())
        for ours, theirs in zip(shown, [fresh.slices(), fresh.steps(), fresh.top()], strict=True):
            assert ours.equals(theirs)
    assert min(starts) > 450


def test_a_real_capture_is_reloaded_without_its_past_steps_and_samples(tmp_path, monkeypatch):
    call("benchmarks.workloads:record_varied", 25_000, tmp_path / "recorded", 20)
    monkeypatch.setattr(pipeline, "CHUNK_EDGES", 64)
    monkeypatch.setattr(writer, "_LEAST_SETTLED_ROWS", 500)
    monkeypatch.setattr(run_sums, "_PENDING_ROWS", 0)
    marks, records, find_steps, add = [], [], training_loop.find_steps, SampleRecords._add
    monkeypatch.setattr(
        training_loop, "find_steps", lambda own: marks.extend(own["label"]) or find_steps(own)
    )
    monkeypatch.setattr(SampleRecords, "_add", lambda self, own: records.extend(own) or add(self, own))

    def read(name, earlier=None):
        marks.clear(), records.clear()
        return RunFolder(name, sources_at(tmp_path / name), lambda _: None, earlier), len(marks), len(records)

    folder = None
    for epochs in (1, 2, 3, 5, 6):
        replay(tmp_path / "recorded", tmp_path / "growing", epochs, closed=False)
        folder, new_marks, new_records = read("growing", folder)
    shutil.copytree(tmp_path / "growing", tmp_path / "copy")
    whole, all_marks, all_records = read("copy")

    assert new_records * 6 == all_records > 0
    assert 0 < new_marks < all_marks / 2
    resumed, fresh = frames(folder.run()), frames(whole.run())
    assert resumed.slices().equals(fresh.slices()) and resumed.steps().equals(fresh.steps())
    for by in ("op", "scope", "module", "shape", "function", "step"):
        assert_frame_equal(resumed.top(by=by), fresh.top(by=by))
    counters, expected = (
        sorted(
            (own.name, own.time_ns, own.value)
            for own in counter_values(Selection(each.run()))
            if own.unit == "bytes"
        )
        for each in (folder, whole)
    )
    assert counters == expected != []


def test_the_sums_over_a_run_are_those_of_its_epochs(folder_of, monkeypatch):
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 64)
    monkeypatch.setattr(run_sums, "_PENDING_ROWS", 0)
    run = folder_of(streamed(EDGES)).run()

    def by_phase(name, key, sums, slowest):
        rows = pd.DataFrame(run.database.table(name))
        rows["phase"] = run.periods["phase_id"][rows["period"]]
        if "start_ns" in rows:
            rows = rows.assign(is_timed=rows["timed_count"] > 0, earliness=-rows["start_ns"])
        groups = rows.sort_values(slowest).groupby(["phase", *key])
        return groups[sums].sum().join(groups[slowest].last())

    call_sums = ["count", "total_ns", "self_ns", "timed_count", "timed_ns"]
    for name, *how in (
        ("calls", ["node"], call_sums, ["is_timed", "max_ns", "earliness"]),
        ("durations", ["label", "bucket"], ["count"], ["max_ns"]),
    ):
        assert_frame_equal(by_phase(f"run_{name}", *how), by_phase(name, *how))
    assert 0 < run.database.count("run_calls") < run.database.count("calls") / 4


def test_a_thread_that_had_only_samples_may_come_to_have_tasks(folder_of):
    def with_pool(size, keys):
        recording = streamed(EDGES[:size], growing=True)
        recording.tracks[:0] = [Track(key, 1, tid, key, "python") for tid, key in enumerate(keys, 2)]
        return recording

    folder = folder_of(with_pool(200, ["2+sampled", "3+sampled"]))
    run = folder_of(with_pool(400, ["2-1", "3-2"]), earlier=folder).run()
    assert run.database.table("tracks")["track"].tolist() == [0, 1, 2]
    assert len(frames(run).slices()) > 200


def test_a_step_with_only_some_of_its_marks_takes_no_shapes_from_the_others(fixed_recording, monkeypatch):
    def series(side, pid, whole=SideRecords.series):
        counters, readings = whole(side, pid)
        for own in readings:
            if own.key == "signature":
                own.time_ns, own.value = own.time_ns[:-1], own.value[:-1]
        return counters, readings

    monkeypatch.setattr(SideRecords, "series", series)
    monkeypatch.setattr(reader, "status_of", lambda *_: Status.RUNNING)
    recording = reader.read_capture(sources_at(fixed_recording("large-adam"))[0].path, lambda _: None)

    assert "shapes-damaged" not in {notice.code for notice in recording.notices}
    assert any("shapes" in dict(label.facts) for label in recording.labels)
