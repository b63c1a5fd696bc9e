"""Synthetic traces and reports from made-up hosts and users."""

import json

import pytest

from tests.core.server import Server
from tests.sharing.reports import decoded
from tests.traces.commands import Top, tb_itt
from tests.traces.synthetic import annotation, complete, event, op, trace_text


def write_run(folder, host, *events, duration_us=50):
    folder.mkdir(parents=True)
    events = [annotation("train_step", 0, 100), op("aten::mm", 1, duration_us), *events]
    (folder / f"{host}_7.pt.trace.json").write_text(trace_text(events, host_name=host))
    return folder


def export(*runs, to):
    done = tb_itt("export", *runs, "-o", to)
    assert done.status == 0, done.err
    return decoded(to) if to.suffix == ".html" else to.read_text(), done.err


def tables(report, by):
    """Each run's rows, by name."""
    return {
        keys["run"]: {row["name"]: row for row in answer["rows"]}
        for name, keys, answer in json.loads(report)["answers"]
        if name == "table" and keys["by"] == by and "phase" not in keys
    }


def test_runs_that_differ_only_by_their_hosts_stay_two(tmp_path):
    runs = [
        write_run(tmp_path / f"Jan01_{host}", host, duration_us=duration_us)
        for host, duration_us in (("heron", 20), ("egret", 70))
    ]
    report, told = export(*runs, to=tmp_path / "report.html")

    times = {run: rows["aten::mm"]["total_s"] for run, rows in tables(report, "op").items()}
    assert times == {"run-1": 20e-6, "run-2": 70e-6}
    assert "heron" not in report and "egret" not in report
    assert "“Jan01_egret” is “run-2”" in told


def test_runs_that_differ_only_by_their_users_stay_two_and_so_do_their_panels(tmp_path):
    for user, elapsed_s in (("ada", 10), ("grace", 20)):
        (tmp_path / user / "try").mkdir(parents=True)
        summary = f"Elapsed Time: {elapsed_s}.0s\n    CPU Time: 5.0s\n"
        summary += f"Collection and Platform Info\n    User Name: {user}\n"
        (tmp_path / user / "try/summary.txt").write_text(summary)
    link = {"run": "grace/try", "base_run": "ada/try", "trend_runs": "ada/try"}
    dashboard = {"format": "tb-itt dashboard", "version": 1, "panels": [{"panel": "summary", "link": link}]}
    wish = {"runs": [], "link": {"run": "ada/try"}, "dashboard": dashboard}
    response = Server(tmp_path).post("export", {}, json=wish)
    (tmp_path / "report.html").write_bytes(response.data)
    report = decoded(tmp_path / "report.html")

    elapsed = {
        keys["run"]: answer["summary"]["elapsed_s"]
        for name, keys, answer in json.loads(report)["answers"]
        if name == "table"
    }
    [panel] = json.loads(report)["dashboard"]["panels"]
    assert [elapsed[panel["link"][key]] for key in link] == [20, 10, 10]
    assert "ada/" not in report and "grace" not in report


@pytest.mark.parametrize("file", ["report.html", "trace.json"])
def test_a_module_that_is_named_like_the_host_keeps_its_name(tmp_path, file):
    modules = [
        complete(f"nn.Module: {name}", start, 5, cat="python_function")
        for name, start in (("encoder", 60), ("encoder.fc", 70))
    ]
    text, told = export(write_run(tmp_path / "run", "encoder", *modules), to=tmp_path / file)

    names = tables(text, "task")["run"] if file == "report.html" else Top(tmp_path / file).counts
    assert {"encoder", "encoder.fc"} <= set(names)
    assert '"Host"' not in text
    assert "“encoder.fc”" in told


def test_names_that_only_look_like_paths_or_differ_only_in_one_stay_apart(tmp_path):
    names = ["/a/conv/Conv", "/b/conv/Conv", "read /home/ada/x/data.bin", "read /home/ada/y/data.bin"]
    run = write_run(
        tmp_path / "run", "heron", *(annotation(name, 60 + 5 * i, 2) for i, name in enumerate(names))
    )
    report, _ = export(run, to=tmp_path / "report.html")

    rows = tables(report, "task")["run"]
    assert {"/a/conv/Conv", "/b/conv/Conv", "[private 1] data.bin", "[private 2] data.bin"} <= set(rows)
    assert "/home" not in report


@pytest.mark.parametrize("file", ["report.html", "trace.json"])
def test_every_field_that_a_trace_can_fill_with_private_facts_loses_them(tmp_path, file):
    events = [
        complete("/srv/secret/train.py(12): main", 0, 100, cat="python_function"),
        complete("load (/srv/secret/data.py:3)", 60, 5, cat="fee"),
        op(
            "aten::add",
            70,
            5,
            args={"file": "/srv/secret/a.pt", "peer": "heron:80", "how": "cat /srv/secret/a"},
        ),
        event("M", "process_name", 0, args={"name": "python on heron"}),
        event("M", "thread_name", 0, args={"name": "/srv/secret/worker"}),
        event("E", "never begun", 99),
    ]
    run = write_run(tmp_path / "run", "heron", *events)
    (run / "heron_7.2.pt.trace.json").write_text(trace_text([op("aten::mm", 900, 5)], host_name="heron"))
    (run / "heron_8.pt.trace.json").touch()
    text, _ = export(run, to=tmp_path / file)

    assert "heron" not in text and "secret" not in text
    assert "train.py(12): main" in text and "load (data.py:3)" in text


def test_the_paths_in_a_vtune_report_keep_their_last_names(tmp_path):
    (tmp_path / "hot.csv").write_text(
        "Function,CPU Time,Module,Function (Full),Module Path\ngemm,2.0,libx.so,gemm(),/srv/secret/libx.so\n"
    )
    report, _ = export(tmp_path / "hot.csv", to=tmp_path / "report.html")

    assert tables(report, "function")["hot.csv"]["gemm"]["metrics"]["Module Path"] == "libx.so"
