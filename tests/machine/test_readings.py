"""On synthetic streams, and made-up files of /proc and /sys."""

import json
import shutil
from collections import defaultdict

import numpy as np
import pytest

from tb_itt._capture.cgroup import throttling_counter
from tb_itt._capture.streams import Folder, Stream
from tb_itt_plugin.runs.paths import open_selection
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps.machine_load import load_during
from tb_itt_plugin.runs.timeline.tracks import counter_tracks
from tests.memory.test_cgroups import V1, V2, machine
from tests.recorder.journals import rewrite_journal
from tests.recorder.programs import run_fresh

S = 10**9
ROOT, ANCESTOR, PROGRAM, CPUS, THROTTLED, PROBE = range(1, 7)


def rank(root=100, ancestors=(1,), own=1.0, busy=None, stolen=None, throttled=None, probe=None, cpu_bits=3):
    """Ten seconds of records, at steady rates. `probe` gives nanoseconds for the number of a reading."""
    records = [(0, root, ROOT, 0, 0), *((0, pid, ANCESTOR, 0, 0) for pid in ancestors)]
    for number, time_ns in enumerate(range(0, 10 * S + 1, S // 8)):
        records.append((time_ns, int(own), PROGRAM, int(own * time_ns), cpu_bits))
        if busy is not None:
            records.append(
                (time_ns, stolen is not None, CPUS, int(busy * time_ns), int((stolen or 0) * time_ns))
            )
        if throttled is not None:
            records.append((time_ns, 0, THROTTLED, int(throttled * time_ns) + 77 * S, 0))
        if probe:
            records.append((time_ns, 2, PROBE, probe(number), probe(number) - 1000))
    return records


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    program = """
    import tb_itt
    with tb_itt.profile("run", sample_hz=0, python_hz=0) as prof:
        list(prof.steps(range(2), "train"))
    """
    [capture] = run_fresh(tmp_path_factory.mktemp("template"), program).run.glob("plugins/itt/*")
    return capture


@pytest.fixture
def launch(template, tmp_path):
    """Makes a run with a rank for each list of records."""

    def make(*ranks, hosts="aa"):
        for number, records in enumerate(ranks):
            capture = tmp_path / "plugins/itt" / f"{template.name}{number}"
            shutil.copytree(template, capture, ignore=shutil.ignore_patterns("*.load"))
            start = json.loads((capture / "journal").read_text().splitlines()[0][9:])
            changes = {
                "id": str(number),
                "rank": number if ranks[1:] else None,
                "process_space": f"{hosts[number]}:1",
            }
            rewrite_journal(
                capture / "journal", lambda own, new=changes: own | new if "launch" in own else own
            )
            stream = Stream(Folder(capture, defaultdict(int), False), 1, (".load", b"TBITTlod", 4))
            for time_ns, *fields in records:
                stream.append(start["time_ns"] + time_ns, *fields)
            stream.save()
        return open_selection(str(tmp_path), lambda _: None).run

    return make


def during(run, *starts_s, length_s=0.01, rank=0):
    start_ns = (np.array(starts_s or [5]) * S).astype(np.int64)
    steps = {
        "rank": np.full(len(start_ns), rank),
        "start_ns": start_ns,
        "end_ns": start_ns + int(length_s * S),
    }
    return load_during(run, steps)


def test_counters_become_shares(launch):
    run = launch(rank(own=1.2, busy=1.5, stolen=0.5, throttled=0.8, probe=lambda _: 20_000))
    expected = {
        "own_cores": 1.2,
        "other_cores": 0.3,
        "stolen_share": 0.25,
        "throttled_share": 0.4,  # Two CPUs each count the pause.
        "probe_s": 20e-6,
        "undisturbed_probe_s": 19e-6,
    }
    for key, values in during(run, 0, 5, 9.99).items():
        assert values == pytest.approx([expected[key]] * 3)


def test_what_was_not_measured_is_unknown(launch):
    run = launch(rank(busy=1.0), [])
    assert {key for key, [value] in during(run).items() if not np.isnan(value)} == {
        "own_cores",
        "other_cores",
    }
    assert np.isnan([*during(run, 11).values(), *during(run, rank=1).values()]).all()


def test_an_old_capture_knows_nothing(launch):
    run = launch([])
    assert np.isnan([*during(run).values()]).all()


def test_the_probe_follows_the_machine_and_not_an_interruption(launch):
    run = launch(rank(probe=lambda number: 900_000 if number == 16 else 20_000 if number < 40 else 30_000))
    assert during(run, 2, 7)["probe_s"] == pytest.approx([20e-6, 30e-6])
    assert during(run, 3, length_s=4)["probe_s"] == pytest.approx([25e-6], rel=0.02)
    assert during(run, 2, 7)["undisturbed_probe_s"] == pytest.approx([19e-6, 19e-6])


def test_a_step_has_the_reading_that_follows_it(launch):
    run = launch(rank(probe=lambda number: 30_000 if number == 17 else 20_000))
    assert during(run, 1.9, 2.01, 2.13, length_s=0.05)["probe_s"] == pytest.approx([20e-6, 30e-6, 20e-6])


@pytest.mark.parametrize(
    ("first", "second", "hosts", "own", "other"),
    [
        pytest.param({"own": 2}, {"own": 2}, "aa", 2, 1, id="one launcher"),
        pytest.param({}, {"root": 101}, "aa", 2, 1, id="started apart"),
        pytest.param(
            {"root": 101, "ancestors": (100, 1)}, {"own": 2}, "aa", 2, 1, id="one started the other"
        ),
        pytest.param({}, {"root": 101, "cpu_bits": 12}, "aa", 2, 2, id="bound to other CPUs"),
        pytest.param({}, {"root": 101}, "ab", 1, 2, id="on two hosts"),
    ],
)
def test_ranks_are_counted_once_and_are_no_strangers(launch, first, second, hosts, own, other):
    run = launch(rank(busy=3, **first), rank(busy=3, **second), hosts=hosts)
    load = during(run)
    assert (*load["own_cores"], *load["other_cores"]) == pytest.approx((own, other))


def test_the_timeline_shows_what_was_felt(launch):
    run = launch(rank(busy=1.5, stolen=0, probe=lambda number: 20_000 if number < 40 else 25_000))
    shown = {each.name: (each.min, each.max) for each in counter_tracks(Selection(run))}
    assert shown["Machine speed"] == (80, 100)
    assert shown["Other programs' CPU"] == (0.5, 0.5)
    assert not shown.keys() & {"Stolen", "Throttled"}


STAT = "nr_periods 1\nnr_throttled 0\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (V2 | {"cg/job/step/cpu.stat": "usage_usec 1\n"}, None),
        (V2 | {"cg/job/step/cpu.stat": STAT, "cg/job/cpu.stat": STAT}, "cg/job/step/cpu.stat"),
        (
            V2
            | {"cg/job/step/cpu.stat": STAT, "cg/job/step/cpu.max": "max 100000"}
            | {"cg/job/cpu.stat": STAT, "cg/job/cpu.max": "50000 100000"},
            "cg/job/cpu.stat",
        ),
        (
            V1
            | {
                "cpu/other/cpu.stat": STAT,
                "cpu/other/cpu.cfs_quota_us": -1,
                "cpu/other/cpu.cfs_period_us": 10,
            }
            | {"cpu/cpu.stat": STAT, "cpu/cpu.cfs_quota_us": 20, "cpu/cpu.cfs_period_us": 10},
            "cpu/cpu.stat",
        ),
    ],
)
def test_throttling_is_read_where_the_quota_is_tightest(tmp_path, files, expected):
    assert throttling_counter(machine(tmp_path, files)) == (expected and tmp_path / expected)
