"""Real result directories, against the readings that come with them."""

import json
import re
import sqlite3
import struct
from collections import Counter
from contextlib import closing

import pytest

from tb_itt_plugin import load
from tests.results.synthetic import contents
from tests.traces.commands import Top

TASKS = "itt_tasks_pmu_2020_r010hs"
PAUSED = "sw_hotspots_paused_julia_r000hs"
RECENT = "sw_hotspots_recent_r000hs"
OLD = "amplxe2015_pmu_in_sqlite_r000ah"
KEYS = {"CPU_CLK_UNHALTED.THREAD": "cycles", "INST_RETIRED.ANY": "instructions"}


@pytest.fixture
def results(samples):
    return samples / "vtune-results"


@pytest.fixture
def expected(results):
    return json.loads((results / "EXPECTED.json").read_text())


def query(result, sql):
    with closing(
        sqlite3.connect(f"{result.as_uri()}/sqlite-db/dicer.db?mode=ro&immutable=1", uri=True)
    ) as database:
        return database.execute(sql).fetchall()


def reference(result, name):
    return query(
        result, re.search(rf"-- name: {name}\n(.*?);", (result.parent / "queries.sql").read_text(), re.S)[1]
    )


@pytest.mark.parametrize("name", [TASKS, PAUSED, RECENT, OLD])
def test_elapsed_time_and_nothing_written(results, expected, name):
    before = contents(results / name)
    elapsed_s = expected[name]["span"]["first"][0][0]
    assert Top(results / name).summary["elapsed_s"] == pytest.approx(elapsed_s, abs=2e-9)
    assert contents(results / name) == before


def test_every_task_has_its_thread_domain_and_times(results):
    tasks = reference(results / TASKS, "task_instances")
    slices = load(results / TASKS).slices()
    assert len(slices) == len(tasks) == 81
    for found, (domain, name, pid, tid, _, start_s, duration_s) in zip(
        slices.itertuples(), tasks, strict=True
    ):
        assert (found.domain, found.name, found.pid, found.tid) == (domain, name, pid, tid)
        assert (found.start_ns, found.duration_ns) == pytest.approx(
            (start_s * 1e9, duration_s * 1e9), abs=1.01
        )


def test_event_totals(results, expected):
    summary = Top(results / TASKS).summary
    for event, count in expected[TASKS]["pmu_totals"].items():
        assert summary[KEYS.get(event, event)] == count
    assert summary["cpi"] == pytest.approx(1573 / 616)


def test_a_sample_belongs_to_the_task_on_its_thread_that_holds_its_end(results):
    result = results / TASKS
    events = {rowid: name for rowid, name, *_ in reference(result, "pmu_event_names")}
    records = list(struct.iter_unpack("<q7i3qd4x", (result / "sqlite-db/pmu_data/end_tsc/0").read_bytes()))
    tasks = query(
        result,
        """SELECT y.name, b.dd_thread, t.start_tsc, t.end_tsc FROM task_data t JOIN dd_task k ON k.rowid = t.attr
        JOIN dd_task_type y ON y.rowid = k.type JOIN dd_band b ON b.rowid = t.__bucket_idx""",
    )
    cells = Counter()
    for name, thread, start, end in tasks:
        for record in records:
            if record[5] == thread and start <= record[0] <= end:
                cells[name, KEYS.get(events[record[3]], events[record[3]])] += record[9]
    keys = {key for _, key in cells}
    found = {(row["name"], key): row["metrics"].get(key) for row in Top(result).rows for key in keys}
    assert len(cells) > 100
    assert {cell: count for cell, count in found.items() if count} == +cells


def test_paused_samples_are_left_out_as_vtune_does(results):
    top = Top(results / PAUSED, "function")
    assert sum(row["cpu_s"] for row in top.rows) == pytest.approx(1.265, abs=5e-4)
    assert top.summary["cpu_s"] == pytest.approx(1.265, abs=5e-4)
    assert "vtune-paused-samples" in top.notices
    assert top.summary.get("cycles") is None


def test_loops_count_as_their_functions(results):
    cpu_s = Counter()
    for leaf, _, seconds in reference(results / RECENT, "cpu_time_by_leaf_function"):
        cpu_s[re.sub(r"\[Loop.* in (.*)\]", r"\1", leaf)] += seconds
    top = Top(results / RECENT)
    assert {row["name"]: row["cpu_s"] for row in top.rows} == pytest.approx(dict(cpu_s))
    assert (top["MY_MMult"]["total_s"], top["MY_MMult"]["count"]) == (None, None)
    assert "vtune-no-tasks" in top.notices


def test_events_inside_the_database_of_2015(results, expected):
    (_, cycles, _), (_, reference_cycles, _) = expected[OLD]["pmu_totals_in_sqlite"]["first"]
    top = Top(results / OLD)
    assert sum(row["metrics"].get("cycles") or 0 for row in top.rows) == top.summary["cycles"] == cycles
    assert top.summary["cpu_s"] == pytest.approx(reference_cycles / 2.4e9, rel=1e-4)
