import csv
import io
import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from tb_itt import _for_viewer as recorder
from tb_itt_plugin.analysis.summary.figures import distortion
from tb_itt_plugin.analysis.summary.settings import argument_settings, differing
from tb_itt_plugin.cli.epilogue import summary_afterwards
from tests.core.server import Server
from tests.frameworks.model import TB_ITT
from tests.recorder.programs import environment, write_program
from tests.sharing.reports import decoded
from tests.traces.commands import tb_itt

PROGRAM = """
    import tb_itt
    with tb_itt.profile("unused", sample_hz=0) as prof:
        for batch in prof.steps(range(12)):
            pass
        print(flush=True)
        if "--wait" in sys.argv:
            time.sleep(600)
    sys.exit(3)
"""


def start(folder, note, *arguments):
    command = [
        *TB_ITT,
        "run",
        "-o",
        "logs/a",
        "--note",
        note,
        "--",
        *write_program(folder, PROGRAM),
        *arguments,
    ]
    variables = environment(TB_ITT_CACHE_DIR=str(folder / "cache"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, env=variables, text=True, **pipes)


@pytest.fixture(scope="module")
def afternoon(tmp_path_factory):
    """Two launches in logs/a, of which the second is killed, and a run that cannot be read."""
    folder = tmp_path_factory.mktemp("afternoon")
    first = start(folder, "=first", "--lr", "0.125", "--token", "s3cr3t", "--same")
    told = [(*first.communicate(), first.returncode)]
    second = start(folder, "second", "--lr=0.25", "--token", "0th3r", "--same", "--wait")
    second.stdout.readline()
    live = tb_itt("summary", folder / "logs/a").out
    second.send_signal(signal.SIGTERM)
    told.append((*second.communicate(), second.returncode))
    (folder / "logs/broken").mkdir()
    (folder / "logs/broken/a.pt.trace.json").write_text('{"traceEvents": 7}')
    return folder / "logs", told, live


def test_a_run_ends_with_its_summary_and_then_with_the_change(afternoon):
    _, [(out, first, status), (_, second, killed_status)], live = afternoon
    assert (out, status, killed_status) == ("\n", 3, 128 + signal.SIGTERM)
    assert "a: =first" in first and "12 train steps" in first and "tb-itt diff" not in first
    assert "Since launch 0 (=first)" in second and "--lr 0.125 -> 0.25" in second
    assert second.splitlines()[-1].split() == ["tb-itt", "diff", "logs/a@launch=0", "logs/a@launch=1"]
    assert "still running" in live and "still running" not in second


@pytest.mark.parametrize("fate", ["exit 1", "kill -INT $PPID; exec sleep 600"])
def test_a_summary_that_fails_or_is_interrupted_raises_nothing(tmp_path, monkeypatch, fate):
    (helper := tmp_path / "helper").write_text(f"#!/bin/sh\ncat > {tmp_path}/asked\n{fate}\n")
    helper.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(helper))
    with summary_afterwards(tmp_path, tmp_path):
        (tmp_path / "plugins/itt/new").mkdir(parents=True)
    assert json.loads((tmp_path / "asked").read_text()) == ["new"]


def test_every_launch_is_listed_with_the_settings_that_differ(afternoon):
    done = tb_itt("runs", afternoon[0], "--format", "json")
    first, second = json.loads(done.out)["rows"]
    assert [(row["run"], row["launch"], row["note"]) for row in (first, second)] == [
        ("a", 0, "=first"),
        ("a", 1, "second"),
    ]
    assert (first["settings"], second["settings"]) == (
        {"--lr": "0.125", "--wait": None},
        {"--lr": "0.25", "--wait": "yes"},
    )
    assert first["command"].endswith("--lr 0.125 --token '***' --same")
    assert (
        first["step_s"]
        == json.loads(tb_itt("summary", f"{afternoon[0]}/a@launch=0", "--format", "json").out)["step_s"]
    )
    assert (done.status, "broken is not listed" in done.err) == (0, True)

    rows = list(csv.DictReader(io.StringIO(tb_itt("runs", afternoon[0], "--format", "csv").out)))
    assert [(row["note"], row["settings.--lr"]) for row in rows] == [("'=first", "0.125"), ("second", "0.25")]
    assert "0.125" in tb_itt("runs", afternoon[0]).out


def test_the_server_lists_the_same_and_follows_the_logdir(afternoon, tmp_path, fixed_recording):
    server = Server(logs := shutil.copytree(afternoon[0], tmp_path / "logs"))

    def listed():
        server.runs()
        while (answer := server.ask("history").json)["unread"]:
            pass
        return [row["run"] for row in answer["rows"]], [notice["code"] for notice in answer["notices"]]

    assert listed() == (["a", "a"], ["unreadable-run"])
    shutil.rmtree(logs / "a"), shutil.copytree(fixed_recording("healthy"), logs / "b")
    assert listed() == (["b"], ["unreadable-run"])


@pytest.mark.parametrize("flags", [[], ["--keep-private"]])
def test_an_export_has_arguments_only_if_asked(afternoon, tmp_path, flags):
    launches = [f"{afternoon[0]}/a@launch={number}" for number in (0, 1)]
    assert tb_itt("export", *launches, "-o", tmp_path / "report.html", *flags).status == 0
    answers = json.loads(decoded(tmp_path / "report.html"))["answers"]
    [history] = [answer for name, _, answer in answers if name == "history"]
    assert [row["note"] for row in history["rows"]] == ["=first", "second"]
    assert ("--lr" in json.dumps(answers)) == bool(flags) == ("--lr" in history["settings"])


def test_the_capture_kept_ready_for_a_native_program_is_no_launch_until_it_is_used(tmp_path):
    with recorder.native_capture(tmp_path, recorder.checked_options(), ["bash", "train.sh"]):
        [capture] = tmp_path.glob("plugins/itt/*")
        assert "holds no run" in tb_itt("runs", tmp_path).err
        (capture / "workers").mkdir()
        assert len(json.loads(tb_itt("runs", tmp_path, "--format", "json").out)["rows"]) == 1


def test_arguments_become_settings():
    words = "python3 -X dev -u -m pkg.train data --lr -0.1 --size 3 4 --amp -j=2 model.depth=5 +seed=1"
    assert argument_settings(words.split()) == {
        **{"Program": "-m pkg.train", "Arguments": "data", "--lr": "-0.1", "--size": "3 4", "--amp": "yes"},
        **{"-j": "2", "model.depth": "5", "seed": "1"},
    }


def test_a_trace_differs_in_nothing_that_it_does_not_tell():
    recorded = {"Program": "a.py", "--lr": "1", "PyTorch": "2.5"}
    assert differing([recorded, recorded, {}]) == []
    assert differing([recorded, {"PyTorch": "2.1"}]) == ["PyTorch"]


def test_the_cost_of_recording_is_spread_over_all_steps():
    number = np.arange(41)
    has_ops = number % 4 == 0
    steps = {"number": number, "has_ops": has_ops, "timed": number >= 0}
    steps["total_s"] = np.where(has_ops, 0.9, 0.5)
    steps["iteration_s"] = steps["total_s"] + 0.5
    assert distortion(steps).cost_pct == pytest.approx(10)
    assert distortion(steps | {"has_ops": number >= 0}) is None
