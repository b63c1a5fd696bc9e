"""Links and dashboards hold these IDs, so the same files must give them in every release."""

import shutil
from pathlib import Path

from tests.core.server import Server


def test_a_capture_and_a_file_keep_their_ids(tmp_path):
    shutil.copytree(Path(__file__).with_name("capture-1"), tmp_path / "recorded")
    (tmp_path / "imported").mkdir()
    synthetic = b"Task Type,CPU Time,Task Time,Task Count\nforward,2.0,1.0,4\n"
    (tmp_path / "imported/report.csv").write_bytes(synthetic)
    server = Server(tmp_path)

    for run, launch in (("recorded", "L67fe3166"), ("imported", "L9ae2293a")):
        assert server.ask("run", run=run, launch=launch).json["launch_id"] == launch
