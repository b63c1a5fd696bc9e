"""`tb-itt import`."""

from pathlib import Path

import pytest

from tests.results.synthetic import Result, contents, training
from tests.traces.commands import Top, tb_itt
from tests.traces.synthetic import op, trace_text


@pytest.fixture
def run(tmp_path):
    return tmp_path / "runs" / "imported"


def names_in(run):
    return sorted(path.name for path in (run / "plugins/itt").iterdir())


def trace(path, duration_us=5):
    path.parent.mkdir(exist_ok=True)
    path.write_text(trace_text([op("aten::mm", 0, duration_us)]))
    return path


def test_a_result_is_copied_without_what_only_vtune_reads(tmp_path, run):
    result = training().write(tmp_path / "r000hs")
    before = contents(result)
    assert tb_itt("import", result, "-o", run)[:2] == (0, "")
    assert contents(result) == before
    del before[Path("data.0/raw.trace")]
    assert contents(run / "plugins/itt/r000hs") == before
    assert Top(run).rows == Top(result).rows


def test_real_results_and_logdirs_give_the_same_rows_once_imported(samples, tmp_path):
    for path in [*(samples / "vtune-results").glob("*/"), samples / "kineto/per-epoch-healthy"]:
        assert tb_itt("import", path, "-o", tmp_path / path.name).status == 0
        assert Top(tmp_path / path.name).counts == Top(path).counts
        assert Top(tmp_path / path.name).summary == pytest.approx(Top(path).summary)


def test_vtunes_report_by_task_is_added_and_joins_the_result(tmp_path, run, vtune):
    result = training().write(tmp_path / "r 0;0")
    assert tb_itt("import", result, "-o", run).status == 0
    report = ["-report", "hotspots", "-group-by", "task-domain,task", "-format", "csv"]
    assert vtune.calls == [[*report, "-result-dir", str(result)]]
    addmm = Top(run, "op")["aten::addmm"]
    assert (addmm["self_s"], addmm["metrics"]["memory_bound_pct"]) == (0.032, 41.5)


@pytest.mark.parametrize(
    ("variable", "cause"), [("STAND_IN_FAILS", "made-up failure"), ("STAND_IN_EMPTY_REPORT", "empty")]
)
def test_the_result_is_imported_even_if_its_report_fails(tmp_path, run, vtune, monkeypatch, variable, cause):
    monkeypatch.setenv(variable, "-report")
    done = tb_itt("import", training().write(tmp_path / "r000hs"), "-o", run)
    assert (done.status, names_in(run)) == (0, ["r000hs"])
    assert cause in done.err


def test_a_result_of_unknown_schema_still_gives_vtunes_report(tmp_path, run, vtune):
    done = tb_itt("import", Result().write(tmp_path / "r000hs"), "-o", run)
    assert done.status == 2
    assert Top(run)["aten::addmm"]["count"] == 2


def test_namesakes_are_both_kept_each_with_its_own_report(tmp_path, run, vtune):
    results = [
        training().write(tmp_path / "a/r000hs"),
        training().task("more", 45, 46).write(tmp_path / "b/r000hs"),
    ]
    assert tb_itt("import", *results, *results, "-o", run).status == 0
    assert names_in(run) == ["r000hs", "r000hs-2", "r000hs-2.tasks.csv", "r000hs.tasks.csv"]
    for launch in (0, 1):
        addmm = Top(f"{run}@launch={launch}")["aten::addmm"]
        assert (addmm["count"], addmm["metrics"]["memory_bound_pct"]) == (2, 41.5)


def test_files_are_never_replaced_or_doubled(tmp_path, run):
    first, second = trace(tmp_path / "a/w.1.pt.trace.json"), trace(tmp_path / "b/w.1.pt.trace.json", 7)
    for path in (first, second, first, second, run):
        assert tb_itt("import", path, "-o", run).status == 0
    assert names_in(run) == ["w-2.1.pt.trace.json", "w.1.pt.trace.json"]
    assert (run / "plugins/itt/w.1.pt.trace.json").read_bytes() == first.read_bytes()


def test_a_folder_gives_its_profiles_and_nothing_else(tmp_path, run):
    trace(tmp_path / "old/trace.json")
    (tmp_path / "old/tasks").write_text("Task Type,CPU Time\nmatmul,1.5\n")
    (tmp_path / "old/metrics.csv").write_text("epoch,loss\n0,1.5\n")
    assert tb_itt("import", tmp_path / "old", "-o", run).status == 0
    assert names_in(run) == ["tasks", "trace.json"]


def test_each_bad_path_is_named_and_the_others_are_imported(tmp_path, run):
    (tmp_path / "empty.pt.trace.json").touch()
    (tmp_path / "notes.txt").write_text("hello")
    bad = [tmp_path / name for name in ("missing", "empty.pt.trace.json", "notes.txt")]
    done = tb_itt("import", *bad, trace(tmp_path / "good.json"), "-o", run)
    assert (done.status, names_in(run)) == (2, ["good.json"])
    for cause in (
        "missing does not exist",
        "empty.pt.trace.json was not imported",
        "notes.txt is no VTune report",
    ):
        assert cause in done.err


def test_a_logdir_of_several_runs_is_not_merged(tmp_path, run):
    (tmp_path / "logs").mkdir()
    trace(tmp_path / "logs/a/trace.json")
    done = tb_itt("import", tmp_path / "logs", "-o", run)
    assert (done.status, run.exists()) == (2, False)
    assert str(tmp_path / "logs/a") in done.err


def test_a_run_that_cannot_be_written(tmp_path):
    path = trace(tmp_path / "trace.json")
    done = tb_itt("import", path, "-o", path)
    assert done.status == 2
    assert "Not a directory" in done.err
