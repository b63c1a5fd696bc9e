"""The process that reads a capture into the cache as it closes."""

import os
import shutil
import time
from pathlib import Path

import pytest

from tb_itt_plugin.ingest import follower
from tb_itt_plugin.ingest.captures import open_capture
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.store import cache
from tests.recorder.programs import sources_of

# In place of the follower, a shell that notes its command.
PROGRAM = """
import tb_itt
from tb_itt._capture import cgroup, follower
cgroup.spare_memory_bytes = lambda: {spare}
follower._DETACHED = ("/bin/sh", "-c", 'echo "$@" > started', "sh")
with tb_itt.profile("run") as prof:
    for _ in prof.steps(range({steps})):
        for _ in range(1000):
            with tb_itt.scope("work"):
                pass
"""


@pytest.mark.parametrize(
    ("steps", "spare", "variables"),
    [(20, 2**31, {}), (150, 2**29, {}), (150, 2**31, {"RANK": "0", "WORLD_SIZE": "2"})],
)
def test_a_small_capture_a_full_machine_or_a_rank_gets_no_follower(fresh, tmp_path, steps, spare, variables):
    fresh(PROGRAM.format(steps=steps, spare=spare), **variables)
    assert not (tmp_path / "started").exists()


def test_a_follower_leaves_the_very_files_of_a_plain_ingest(fresh, tmp_path, cache_dir, monkeypatch):
    [source] = sources_of(fresh(PROGRAM.format(steps=150, spare=2**31)).run)
    assert (tmp_path / "started").read_text().split()[-2:] == [follower.__name__, str(source.path)]

    with monkeypatch.context() as next_profile, pytest.raises(SystemExit):
        next_profile.setattr(follower, "is_recording", lambda pid: True)
        follower.follow(source.path)
    assert not cache.has(source)

    follower.follow(source.path)
    assert not list(cache_dir.rglob("building-*"))
    followed = cache.find(source)
    shutil.rmtree(followed.folder)
    assert open_capture(source, lambda _: None).entry == followed


def test_a_follower_sees_an_open_profile_and_one_that_is_closing_is_not_called_damaged(fresh):
    program = """
    import tb_itt
    from tb_itt._backends.collector import CollectorBackend
    from tb_itt_plugin import importers
    from tb_itt_plugin.ingest.follower import is_recording
    def while_closing(backend):
        recording = importers.read(importers.recognise(backend.capture), lambda _: None)
        seen.extend([recording.growing, "damaged-files" in {own.code for own in recording.notices}])
    CollectorBackend._name_sampled_code, seen = while_closing, []
    def wait_for(state):
        while is_recording(os.getpid()) != state:
            time.sleep(0.01)
    with tb_itt.profile("run"):
        wait_for(True)
    wait_for(False)
    report(seen)
    """
    assert fresh(program).reported == [True, False]


def test_an_opener_waits_only_for_an_entry_that_is_still_coming(monkeypatch):
    source, naps = Source(Path("synthetic"), "capture", "whole"), []
    monkeypatch.setattr(cache, "_MOST_WAIT_S", 1e4)
    monkeypatch.setattr(cache, "_MOST_SILENT_S", 1e4)
    with cache.announced(source):
        [mark] = cache.cache_folder().glob("*/*")
        monkeypatch.setattr(time, "sleep", lambda _: naps.append(os.utime(mark, (0, 0))))
        assert cache.awaited(source) is cache.awaited(source) is None
    assert len(naps) == 1
