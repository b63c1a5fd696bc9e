"""Training that is killed, and captures that are read too early."""

import random
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest

import tb_itt_plugin
from tb_itt_plugin.runs.paths import open_selection
from tests.core.server import Server
from tests.recorder.programs import environment, write_program

# It counts its finished steps in a mapped file, which outlives any kill.
ENDLESS = """
    import itertools, mmap, tb_itt
    with open("finished", "w+b") as file:
        file.truncate(8)
        finished = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
    with tb_itt.profile("run") as prof:
        for epoch in prof.epochs(itertools.count()):
            for _ in range(20):
                with prof.step():
                    for number in range(200):
                        with tb_itt.scope("work"), tb_itt.scope(f"part {(finished[0] + number) % 3000}"):
                            pass
                finished[0] += 1
                if finished[0] == 1:
                    report("training")
"""


@contextmanager
def training(folder):
    command = write_program(folder, ENDLESS)
    with subprocess.Popen(command, cwd=folder, env=environment(), stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield lambda: int.from_bytes((folder / "finished").read_bytes(), "little")
        finally:
            process.kill()


def calls(run):
    return tb_itt_plugin.load(run).top().set_index("name")["count"]


def codes(run):
    return {notice.code for notice in open_selection(run).run.notices} - {"no-pmu"}


@pytest.mark.parametrize("seed", range(8))
def test_a_kill_at_any_moment_keeps_every_finished_step(tmp_path, seed):
    with training(tmp_path) as finished:
        time.sleep(random.Random(seed).uniform(0, 0.4))
    counts, steps = calls(tmp_path / "run"), finished()
    assert steps <= counts["train_step"] <= steps + 1
    assert 200 * steps <= counts["work"] <= 200 * (steps + 1)
    assert counts["work"] - counts.filter(like="part ").sum() in (0, 1)
    assert "killed" in codes(tmp_path / "run") <= {"killed", "unfinished-tasks"}


def test_a_capture_read_while_it_is_written_holds_all_that_had_happened(tmp_path):
    with training(tmp_path) as finished:
        server = Server(tmp_path)
        for _ in range(3):
            before = finished()
            run = server.ask("run", run="run").json
            rows = server.ask("table", run="run").json["rows"]
            counts = {row["name"]: row["count"] for row in rows}
            assert run["growing"]
            assert before <= counts["train_step"] <= finished() + 1
            assert 0 <= 200 * counts["train_step"] - counts["work"] <= 200
            assert not [notice for notice in run["notices"] if notice["severity"] == "error"]


@pytest.mark.parametrize("seed", range(12))
def test_a_half_copied_capture_is_whole_or_says_so_and_is_whole_once_copied(recorded, tmp_path, seed):
    chance, run = random.Random(seed), tmp_path / "run"
    files = sorted(path for path in recorded.rglob("*") if path.is_file())
    chance.shuffle(files)
    *whole, cut = files[: 1 + seed % len(files)]
    (run / cut.relative_to(recorded)).parent.mkdir(parents=True)
    for file in whole:
        shutil.copy(file, run / file.relative_to(recorded))
    (run / cut.relative_to(recorded)).write_bytes(cut.read_bytes()[: chance.randrange(cut.stat().st_size)])

    try:
        counts = calls(run)
    except ValueError as refusal:
        assert "capture" in str(refusal)
    else:
        assert counts.get("work") == 60_000 or codes(run)

    shutil.copytree(recorded, run, dirs_exist_ok=True)
    assert calls(run)["work"] == 60_000
    assert not codes(run)
