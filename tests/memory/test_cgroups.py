"""On made-up files of /proc and /sys."""

import time

import pytest

from tb_itt._capture.cgroup import memory_limit
from tb_itt_plugin.analysis.memory.report import memory_report
from tb_itt_plugin.collect.memory_kills import MemoryKills
from tb_itt_plugin.runs.paths import open_selection
from tests.recorder.programs import run_fresh

GB = 2**30
V2 = {"proc/self/cgroup": "0::/job/step\n", "proc/self/mountinfo": "1 0 0:1 / /cg rw - cgroup2 cgroup2 rw\n"}
# As Docker mounts version 1: the container's own group is the mount's root.
V1 = {
    "proc/self/cgroup": "5:cpu:/other\n4:memory:/docker/a b\n0::/\n",
    "proc/self/mountinfo": "1 0 0:1 /docker/a\\040b /cg rw - cgroup cgroup rw,memory\n"
    "2 0 0:2 / /cpu rw - cgroup cgroup rw,cpu\n3 0 0:3 / /unified rw - cgroup2 cgroup2 rw\n",
}
NO_LIMIT = 2**63 - 4096


def machine(root, files):
    for name, text in {"proc/meminfo": "MemTotal:  16777216 kB\n", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(str(text))
    return root


@pytest.mark.parametrize(
    ("files", "gigabytes"),
    [
        ({}, 16),
        (V2 | {"cg/job/step/memory.max": "max\n"}, 16),
        (V2 | {"cg/job/step/memory.max": 4 * GB, "cg/job/memory.max": 8 * GB}, 4),
        (V2 | {"cg/job/step/memory.max": "max\n", "cg/job/memory.max": 8 * GB}, 8),
        (V2 | {"cg/job/step/memory.max": 64 * GB}, 16),
        (V2 | {"proc/self/cgroup": "0::/../outside\n", "cg/memory.max": GB}, 16),
        (V1 | {"cg/memory.limit_in_bytes": NO_LIMIT}, 16),
        (V1 | {"cg/memory.limit_in_bytes": 2 * GB}, 2),
        (
            V1
            | {
                "cg/memory.limit_in_bytes": NO_LIMIT,
                "cg/memory.stat": f"rss 1\nhierarchical_memory_limit {GB}",
            },
            1,
        ),
    ],
)
def test_the_tightest_limit_counts(tmp_path, files, gigabytes):
    limit = memory_limit(machine(tmp_path, files))
    assert (limit.size_bytes, bool(limit.group)) == (gigabytes * GB, gigabytes < 16)


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """The run, and its journal as the kill left it."""
    program = """
    import glob, tb_itt
    with tb_itt.profile("run"), tb_itt.scope("loading"):
        [stream] = glob.glob("run/plugins/itt/*/*.memory")
        count = lambda: int.from_bytes(open(stream, "rb").read(14)[8:], "little")
        data = b"x" * 80_000_000
        seen = count()
        while count() < seen + 2:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    run = run_fresh(tmp_path_factory.mktemp("killed"), program, status=-9).run
    [journal] = run.rglob("journal")
    return run, journal, journal.read_bytes()


@pytest.mark.parametrize(
    ("counter", "kills", "status", "age_s", "says"),
    [
        ("cg/job/step/memory.events", 4, 137, 0, "The kernel killed the program for lack of memory"),
        ("cg/memory.oom_control", 4, 137, 0, "The kernel killed the program for lack of memory"),
        ("cg/memory.oom_control", 4, 1, 0, "probably one of its workers or ranks"),
        ("cg/memory.oom_control", 3, 137, 0, None),
        ("cg/memory.oom_control", 4, 137, 600, None),
        ("cg/memory.oom_control", 4, 0, 0, None),
        ("cg/unknown", 4, 137, 0, None),
    ],
)
def test_a_kill_is_put_down_to_memory_only_where_the_group_counted_one(
    killed, tmp_path, monkeypatch, capsys, counter, kills, status, age_s, says
):
    run, journal, original = killed
    journal.write_bytes(original)
    lines = "oom_kill_disable 0\noom 9\noom_kill {}\n"
    watch = MemoryKills(machine(tmp_path, (V2 if "job" in counter else V1) | {counter: lines.format(3)}))
    (tmp_path / counter).write_text(lines.format(kills))
    now = time.monotonic
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: now() - age_s)
        watch.look()
    watch.tell(status, [journal.parent])

    ending = memory_report(open_selection(str(run), lambda _: None)).ending
    assert ending.is_for_memory == bool(says) == bool(capsys.readouterr().err)
    assert (says or "nothing tells whether for memory") in ending.text
    assert ending.series.peak_bytes[-1] - ending.series.peak_bytes[0] > 75e6
