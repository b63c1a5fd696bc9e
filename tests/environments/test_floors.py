"""The oldest versions of our dependencies that we allow, in an environment without torch."""

import json
import subprocess
import sys
from pathlib import Path

from tests.browser.server import TensorBoard
from tests.frameworks.model import MODEL, PLAIN_LOOP
from tests.install.test_install import get
from tests.recorder.programs import environment, write_program

# Between them they reach every reader, and every query.
VIEWER_TESTS = [
    "tests/released",
    "tests/core/test_top.py",
    "tests/core/test_steps.py",
    "tests/compare/test_diff.py",
]
VIEWER_TESTS += [
    "tests/reports/test_kinds.py",
    "tests/results/test_reading.py",
    "tests/traces/test_format.py",
]


def test_recording_comparing_exporting_and_serving(tmp_path, python_of):
    tools = Path(python_of("floors")).parent

    def tb_itt(*arguments):
        return subprocess.check_output(
            [tools / "tb-itt", *arguments], cwd=tmp_path, env=environment(), text=True
        )

    write_program(tmp_path, MODEL + PLAIN_LOOP)
    tb_itt("run", "-o", "runs/a", "--", sys.executable, "program.py")
    for grouping, name in ("op", "aten::conv2d"), ("shape", "aten::conv2d"), ("module", "0.0"):
        rows = json.loads(tb_itt("top", "runs/a", "--by", grouping, "--format", "json"))["rows"]
        assert {row["name"]: row["count"] for row in rows}[name] == 12
    assert "verdict" in json.loads(tb_itt("diff", "runs/a@epoch=0", "runs/a@epoch=1", "--format", "json"))
    tb_itt("export", "runs/a", "-o", "report.html")
    assert (tmp_path / "report.html").stat().st_size > 100_000

    server = TensorBoard(tmp_path / "runs", [], tmp_path / "log.txt", environment(), python=tools / "python")
    try:
        rows = json.loads(get(f"{server.url}data/plugin/itt/v1/table?run=a&by=op"))["rows"]
    finally:
        server.stop()
    assert {row["name"]: row["count"] for row in rows}["aten::conv2d"] == 12


def test_the_viewers_own_tests(pytestconfig, python_of):
    command = [python_of("floors"), "-m", "pytest", "-q", "-p", "no:cacheprovider", *VIEWER_TESTS]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]
