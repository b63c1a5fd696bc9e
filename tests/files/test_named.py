"""Every file that is meant as a profile is read, or is named with its cause. No other is."""

import gzip

import pytest

from tests.core.server import Server
from tests.files.synthetic import ORDINARY, REPORT, UNREADABLE, write_all
from tests.traces.commands import Top, error_of, tb_itt
from tests.traces.synthetic import op, trace_text

START = {"baseTimeNanoseconds": 17 * 10**17}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_cannot_be_read_is_named_beside_a_report_and_alone(tmp_path, name):
    content, cause = UNREADABLE[name]
    write_all(tmp_path, {f"beside/{name}": content, "beside/good.csv": REPORT, f"alone/{name}": content})
    top, server = Top(tmp_path / "beside"), Server(tmp_path)
    assert len(top.rows) == 3
    assert server.runs() == ["alone", "beside"]
    for text in (
        top.notices["unreadable-file"],
        server.ask("run", run="beside").json["notices"][0]["text"],
        error_of(tmp_path / "alone"),
        error_of(tmp_path / "alone" / name),
        server.ask("run", run="alone").json["error"],
        tb_itt("import", tmp_path / "alone", "-o", tmp_path / "imported").err,
    ):
        assert name in text and cause in text


def test_the_ordinary_files_of_a_training_run_are_unremarked_and_make_no_run(tmp_path):
    write_all(tmp_path / "beside", ORDINARY | {"good.csv": REPORT})
    write_all(tmp_path / "alone", ORDINARY)
    server = Server(tmp_path)
    assert server.runs() == ["beside"]
    assert server.ask("run", run="beside").json["notices"] == []


@pytest.mark.parametrize("name", ["other.json.gz", "download"])
def test_gzipped_json_that_is_no_trace_is_not_called_binary(tmp_path, name):
    message = error_of(write_all(tmp_path, {name: gzip.compress(b'{"loss": [0.5]}')}) / name)
    assert "not a Chrome trace" in message and "binary" not in message


@pytest.mark.parametrize("cut_at_us", [0, 10**7], ids=["older", "newer"])
def test_a_cut_off_trace_is_named_and_does_not_displace_a_whole_one(tmp_path, cut_at_us):
    whole = trace_text([op("whole", 10**6, 5)], **START)
    cut = trace_text([op("cut", cut_at_us, 5), op("lost", cut_at_us + 9, 5)], **START)[:-20]
    write_all(tmp_path, {"good.json": whole.encode(), "second.json": cut.encode()})
    top, launch = Top(tmp_path), int(cut_at_us > 0)
    assert top.counts == {"whole": 1}
    assert f"second.json is cut off. What is left of it is launch {launch}" in top.notices["cut-off-file"]
    chosen = Top(f"{tmp_path}@launch={launch}")
    assert chosen.counts == {"cut": 1}
    assert chosen.notices["trace-truncated"].startswith("second.json: ")


def test_a_cut_off_copy_of_a_workers_trace_is_not_another_epoch(tmp_path):
    text = trace_text([op("first", 0, 5), op("second", 9, 5)], **START).encode()
    write_all(tmp_path, {"w.1.pt.trace.json": text[:-20], "w.1.pt.trace.json.gz": gzip.compress(text)})
    top = Top(tmp_path)
    assert top.counts == {"first": 1, "second": 1}
    assert top.notices["copy-left-out"].startswith("w.1.pt.trace.json is a copy of w.1.pt.trace.json.gz")
