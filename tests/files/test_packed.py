"""A packed file, or a workbook, gives what its contents give."""

import gzip
import shutil

import pytest

from tb_itt_plugin import load
from tests.core.server import Server
from tests.files.synthetic import HEADERLESS, REPORT, tarred, workbook, write_all, zipped
from tests.reports.synthetic import SUMMARY, TASKS, ruled
from tests.results.synthetic import contents, training
from tests.traces.commands import Top, error_of, tb_itt
from tests.traces.synthetic import op, trace_text

WITH_PERCENT_CELLS = [
    [heading.removesuffix("(%)") for heading in TASKS[0]],
    *([*row[:2], row[2] and f"{row[2]}%", *row[3:]] for row in TASKS[1:]),
]
FORMS = {
    "tasks.csv.gz": gzip.compress(REPORT),
    "utf-16.gz": gzip.compress(REPORT.decode().encode("utf-16")),
    "data.zip": zipped({"tasks.csv": REPORT}),
    "from a Mac.ZIP": zipped({"a/b/": b"", "a/b/tasks.csv": REPORT, "__MACOSX/a/b/._tasks.csv": b"\0\5"}),
    "from Windows.zip": zipped({"a\\tasks.csv": REPORT}),
    "book in.zip": zipped({"tasks.xlsx": workbook(Sheet=TASKS)}),
    **{f"a.tar.{way}".rstrip("."): tarred({"./tasks.csv": REPORT}, way) for way in ("", "gz", "xz", "bz2")},
    "results.xlsx": workbook(Sheet=TASKS),
    "titled.xlsx": workbook(Empty=[], Sheet=[["My run"], [], *(["", *row] for row in TASKS)]),
    "percent cells.xlsx": workbook(Sheet=WITH_PERCENT_CELLS),
    "unsplit.xlsx": workbook(Sheet=[[line] for line in REPORT.decode().splitlines()]),
    "pasted text.xlsx": workbook(Sheet=[[line] for line in ruled(TASKS).splitlines()]),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_packed_report_gives_the_rows_of_a_clean_one(tmp_path, name):
    write_all(tmp_path, {"clean/tasks.csv": REPORT, f"packed/{name}": FORMS[name]})
    before, clean = contents(tmp_path), Top(tmp_path / "clean")
    for path in (tmp_path / "packed", tmp_path / "packed" / name):
        assert (Top(path).rows, Top(path).notices) == (clean.rows, clean.notices)
    assert contents(tmp_path) == before


def test_each_sheet_is_read_apart_and_one_without_a_report_is_named(tmp_path):
    sheets = {
        "Tasks": TASKS,
        "Mine": [["guess", *TASKS[1][1:]]],
        "Whole": [[line] for line in SUMMARY.splitlines()],
    }
    top = Top(write_all(tmp_path, {"book.xlsx": workbook(**sheets)}))
    assert (len(top.rows), top.summary["memory_bound_pct"]) == (3, 25.5)
    assert "“Mine”" in top.notices["skipped-sheets"]


@pytest.mark.parametrize("folder", ["", "work/r000hs/"])
@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tgz", tarred)])
def test_a_packed_result_opens_everywhere_without_its_raw_data(tmp_path, cache_dir, folder, name, pack):
    result = training().write(tmp_path / "r000hs")
    members = {f"{folder}{path}": data for path, data in contents(result).items()}
    logdir = write_all(tmp_path / "logs", {f"run/{name}": pack(members)})
    assert tb_itt("ingest", logdir, "--workers", 1).status == 0
    assert tb_itt("import", logdir / "run" / name, "-o", tmp_path / "imported").status == 0
    assert Top(logdir / "run").rows == Top(tmp_path / "imported").rows == Top(result).rows
    assert "aten::addmm" in Server(logdir).names("run")
    assert not list(cache_dir.rglob("raw.trace"))


def test_a_zipped_recording_opens_and_is_not_added_to_its_original(tmp_path, fixed_recording):
    run = shutil.copytree(fixed_recording("healthy"), tmp_path / "run")
    steps = load(run).steps()
    write_all(run, {"backup.zip": zipped(contents(run))})
    assert load(run / "backup.zip").steps().equals(steps)
    assert load(run).steps().equals(steps)
    assert "in backup.zip is a copy of" in Top(run).notices["copy-left-out"]


def test_a_bad_member_is_named_with_its_archive(tmp_path):
    members = {"tasks.csv": REPORT, "rows.csv": HEADERLESS, "more.zip": zipped({"tasks.csv": REPORT})}
    write_all(tmp_path, {"run/all.zip": zipped(members)})
    nested, headerless = Server(tmp_path).ask("run", run="run").json["notices"]
    assert nested["text"].startswith("more.zip in all.zip: An archive inside an archive")
    assert headerless["text"].startswith("rows.csv in all.zip: ")


def test_a_changed_archive_is_read_again(tmp_path):
    for name in ("first", "second one"):
        write_all(tmp_path, {"a.zip": zipped({"trace.json": trace_text([op(name, 0, 5)])})})
        assert Top(tmp_path).counts == {name: 1}


def test_several_runs_in_one_archive_are_not_merged(tmp_path):
    write_all(tmp_path, {"a.zip": zipped({"baseline/tasks.csv": REPORT, "slowed/tasks.csv": REPORT})})
    assert "several runs, such as baseline and slowed" in error_of(tmp_path)


@pytest.mark.parametrize(
    "path", ["../../../../escaped.csv", "..\\..\\escaped.csv", "{}/escaped.csv", "C:/escaped.csv"]
)
@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tgz", tarred)])
def test_an_archive_that_names_a_path_outside_is_refused(tmp_path, cache_dir, name, pack, path):
    write_all(tmp_path, {name: pack({"tasks.csv": REPORT, path.format(tmp_path): REPORT})})
    assert "a path outside itself" in error_of(tmp_path)
    assert not [*tmp_path.rglob("escaped.csv"), *cache_dir.rglob("*.csv")]


@pytest.mark.parametrize("name", ["a.zip", "a.tgz", "a.gz", "report.xlsx"])
def test_what_expands_without_end_is_refused(tmp_path, cache_dir, name):
    members = {"tasks.csv": REPORT + b"\n" * (40 << 20)}
    pack = {"a.tgz": tarred, "a.gz": lambda members: gzip.compress(members["tasks.csv"])}.get(name, zipped)
    assert "expands more than 250 times" in error_of(write_all(tmp_path, {name: pack(members)}))
    assert not list(cache_dir.rglob("*.csv"))
