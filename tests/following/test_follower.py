"""The process that reads a capture beside its program."""

import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tb_itt_plugin
from tb_itt._for_viewer import process_identity
from tb_itt_plugin import importers
from tb_itt_plugin.ingest.following import room, rounds
from tb_itt_plugin.ingest.following.room import NoRoomError, Room
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.store import cache
from tests.recorder.programs import environment, sources_of, write_program

STEPS = """
import tb_itt
def make_steps(prof, count):
    for _ in prof.steps(range(count)):
        for _ in range(1000):
            with tb_itt.scope("work"):
                pass
"""


@pytest.fixture
def paused(tmp_path):
    """A program that has made 140 steps, and makes ten more and ends when its input is closed."""
    program = """
    with tb_itt.profile("run", every=2, sample_hz=0, python_hz=0) as prof:
        make_steps(prof, 140)
        time.sleep(0.2)
        make_steps(prof, 2)
        report(None)
        sys.stdin.read()
        make_steps(prof, 8)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        write_program(tmp_path, STEPS, program), cwd=tmp_path, env=environment(), **pipes
    ) as own:
        own.stdout.readline()
        yield own, sources_of(tmp_path / "run")[0].path


def test_the_tables_are_in_the_cache_when_the_follower_ends(paused, tmp_path, cache_dir, monkeypatch):
    program, capture = paused
    monkeypatch.setattr(Room, "_look", lambda _: True)
    monkeypatch.setattr(rounds, "_GRACE_S", 1e9)
    monkeypatch.setattr(rounds, "_MOST_CLOSING_S", 1e9)
    with ThreadPoolExecutor(1) as beside:
        following = beside.submit(rounds.follow, capture, Room(capture, program.pid))
        while not (following.done() or list(cache_dir.rglob("slices.0.parquet"))):
            time.sleep(0.01)
        program.stdin.close()
        following.result()
    monkeypatch.setattr(importers, "read", None)

    assert tb_itt_plugin.load(tmp_path / "run").top().set_index("name")["count"]["work"] == 150_000
    assert not list(cache_dir.rglob("building-*"))


@pytest.mark.parametrize(
    ("facts", "busy_cpus", "is_free"),
    [({}, 1.1, True), ({}, 3.6, False), ({"Physical cores": 2}, 2, False), ({"CPU quota": 1.5}, 1, False)],
)
def test_a_core_is_free_only_if_it_is_whole_and_within_the_quota(monkeypatch, facts, busy_cpus, is_free):
    """On a made-up machine of four CPUs."""
    now_s = 0
    monkeypatch.setattr(room, "machine_facts", lambda: {"Logical CPUs": 4} | facts)
    monkeypatch.setattr(room, "spare_memory_bytes", lambda: 2**33)
    monkeypatch.setattr(room.os, "sched_getaffinity", lambda _: set(range(4)))
    monkeypatch.setattr(room.time, "monotonic", lambda: now_s)
    monkeypatch.setattr(Room, "_unused_so_far_s", lambda _: (4 - busy_cpus) * now_s)
    own, now_s = Room(Path(), os.getpid()), 1
    assert own._look() == is_free

    monkeypatch.setattr(room, "spare_memory_bytes", lambda: 2**29)
    now_s = 2
    with pytest.raises(NoRoomError):
        own.wait()


@pytest.mark.parametrize(("every", "steps", "followers"), [(1, 101, 1), (1, 20, 0), (2, 101, 0)])
def test_a_large_capture_gets_a_follower_that_is_no_child_and_ends_with_it(
    fresh, cache_dir, every, steps, followers
):
    program = f"""
from glob import glob
def is_follower(folder):
    try:
        words = open(folder + "/cmdline").read()
    except OSError:
        return False
    return "ingest.following" in words and os.getcwd() in words
with tb_itt.profile("run", every={every}) as prof:
    make_steps(prof, {steps})
    # In the moment of its `exec`, a process has no command.
    found = {{folder for _ in range(5) for folder in filter(is_follower, glob("/proc/[0-9]*"))}}
    report([[int(own[6:]) for own in found], open(f"/proc/self/task/{{os.getpid()}}/children").read()])
    os.kill(os.getpid(), signal.SIGKILL)
"""
    pids, children = fresh(STEPS + program, status=-signal.SIGKILL).reported

    assert (len(pids), children) == (followers, "")
    while any(map(process_identity, pids)):
        time.sleep(0.02)
    assert not list(cache_dir.rglob("building-*"))


def test_an_opener_waits_only_for_an_entry_that_is_still_coming(monkeypatch):
    source, naps = Source(Path("synthetic"), "capture", "whole"), []
    monkeypatch.setattr(cache, "_MOST_WAIT_S", 1e4)
    with cache.building(source, is_awaited=True) as scratch:
        monkeypatch.setattr(cache.time, "sleep", lambda _: naps.append(os.utime(scratch, (0, 0))))
        assert cache.awaited(source) is cache.awaited(source) is None
    assert len(naps) == 1


def test_a_profile_that_is_being_closed_is_not_called_damaged(paused):
    _, capture = paused
    copy = shutil.copytree(capture, capture.parents[3] / "copy")
    (copy / "control").write_bytes(b"\0" + (capture / "control").read_bytes()[1:])

    recording = importers.read(importers.recognise(copy), lambda _: None)
    assert recording.growing and "damaged-files" not in {notice.code for notice in recording.notices}
