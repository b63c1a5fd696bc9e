import csv
import io
import json
import os
import subprocess
import sys

import pytest

import tb_itt_plugin
from tb_itt_plugin.cli import main
from tests.core.synthetic import training, write_trace


@pytest.fixture
def top(capsys):
    def call(*arguments):
        status = main(["top", *map(str, arguments)])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def run(tmp_path):
    return write_trace(tmp_path / "run/trace.json", training([1, 2])).parent


def test_json_has_the_promised_shape(top, run):
    status, out, _ = top(f"{run}@epoch=2,phase=train", "--format", "json")

    answer = json.loads(out)
    assert (status, list(answer)) == (0, ["rows", "summary", "notices"])
    assert answer["summary"]["elapsed_s"] == pytest.approx(3e-3)
    assert {
        "name": "aten::conv2d",
        "domain": "PyTorch",
        "count": 3,
        "total_s": 300e-6,
        "self_s": 300e-6,
        "cpu_s": None,
        "metrics": {},
    } in answer["rows"]


def test_a_table_says_how_many_rows_it_left_out(top, run):
    _, out, _ = top(run, "--limit", 2)

    assert out.splitlines()[2].split()[:5] == ["train_step", "PyTorch", "6", "5.40", "ms"]
    assert "7 more rows" in out


def test_load_gives_the_promised_columns(run):
    loaded = tb_itt_plugin.load(run)

    assert list(loaded.top(by="op")) == ["name", "domain", "count", "total_s", "self_s", "cpu_s"]
    assert (
        " ".join(loaded.steps())
        == "rank epoch phase step start_s total_s wait_s has_ops gap_s compile_s described "
        "batch_size input_shapes rss_bytes"
    )
    assert " ".join(loaded.slices()) == "pid tid domain name depth start_ns duration_ns self_ns"
    assert loaded.top(by="function").empty


def test_too_many_slices_ask_for_a_narrower_selection(run, monkeypatch):
    monkeypatch.setattr("tb_itt_plugin.runs.timeline.slices.MAX_SLICES_AT_ONCE", 30)

    with pytest.raises(ValueError, match="Narrow it"):
        tb_itt_plugin.load(run).slices()
    assert len(tb_itt_plugin.load(f"{run}@epoch=1").slices()) == 22


def test_an_existing_path_wins_over_a_selection(top, tmp_path):
    write_trace(tmp_path / "lr@epoch=9/trace.json", training([1]))

    assert top(tmp_path / "lr@epoch=9")[0] == 0


@pytest.mark.parametrize(
    ("suffix", "cause"),
    [
        ("-missing", "does not exist"),
        ("@epoch=7", "Its epochs are 1, 2"),
        ("@epoch=last", "whole number"),
        ("@batch=1", "cannot narrow"),
        ("@step=99", "step 99"),
        ("/..", "holds some"),
    ],
)
def test_a_wrong_selection_exits_with_2_and_its_cause(top, run, suffix, cause):
    status, out, err = top(f"{run}{suffix}")

    assert (status, out) == (2, "")
    assert cause in err


def test_names_stay_text(top, tmp_path):
    names = ["=1+1", "\x1b[2J[bold]x", 'a,"b"\nc', "名前"]
    trace = write_trace(
        tmp_path / "trace.json", [(name, 10 * at, 10 * at + 9 - at) for at, name in enumerate(names)]
    )

    table = top(trace)[1]
    rows = list(csv.DictReader(io.StringIO(top(trace, "--format", "csv")[1])))

    assert "\x1b" not in table
    assert r"\x1b[2J[bold]x" in table
    assert [row["name"] for row in rows] == ["'=1+1", *names[1:]]


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_results_are_utf_8_in_any_locale(tmp_path, form):
    trace = write_trace(tmp_path / "trace.json", [("名前", 0, 9)])
    command = [
        sys.executable,
        "-c",
        "from tb_itt_plugin.cli import program; program()",
        "top",
        trace,
        "--format",
        form,
    ]

    output = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"})

    assert "名前".encode() in output
