"""A name from a file never acts as an escape sequence at a terminal."""

import csv
import io
import json
from contextlib import redirect_stdout

import pytest

from tb_itt_plugin.cli import main
from tests.traces.synthetic import op, trace_text

NAME = "a\x1b]0;title\x07\x9b2J\u202eb"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def printed(tmp_path):
    def top(stream, form):
        (tmp_path / "trace.json").write_text(trace_text([op(NAME, 0, 5)]))
        with redirect_stdout(stream):
            assert main(["top", str(tmp_path), "--format", form]) == 0
        return stream.getvalue()

    return top


def test_csv_spells_out_controls_at_a_terminal_and_keeps_them_in_a_file(printed):
    def name_in(stream):
        return next(csv.DictReader(io.StringIO(printed(stream, "csv"))))["name"]

    assert name_in(Terminal()) == r"a\x1b]0;title\x07\x9b2J\u202eb"
    assert name_in(io.StringIO()) == NAME


def test_json_escapes_every_control_and_keeps_the_name(printed):
    text = printed(Terminal(), "json")
    assert text.strip().isprintable()
    assert json.loads(text)["rows"][0]["name"] == NAME
