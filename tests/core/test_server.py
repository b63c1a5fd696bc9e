import shutil
import subprocess
import sys
import threading

import pytest

from tb_itt_plugin import importers
from tests.core.server import Server
from tests.core.synthetic import training, write_trace

ADD = [("aten::add", 0, 5)]


def test_loading_the_plugin_imports_nothing_heavy():
    program = """
import sys, types
from tensorboard.backend import http_util
before = set(sys.modules)
from tb_itt_plugin.entry_point import IttLoader
plugin = IttLoader().load(types.SimpleNamespace(logdir=".", flags=None))
plugin.get_plugin_apps(), plugin.frontend_metadata()
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert "tb_itt_plugin" in imported
    assert not {"pandas", "pyarrow", "numpy", "torch", "tb_itt"} & set(imported)


def test_runs_are_found_through_links_but_not_in_circles(tmp_path):
    write_trace(tmp_path / "logs/a/b/trace.json", ADD)
    write_trace(tmp_path / "elsewhere/trace.json", ADD)
    (tmp_path / "logs/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "logs/a/loop").symlink_to(tmp_path / "logs")
    (tmp_path / "logs/a/self").symlink_to(tmp_path / "logs/a/self")
    (tmp_path / "logs/metrics.csv").write_text("epoch,loss\n0,1.5\n")

    assert Server(tmp_path / "logs").runs() == ["a/b", "linked"]


def test_a_logdir_spec_names_runs_as_tensorboard_does(tmp_path):
    write_trace(tmp_path / "x/train/trace.json", ADD)
    write_trace(tmp_path / "y/trace.json", ADD)
    server = Server(spec=f"one:{tmp_path}/x,two:{tmp_path}/y,file://{tmp_path}/x")

    assert server.runs() == ["one/train", "train", "two/."]
    assert server.names("two/.") == ["aten::add"]


def test_the_tab_is_inactive_without_runs(tmp_path):
    assert not Server(tmp_path).plugin.is_active()
    assert Server(tmp_path / "missing").runs() == []


def test_a_slow_run_is_read_in_the_background_with_progress(tmp_path, monkeypatch):
    write_trace(tmp_path / "a/trace.json", ADD)
    halfway, go_on, read = threading.Event(), threading.Event(), importers.read

    def slow_read(source, progress):
        progress(0.5)
        halfway.set()
        go_on.wait()
        return read(source, progress)

    monkeypatch.setattr(importers, "read", slow_read)
    server = Server(tmp_path)

    assert server.ask_once("run", run="a").status_code == 202
    halfway.wait()
    assert server.ask_once("table", run="a").json["loading"]["fraction"] > 0
    go_on.set()
    assert server.names("a") == ["aten::add"]


def test_a_run_that_changes_or_goes_is_noticed(tmp_path):
    trace = write_trace(tmp_path / "a/trace.json", ADD)
    server = Server(tmp_path)
    version = server.ask("run", run="a").json["version"]

    write_trace(trace, [("aten::matmul", 0, 5)])
    assert server.names("a") == ["aten::matmul"]
    assert server.ask("run", run="a").json["version"] != version

    shutil.rmtree(trace.parent)
    gone = server.ask("run", run="a")
    assert gone.status_code == 404
    assert "moved or deleted" in gone.json["error"]


def test_an_unreadable_file_is_named_and_the_others_open(tmp_path, caplog):
    write_trace(tmp_path / "a/trace.json", ADD)
    (tmp_path / "a/empty.pt.trace.json").touch()
    server = Server(tmp_path)

    [failure] = [
        notice for notice in server.ask("run", run="a").json["notices"] if notice["severity"] == "error"
    ]

    assert "empty.pt.trace.json" in failure["text"]
    assert failure["text"] in caplog.text
    assert server.names("a") == ["aten::add"]


def test_a_cache_that_is_deleted_while_open_is_rebuilt(tmp_path, cache_dir):
    write_trace(tmp_path / "a/trace.json", ADD)
    server = Server(tmp_path)
    server.ask("run", run="a")

    shutil.rmtree(cache_dir)

    assert server.ask("slice", run="a", track=0, depth=0, start_ns=0).json["name"] == "aten::add"


def test_an_open_run_is_still_listed_once_its_cache_is_deleted(tmp_path, cache_dir, monkeypatch):
    monkeypatch.setattr("tb_itt_plugin.store.placement._MOST_BYTES_AT_ONCE", 0)
    write_trace(tmp_path / "a/trace.json", training([1]))
    server = Server(tmp_path)
    server.ask("run", run="a")

    shutil.rmtree(cache_dir)
    while (answer := server.ask("history").json)["unread"]:
        pass

    assert ([row["run"] for row in answer["rows"]], answer["notices"]) == (["a"], [])


def test_no_name_leads_out_of_the_logdir(tmp_path):
    write_trace(tmp_path / "logs/a/trace.json", ADD)
    write_trace(tmp_path / "secret/trace.json", ADD)
    server = Server(tmp_path / "logs")

    for name in ("../secret", "a/../../secret", str(tmp_path / "secret"), "a\0"):
        assert server.ask("table", run=name).status_code == 404


@pytest.mark.parametrize(
    ("name", "parameters", "cause"),
    [
        ("table", {"by": "op; DROP TABLE calls"}, "cannot be grouped"),
        ("table", {"phase": "' OR 1=1 --"}, "has no phase"),
        ("table", {"epoch": "1.5"}, "whole number"),
        ("tile", {"track": 0, "zoom": 99, "index": 0}, "no tile"),
        ("tile", {"track": 2**40, "zoom": 0, "index": 0}, "no track"),
        ("tile", {"track": 0}, "'zoom' is missing"),
        ("range", {"start_ns": 9, "end_ns": 1}, "end after"),
        ("slice", {"track": 0, "depth": 3, "start_ns": 0}, "not in this run"),
    ],
)
def test_a_bad_parameter_is_refused_with_its_cause(tmp_path, name, parameters, cause):
    write_trace(tmp_path / "a/trace.json", ADD)

    response = Server(tmp_path).ask(name, run="a", **parameters)

    assert response.status_code == 400
    assert cause in response.json["error"]
