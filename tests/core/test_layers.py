import ast
from pathlib import Path

import tb_itt_plugin

ROOT = Path(tb_itt_plugin.__file__).parent
MAY_READ = ("runs/", "store/")
READING = {"database", "rollup", "step_rows", "step_table"}


def reads_tables(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        name = node.attr if isinstance(node, ast.Attribute) else getattr(node, "name", None)
        if isinstance(node, ast.Attribute | ast.alias) and name in READING:
            return True
    return False


def test_only_runs_and_the_store_read_the_stored_tables():
    found = {path.relative_to(ROOT).as_posix() for path in ROOT.rglob("*.py") if reads_tables(path)}

    assert "runs/calls/__init__.py" in found
    assert {name for name in found if not name.startswith(MAY_READ)} == set()
