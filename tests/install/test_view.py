import json
import signal
import socket
import subprocess

from tests.core.synthetic import training, write_trace
from tests.frameworks.model import TB_ITT
from tests.install.test_install import get
from tests.traces.commands import tb_itt


def test_it_serves_the_tab_until_ctrl_c(tmp_path):
    (tmp_path / "runs" / "a").mkdir(parents=True)
    write_trace(tmp_path / "runs" / "a" / "trace.json", training([1]))
    with subprocess.Popen(
        [*TB_ITT, "view", "--port", "0"], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as view:
        try:
            server, _, tab = view.stdout.readline().split()[1].partition("#")
            assert server.startswith("http://127.0.0.1:") and tab == "itt"
            while json.loads(get(f"{server}data/plugin/itt/v1/runs"))["scanning"]:
                pass
            rows = json.loads(get(f"{server}data/plugin/itt/v1/table?run=a&by=op"))["rows"]
        finally:
            view.send_signal(signal.SIGINT)
    assert "aten::conv2d" in [row["name"] for row in rows]
    assert view.returncode == 130


def test_a_missing_folder_and_a_taken_port_are_named(tmp_path):
    assert "is no folder" in tb_itt("view", tmp_path / "none").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = subprocess.run([*TB_ITT, "view", tmp_path, "--port", port], capture_output=True, text=True)
    assert done.returncode == 2 and f"port {port}, it was already in use" in done.stderr
