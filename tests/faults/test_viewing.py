"""Viewers that die, share a cache, or cannot write."""

import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap

import pytest

import tb_itt_plugin
from tb_itt_plugin.store import cache

TOP = """
import sys
from tb_itt_plugin.cli import main
sys.exit(main(["top", sys.argv[1], "--format", "json"]))
"""
# Root may write anywhere, unless it gives that up.
AS_ANY_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def viewer(run, before=""):
    command = [*AS_ANY_USER, sys.executable, "-c", textwrap.dedent(before) + TOP, run]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def work_calls(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return next(row["count"] for row in json.loads(output)["rows"] if row["name"] == "work")


def refusal(process):
    output, errors = process.communicate()
    assert (process.returncode, output) == (2, "")
    assert "Traceback" not in errors
    return errors


def set_writable(folder, writable):
    subprocess.run(["chmod", "-R", "u+w" if writable else "a-w", folder], check=True)


@pytest.mark.parametrize("moment", ["Writer.write_chunk", "Writer.flush", "Path.rename"])
def test_a_viewer_killed_during_ingest_leaves_nothing_that_misleads(recorded, cache_dir, moment):
    killed = viewer(
        recorded,
        f"""
        import os
        from pathlib import Path
        from tb_itt_plugin.store.writer import Writer
        {moment} = lambda *_: os.kill(os.getpid(), 9)
        """,
    )
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    assert list(cache_dir.rglob("building-*"))
    assert work_calls(viewer(recorded)) == 60_000


def test_what_a_killed_viewer_left_is_cleared_in_time(recorded, cache_dir, monkeypatch):
    left = cache.cache_folder() / "source" / "building-abandoned"
    left.mkdir(parents=True)
    monkeypatch.setattr(cache, "_ABANDONED_AFTER_S", 0)
    tb_itt_plugin.load(recorded)
    assert not left.exists()


def test_viewers_that_ingest_at_once_end_with_one_entry(recorded, cache_dir, tmp_path):
    together = f"""
        import os, time
        from tb_itt_plugin.store import cache
        def publish(*arguments, publish=cache.publish):
            os.mkdir(f"{tmp_path}/{{os.getpid()}}")
            while len(os.listdir("{tmp_path}")) < 3:
                time.sleep(0.001)
            return publish(*arguments)
        cache.publish = publish
    """
    assert [work_calls(each) for each in [viewer(recorded, together) for _ in range(3)]] == [60_000] * 3
    assert len(list(cache_dir.rglob("manifest"))) == 1


def test_a_full_cache_names_the_remedy_and_keeps_no_half_entry(recorded, cache_dir):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    assert "Free some room there, or set TB_ITT_CACHE_DIR" in refusal(viewer(recorded, full))
    assert not list(cache_dir.rglob("*.parquet"))
    assert work_calls(viewer(recorded)) == 60_000


def test_a_read_only_cache_serves_what_it_has_and_names_the_remedy_for_the_rest(
    recorded, cache_dir, tmp_path
):
    tb_itt_plugin.load(recorded)
    set_writable(cache_dir, False)
    assert work_calls(viewer(recorded)) == 60_000
    assert "set TB_ITT_CACHE_DIR" in refusal(viewer(shutil.copytree(recorded, tmp_path / "other")))
    set_writable(cache_dir, True)


def test_a_read_only_logdir_opens(recorded, tmp_path):
    run = shutil.copytree(recorded, tmp_path / "run")
    set_writable(run, False)
    assert work_calls(viewer(run)) == 60_000
    set_writable(run, True)
