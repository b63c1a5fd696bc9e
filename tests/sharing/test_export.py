import getpass
import json
import os
import platform
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tb_itt_plugin.export import ahead, page
from tests.compare.synthetic import training_trace
from tests.frameworks.model import IMPORT, MARKED_LOOP, MODEL
from tests.recorder.programs import run_warm
from tests.reports.synthetic import MEMORY
from tests.sharing.reports import decoded
from tests.traces.commands import Top, tb_itt

PRIVATE_SCOPE = """
    from pathlib import Path
    learn = tb_itt.scope(f"read {Path.home()}/secret-project/data.bin on {os.uname().nodename}")(learn)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_warm(tmp_path_factory.mktemp("export"), IMPORT + MODEL + PRIVATE_SCOPE + MARKED_LOOP).run


def export(*arguments, to):
    done = tb_itt("export", *arguments, "-o", to)
    assert done.status == 0, done.err
    return done


def private_words_in(text, run):
    words = [platform.node(), getpass.getuser(), str(Path.home()), str(run.parent), "secret-project"]
    return [word for word in words if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)]


def test_a_report_names_no_host_user_or_path_unless_asked(run, tmp_path):
    export(run, to=tmp_path / "shared.html")
    export(run, "--keep-private", "--max-size", "500kB", to=tmp_path / "own.html")
    shared = decoded(tmp_path / "shared.html")

    assert private_words_in(shared, run) == []
    assert "data.bin" in shared and "Command" not in shared
    assert {platform.node(), "secret-project"} <= set(private_words_in(decoded(tmp_path / "own.html"), run))


@pytest.mark.parametrize("name", ["trace.json", "trace.json.gz"])
def test_a_chrome_trace_reads_back_with_the_same_totals(run, tmp_path, name):
    def totals(top):
        return sorted((row["name"], row["count"], row["total_s"], row["self_s"]) for row in top.rows)

    export(run, "--keep-private", to=tmp_path / name)
    ours, again = Top(run), Top(tmp_path / name)

    assert totals(again) == totals(ours)
    assert [row["total_s"] for row in Top(tmp_path / name, "step").rows] == [
        row["total_s"] for row in Top(run, "step").rows
    ]


def test_a_chrome_trace_is_json_without_private_words_and_can_be_narrowed(run, tmp_path):
    export(f"{run}@epoch=1,phase=test", "--format", "chrome", to=tmp_path / "trace")
    export(run, "--format", "chrome", to=tmp_path / "whole")
    names = [event["name"] for event in json.loads((tmp_path / "trace").read_text())["traceEvents"]]

    assert (names.count("test_step"), names.count("train_step")) == (2, 0)
    assert private_words_in((tmp_path / "whole").read_text(), run) == []


def test_a_report_keeps_to_its_size_and_says_what_it_left_out(tmp_path):
    trace = training_trace(tmp_path / "trace.json", epochs=60)
    done = export(trace, "--max-size", "450kB", to=tmp_path / "report.html")

    assert (tmp_path / "report.html").stat().st_size <= 450_000
    [notice] = [
        own for own in json.loads(decoded(tmp_path / "report.html"))["notices"] if "cut" in own["code"]
    ]
    assert "leaves out" in notice["text"] and notice["text"] in done.err


def test_a_report_keeps_to_its_size_even_where_its_parts_are_underestimated(tmp_path, monkeypatch):
    trace = training_trace(tmp_path / "trace.json", epochs=1, steps=300)
    export(trace, to=tmp_path / "whole.html")
    limit = (tmp_path / "whole.html").stat().st_size - 2000
    monkeypatch.setattr(page, "size_in_page", lambda contents: 1000)
    done = export(trace, "--max-size", limit, to=tmp_path / "cut.html")

    assert (tmp_path / "cut.html").stat().st_size <= limit
    assert "leaves out" in done.err


def test_a_failed_export_leaves_the_old_file(tmp_path):
    (tmp_path / "report.csv").write_text(MEMORY)
    (tmp_path / "old.html").write_text("old")
    for flags, cause in (["--max-size", "1kB"], "--max-size"), (["--format", "chrome"], "no timeline"):
        done = tb_itt("export", tmp_path / "report.csv", "-o", tmp_path / "old.html", *flags)
        assert done.status == 2 and cause in done.err

    assert (tmp_path / "old.html").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_dashboard_file_goes_into_the_report(tmp_path):
    trace = training_trace(tmp_path / "logs/team/a/trace.json", epochs=1)
    panel = {"panel": "ops", "link": {"run": "team/a", "view": "ops"}, "notes": "look"}
    dashboard = {"format": "tb-itt dashboard", "version": 1, "panels": [panel]}
    (tmp_path / "d.json").write_text(json.dumps(dashboard))
    export(trace.parent, "--dashboard", tmp_path / "d.json", to=tmp_path / "report.html")
    contents = json.loads(decoded(tmp_path / "report.html"))

    [kept] = contents["dashboard"]["panels"]
    assert (kept["notes"], kept["link"]["run"]) == ("look", contents["runs"][0]["name"])
    assert contents["link"]["view"] == "dashboard"


def test_contents_that_fill_several_frames_come_out_whole_and_can_be_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_FRAME_BYTES", 4)
    contents = page.Page()
    for text in (b"one ", b"two", b" and five more"):
        contents.write(text)
    contents.truncate(len(b"one two an"))
    contents.write(b"d ")
    (tmp_path / "report.html").write_bytes(contents.html(b"three"))
    contents.close()
    assert decoded(tmp_path / "report.html") == "one two and three"


def test_the_command_gives_the_same_report_with_a_second_process_as_without(tmp_path, monkeypatch):
    traces = [training_trace(tmp_path / f"{name}.json", epochs=2) for name in "ab"]
    program = "import sys; from tb_itt_plugin.cli import program; sys.exit(program())"
    subprocess.run(
        [sys.executable, "-c", program, "export", *traces, "-o", tmp_path / "two.html"], check=True
    )
    monkeypatch.setattr(ahead, "forks", lambda: 0)
    export(*traces, to=tmp_path / "one.html")

    assert '["compare",' in decoded(tmp_path / "one.html")
    assert json.loads(decoded(tmp_path / "two.html")) == json.loads(decoded(tmp_path / "one.html"))


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it takes two cores")
@pytest.mark.parametrize("ending", ["error", "killed", "killed in mid-answer"])
def test_questions_are_still_answered_if_the_second_process_dies(ending):
    program = """
        import os, signal, sys
        from multiprocessing.connection import Connection
        from tb_itt_plugin.export.ahead import Ahead
        from tb_itt_plugin.model.arrays.parallel import allow_forks
        first, (has_come, comes) = os.getpid(), os.pipe()
        def die(*_):
            os.kill(os.getpid(), signal.SIGKILL)
        def answer(name):
            if os.getpid() != first and name == "fatal":
                os.write(comes, b"!")
                Connection._send = lambda own, data: die(os.write(own.fileno(), data[:-1]))
                {"error": lambda: 1 / 0, "killed": die}.get(sys.argv[1], int)()
            return f"{name} {os.getpid() == first}".encode()
        allow_forks()
        ahead = Ahead(answer)
        ahead.start(["early", "fatal", "late"])
        os.read(has_come, 1)
        print(b" ".join(map(ahead.answer, ["early", "fatal", "late", "later"])).decode())
        ahead.close()
    """
    command = [sys.executable, "-c", textwrap.dedent(program), ending]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout == "early False fatal True late True later True\n", done.stderr
