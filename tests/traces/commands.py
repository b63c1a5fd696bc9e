"""The `tb-itt` command, called in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from tb_itt_plugin.cli import main


class Done(NamedTuple):
    status: int
    out: str
    err: str


def tb_itt(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(argument) for argument in arguments])
    return Done(status, out.getvalue(), err.getvalue())


class Top:
    def __init__(self, selection, by=None):
        done = tb_itt("top", selection, "--format", "json", *(["--by", by] if by else []))
        assert done.status == 0, done.err
        answer = json.loads(done.out)
        self.rows, self.summary = answer["rows"], answer["summary"]
        self.notices = {notice["code"]: notice["text"] for notice in answer["notices"]}

    def __getitem__(self, name):
        [row] = [row for row in self.rows if row["name"] == name]
        return row

    @property
    def counts(self):
        return {row["name"]: row["count"] for row in self.rows}


def error_of(selection):
    done = tb_itt("top", selection, "--format", "json")
    assert (done.status, done.out) == (2, "")
    return done.err
