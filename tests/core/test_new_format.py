"""The importer in CONTRIBUTING.md, run as it is written there."""

import re
import sys
from pathlib import Path, PurePosixPath
from types import ModuleType

import pytest

import tb_itt_plugin
from tb_itt_plugin import importers
from tests.core.server import Server


def test_a_format_takes_one_file_and_one_line(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text()
    module = ModuleType("tb_itt_plugin.importers.timings")
    exec(re.search(r"Add an input format.*?```python(.*?)```", guide, re.DOTALL)[1], vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(importers, "IMPORTERS", (*importers.IMPORTERS, "timings"))
    (tmp_path / "run").mkdir()
    (tmp_path / "run/a.timings").write_text("load 0 1500\nparse 100 600\nload 2000 2500\n")

    top = tb_itt_plugin.load(tmp_path / "run").top()

    assert top[["name", "count"]].values.tolist() == [["load", 2], ["parse", 1]]
    assert top["self_s"].tolist() == pytest.approx([1.5e-6, 0.5e-6])
    assert Server(tmp_path).names("run") == ["load", "parse"]


@pytest.mark.parametrize(
    ("file", "is_read"),
    [
        ("r.vtune", True),
        ("sqlite-db/dicer.db", True),
        ("sqlite-db/pmu_data/end_tsc/0", True),
        ("sqlite-db/grouper.db", False),
        ("data.0/1.trace", False),
    ],
)
def test_a_format_of_folders_tells_its_files_by_their_paths(file, is_read):
    result = PurePosixPath("bucket/run/r000hs")

    assert importers.source_holding(result / file) == (result if is_read else None)
