"""A synthetic VTune report that is put beside a recording or a trace."""

import os
import shutil

import pytest

from tests.files.synthetic import write_all
from tests.reports.synthetic import SUMMARY
from tests.traces.commands import Top
from tests.traces.synthetic import op, trace_text

REPORT = b"Task Type,CPU Time,Memory Bound(%),FP Scalar(%)\naten::mm,99.0,41.5,7.0\n"
START_S = 17 * 10**8


def trace(after_s):
    return trace_text([op("aten::mm", 0, 5)], baseTimeNanoseconds=(START_S + after_s) * 10**9).encode()


@pytest.fixture
def recorded(fixed_recording, tmp_path):
    return shutil.copytree(fixed_recording("healthy"), tmp_path / "run")


def test_a_report_joins_the_ops_of_a_recorded_run_and_changes_nothing_that_was_measured(recorded):
    before = Top(recorded, "op")
    after = Top(write_all(recorded, {"tasks.csv": REPORT, "summary.txt": SUMMARY.encode()}), "op")
    # As in the first release, whose links name the recording as launch 1.
    assert Top(f"{recorded}@launch=1", "op").rows == after.rows
    assert Top(f"{recorded}@launch=0")["aten::mm"]["cpu_s"] == 99
    added = {"memory_bound_pct": 41.5, "Scalar(%) (VTune)": 7, "CPU Time (VTune)": 99}
    assert after["aten::mm"]["metrics"] == before["aten::mm"]["metrics"] | added
    assert [row | {"metrics": 0} for row in after.rows] == [row | {"metrics": 0} for row in before.rows]
    assert after.summary.items() >= before.summary.items() | {("memory_bound_pct", 25.5)}


def test_what_cannot_join_is_told(tmp_path):
    files = {"trace.json": trace(0), "tasks.csv": REPORT + b"other,1.0,2.0,3.0\n"}
    top = Top(write_all(tmp_path, files | {"threads.csv": b"Thread,CPU Time\nmain,1.0\n"}))
    assert top["aten::mm"]["cpu_s"] == 99
    assert "“other”" in top.notices["report-rows-not-shown"]
    assert "thread" in top.notices["report-not-shown"]


def test_a_report_stays_with_the_launch_that_came_before_it_unless_its_name_says_otherwise(tmp_path):
    def bound_pcts():
        return [
            Top(f"{tmp_path}@launch={at}")["aten::mm"]["metrics"].get("memory_bound_pct") for at in (1, 2)
        ]

    write_all(tmp_path, {"a.json": trace(0), "b.json": trace(100), "tasks.csv": REPORT})
    os.utime(tmp_path / "tasks.csv", (START_S + 50, START_S + 50))
    assert bound_pcts() == [41.5, None]
    assert "tasks.csv is shown with launch 1" in Top(tmp_path).notices["report-elsewhere"]
    assert "tasks.csv" in Top(f"{tmp_path}@launch=1").notices["report-joined"]

    (tmp_path / "tasks.csv").rename(tmp_path / "b.json.tasks.csv")
    assert bound_pcts() == [None, 41.5]


def test_a_reports_own_slices_are_not_added_to_a_traces(tmp_path):
    intervals = b"name\tstartTime\tendTime\tduplicateCount\naten::mm\t0.1\t0.2\t0\n"
    top = Top(write_all(tmp_path, {"trace.json": trace(0), "timeline.csv": intervals}))
    assert top.counts == {"aten::mm": 1}
    assert "timeline.csv is shown with launch 0" in top.notices["report-elsewhere"]
