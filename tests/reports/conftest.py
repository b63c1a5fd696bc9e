import itertools
import json
from pathlib import Path

import pytest

from tb_itt_plugin.cli import main


@pytest.fixture
def save(tmp_path):
    """Writes each content to a file of a new run folder, and gives the only file, or else the folder."""
    runs = itertools.count()

    def write(*contents):
        folder = tmp_path / f"run{next(runs)}"
        folder.mkdir()
        for number, content in enumerate(contents):
            (folder / f"file{number}").write_bytes(content.encode() if isinstance(content, str) else content)
        return folder if len(contents) > 1 else folder / "file0"

    return write


@pytest.fixture
def top(save, capsys):
    """What `tb-itt top --format json` gives for a path or for files' contents, with notices by code."""

    def run(*given, by=None):
        path = given[0] if isinstance(given[0], Path) else save(*given)
        status = main(["top", str(path), "--format", "json", *(["--by", by] if by else [])])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        answer = json.loads(printed.out)
        return answer | {"notices": {notice["code"]: notice["text"] for notice in answer["notices"]}}

    return run


@pytest.fixture
def refusal(save, capsys):
    """The message of a `tb-itt top` that must fail."""

    def run(given):
        path = given if isinstance(given, Path) else save(given)
        status = main(["top", str(path), "--format", "json"])
        printed = capsys.readouterr()
        assert (status, printed.out) == (2, "")
        assert path.name in printed.err
        return printed.err

    return run
