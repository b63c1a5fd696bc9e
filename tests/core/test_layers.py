import ast
import re
from pathlib import Path

import tb_itt_plugin

ROOT = Path(tb_itt_plugin.__file__).parent
# The importer of VTune results queries another program's SQLite file.
MAY_QUERY = ("runs/", "store/", "importers/vtune/result/")
SQL = re.compile(r"\b(SELECT|FROM|WHERE|JOIN|FILTER|GROUP BY|ORDER BY|NOT NULL|AND NOT)\b|->>")
QUERYING = {"database", "rollup", "query", "records", "SELECTED", "ON_RANK", "CALL_GROUPINGS"}


def queries(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and SQL.search(node.value):
            return True
        name = node.attr if isinstance(node, ast.Attribute) else getattr(node, "name", None)
        if isinstance(node, ast.Attribute | ast.alias) and name in QUERYING:
            return True
    return False


def test_only_runs_and_the_store_build_queries():
    found = {path.relative_to(ROOT).as_posix() for path in ROOT.rglob("*.py") if queries(path)}

    assert "runs/calls.py" in found
    assert {name for name in found if not name.startswith(MAY_QUERY)} == set()
