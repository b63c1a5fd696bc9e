"""What the real results lack, and each of their forms, from made-up ones."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from tb_itt_plugin import importers, load
from tb_itt_plugin.importers.vtune.result import database, side_files
from tb_itt_plugin.model.notices import InputError
from tests.results.synthetic import HELPER, REFERENCE, WORKER, Result, contents, training
from tests.traces.commands import Top, error_of


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "r000hs"


def alter(folder, script):
    with closing(sqlite3.connect(folder / "sqlite-db/dicer.db")) as connection:
        connection.executescript(script)


@pytest.mark.parametrize("batch_rows", [3, database.BATCH_ROWS])
def test_epochs_steps_and_events_for_each_op(folder, monkeypatch, batch_rows):
    for module in (database, side_files):
        monkeypatch.setattr(module, "BATCH_ROWS", batch_rows)
    training().write(folder)
    steps = load(folder).steps()
    assert steps[["epoch", "total_s", "wait_s"]].to_numpy().tolist() == [[0, 0.034, 0.004], [1, 0.034, 0.004]]
    top = Top(folder, "op")
    linear, addmm = top["aten::linear"], top["aten::addmm"]
    assert (linear["count"], linear["total_s"], linear["self_s"]) == (2, 0.04, 0.008)
    assert (addmm["cpu_s"], addmm["metrics"]["cycles"], addmm["metrics"]["cpi"]) == (0.002, 4000, 2)
    assert linear["metrics"]["l1_misses"] == 14
    assert not addmm["metrics"].get("l1_misses")
    assert [Top(f"{folder}@epoch={epoch}")["aten::addmm"]["metrics"]["cpi"] for epoch in (0, 1)] == [1, 3]


def test_a_result_opens_inside_a_run_under_any_name_and_is_not_written_to(tmp_path):
    training().write(tmp_path / "my result #1?%20")
    before = contents(tmp_path)
    assert Top(tmp_path)["aten::addmm"]["count"] == 2
    assert contents(tmp_path) == before


def test_the_descriptor_stands_for_its_folder(folder):
    assert Top(training().write(folder) / "r000hs.vtune")["aten::addmm"]["count"] == 2


def test_openmp_workers_work_for_the_training_thread(folder):
    result = training().cpu_sample(20, "sgemm", 4).cpu_sample(20, "sgemm", 3, WORKER)
    result.cpu_sample(25, "gomp_barrier_wait_end", 1, WORKER, "libgomp.so.1").write(folder)
    top = Top(folder)
    assert top["aten::addmm"]["cpu_s"] == 0.008
    assert top["aten::addmm"]["metrics"]["spin_pct"] == 12.5
    assert "vtune-workers" in top.notices


def test_overlapping_pauses_and_vtunes_own_processes_are_left_out(folder):
    result = Result().pause(-5, 20).pause(10, 30).pause(90, 120).task("op", 40, 60)
    for end_ms in (5, 25, 50, 95):
        result.cpu_sample(end_ms, ms=6)
    top = Top(result.cpu_sample(50, thread=HELPER).write(folder))
    assert (top.summary["cpu_s"], top.summary["paused_s"], top.summary["cores_used"]) == (0.006, 0.04, 0.1)
    assert {"vtune-paused-samples", "vtune-helpers"} <= top.notices.keys()


def test_every_task_has_its_thread_domain_and_times(folder):
    Result().task("a", 1, 3, "mine").task("b", 2, 2.5, "theirs", WORKER).write(folder)
    slices = load(folder).slices()[["domain", "name", "pid", "tid", "start_ns", "duration_ns"]]
    assert slices.to_numpy().tolist() == [
        ["mine", "a", 10, 10, 1_000_000, 2_000_000],
        ["theirs", "b", 10, 11, 2_000_000, 500_000],
    ]


def test_without_tasks_rows_are_functions_and_loops_count_as_theirs(folder):
    result = Result().cpu_sample(10, "solve", 1).cpu_sample(20, "[Loop at line 7 in solve]", 2)
    top = Top(result.cpu_sample(30, "[Loop@0x4a0 in solve]", 4).cpu_sample(40, "main", 3).write(folder))
    assert [(row["name"], row["cpu_s"], row["count"]) for row in top.rows] == [
        ("solve", 0.007, None),
        ("main", 0.003, None),
    ]
    assert "vtune-no-tasks" in top.notices


def test_events_inside_the_database_as_in_2015(folder):
    result = Result().event_sample_of_2015(10, "CPU_CLK_UNHALTED.THREAD", 9_000_000)
    top = Top(result.event_sample_of_2015(20, REFERENCE, 6_000_000).write(folder))
    assert top["f"]["metrics"]["cycles"] == top.summary["cycles"] == 9_000_000
    assert top.summary["cpu_s"] == 0.003


def test_a_result_that_was_paused_throughout(folder):
    assert "tb_itt.profile" in error_of(Result().pause(0, 100).cpu_sample(50).write(folder))


def test_without_samples_cpu_time_is_unknown(folder):
    top = Top(Result().task("op", 1, 2).write(folder))
    assert top["op"]["cpu_s"] is top.summary.get("cpu_s") is None
    assert "vtune-no-samples" in top.notices


@pytest.mark.parametrize(
    ("odd", "code", "total_s"),
    [
        ({"start_ms": 70, "end_ms": None}, "unfinished-tasks", 0.031),
        ({"start_ms": -3, "end_ms": 4}, "vtune-early-tasks", 0.005),
        ({"start_ms": 10**9, "end_ms": 10**9}, "vtune-bad-times", 0.001),
        ({"start_ms": 20, "end_ms": 22, "count": 5}, "vtune-merged-tasks", 0.003),
    ],
)
def test_odd_tasks_are_told(folder, odd, code, total_s):
    top = Top(Result().task("op", 10, 11).task("op", **odd).write(folder))
    assert top["op"]["total_s"] == total_s
    assert code in top.notices


def test_a_result_that_was_not_finalised(folder):
    (training().write(folder) / "sqlite-db/dicer.db").unlink()
    assert "`vtune -finalize -result-dir r000hs`" in error_of(folder)


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("DELETE FROM global_elapsed_time_data", "vtune -finalize"),
        (
            "ALTER TABLE task_data RENAME start_tsc TO begin",
            "vtune -report hotspots -group-by task-domain,task",
        ),
        (
            """DROP TABLE task_data; CREATE VIEW task_data (start_tsc, end_tsc, count, attr, __bucket_idx) AS
            WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i, i, i, i, i FROM n WHERE i < 0""",
            "vtune -report",
        ),
    ],
    ids=["no-times", "renamed-column", "endless-view"],
)
def test_an_unknown_schema_names_the_command_that_mends_it(folder, script, command):
    alter(training().write(folder), script)
    assert command in error_of(folder)


def test_tasks_kept_in_an_unknown_form_are_not_called_absent(folder):
    alter(training().write(folder), "DELETE FROM task_data")
    notices = Top(folder).notices
    assert "vtune -report" in notices["vtune-unreadable-table"]
    assert "vtune-no-tasks" not in notices


def test_a_result_that_was_copied_without_its_samples_says_so(folder):
    shutil.rmtree(training().write(folder) / "sqlite-db/pmu_data")
    top = Top(folder)
    assert top["aten::addmm"]["count"] == 2
    assert "sqlite-db/pmu_data is not there" in top.notices["vtune-unreadable-table"]
    assert "vtune-no-samples" not in top.notices


def test_a_result_that_has_nothing_but_the_missing_samples_says_so(folder):
    shutil.rmtree(Result().event_sample(5, REFERENCE, 100).write(folder) / "sqlite-db/pmu_data")
    assert "sqlite-db/pmu_data is not there" in error_of(folder)
    assert "unknown schema" not in error_of(folder)


def test_a_cut_sample_file_keeps_its_whole_records(folder):
    records = training().write(folder) / "sqlite-db/pmu_data/end_tsc/0"
    records.write_bytes(records.read_bytes()[: 4 * 32 + 9])
    top = Top(folder)
    assert top["aten::addmm"]["metrics"]["cycles"] == 1000
    assert "only 4 of its 8 records" in top.notices["vtune-unreadable-table"]


def test_a_file_cut_anywhere_is_right_or_says_so(folder):
    training().write(folder)
    whole, generator = read(folder), random.Random(0)
    for name, data in contents(folder).items():
        for size in generator.sample(range(len(data)), 20):
            (folder / name).write_bytes(data[:size])
            try:
                cut = read(folder)
            except InputError:
                continue
            told = any(notice.severity != "info" for notice in cut.notices)
            assert told or (cut.summary, cut.labels) == (whole.summary, whole.labels), (name, size)
        (folder / name).write_bytes(data)


def test_no_changed_byte_crashes_the_reader(folder):
    training().cpu_sample(20).pause(90, 95).write(folder)
    generator, opened = random.Random(0), 0
    for name, data in contents(folder).items():
        used = [position for position, byte in enumerate(data) if byte]
        for position in generator.choices(used, k=300 if name.suffix == ".db" else 40):
            (folder / name).write_bytes(data[:position] + generator.randbytes(1) + data[position + 1 :])
            try:
                opened += bool(read(folder).tracks)
            except InputError as error:
                assert "vtune -" in str(error) or "paused" in str(error)
        (folder / name).write_bytes(data)
    assert opened > 200


def read(folder):
    return importers.read(importers.recognise(folder), lambda fraction: None)
