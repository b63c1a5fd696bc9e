"""The Hardware view's figures, flags and doubts."""

import numpy as np
import pytest

from tb_itt_plugin import importers
from tb_itt_plugin.analysis.hardware import trend as hardware_trend
from tb_itt_plugin.analysis.hardware.figures import MOST_ROWS, hardware
from tb_itt_plugin.model.recording import CPU_NS, Samples
from tb_itt_plugin.model.sites import Site
from tb_itt_plugin.runs.paths import open_selection
from tests.core.synthetic import recording
from tests.reports.synthetic import MEMORY, SUMMARY, UARCH


@pytest.fixture
def view(save):
    return lambda *contents: hardware(open_selection(save(*contents)), "task")


def test_a_level_is_flagged_only_under_a_flagged_parent(view):
    mm, add, _ = view(MEMORY, UARCH).rows
    assert mm.metrics["dram_bound_pct"] == 12
    assert mm.flags == ["back_end_bound_pct", "core_bound_pct"]
    assert add.flags == ["back_end_bound_pct", "memory_bound_pct", "dram_bound_pct", "cpi"]


def test_every_threshold_comes_with_advice(view):
    judged = [gauge for gauge in view(MEMORY, UARCH).gauges if gauge.threshold is not None]
    assert len(judged) == 8
    assert all(gauge.advice.endswith(".") for gauge in judged)


def test_shares_past_a_whole_are_in_doubt(view):
    mm, add = view(UARCH).rows
    assert mm.doubts == []
    [doubt] = add.doubts
    assert "add up to 120%" in doubt.text
    assert "retiring_pct" in doubt.keys
    assert "cpi" not in doubt.keys


def test_a_row_with_few_samples_is_in_doubt_and_not_flagged(view):
    rows = view(MEMORY).rows
    assert [row.few_samples for row in rows] == [False, False, True]
    assert (rows[2].metrics["memory_bound_pct"], rows[2].flags) == (100, [])


def test_tasks_are_never_added_up_into_a_whole(view):
    found = view(MEMORY)
    assert found.whole is None
    assert {notice.code for notice in found.missing} == {"whole", "vectors", "cores"}
    assert view(MEMORY, SUMMARY).whole.metrics["llc_misses"] == 1.2e6


def test_functions_combine_as_ratios_of_sums(view):
    whole = view(
        "Function,Clockticks,Instructions Retired,CPI Rate,Retiring(%)\n"
        "f,9000000000,18000000000,0.5,80.0\ng,1000000000,250000000,4.0,10.0\n"
    ).whole
    assert whole.name == "All rows together"
    assert whole.metrics["cpi"] == pytest.approx(10 / 18.25)
    assert whole.metrics["retiring_pct"] == pytest.approx(73)


def test_a_whole_tree_is_not_mixed_with_another_summary(view):
    uarch = "Elapsed Time: 10.000s\n    CPI Rate: 0.5\n    Retiring: 40.0%\n    Memory Bound: 33.0%\n"
    assert view(SUMMARY, uarch).whole.metrics["memory_bound_pct"] == 33


def test_undercounted_cpu_time_does_not_call_the_cores_idle(view):
    tasks = "Task Type,CPU Time,Memory Bound(%),Task Time\nf,0.9,5.0,9.5\n"
    [doubt] = view(tasks, SUMMARY.replace("15.000s", "1.000s")).whole.doubts
    assert doubt.keys == ("cores_used",)


def test_a_long_table_says_how_many_rows_are_left_out(view):
    found = view("Function,CPU Time,CPI Rate\n" + "".join(f"f,{n}.5,0.5\n" for n in range(MOST_ROWS + 7)))
    assert (len({row.id for row in found.rows}), found.rows_left_out) == (MOST_ROWS, 7)
    assert found.rows[0].cpu_s == MOST_ROWS + 6.5


def test_times_alone_are_no_hardware_figures(view):
    found = view("Task Type,CPU Time\nf,1.5\n")
    assert (found.whole, found.rows, len(found.missing)) == (None, [], 4)


@pytest.fixture
def sampled(save, monkeypatch):
    """Three epochs of one op, with 100, 50 and 5 samples, at a CPI of 1, 2 and 4."""
    tasks = [(name, n * 1000, n * 1000 + 900) for n in range(3) for name in (f"epoch_{n}", "aten::mm")]
    counts = [100, 50, 5]
    time_ns = np.concatenate([n * 1000 + 1 + np.arange(count) for n, count in enumerate(counts)])
    ones = np.ones(len(time_ns))
    weights = {
        CPU_NS: ones,
        "instructions": ones,
        "cycles": np.repeat([1.0, 2, 4], counts),
        "cache-misses": ones,
    }
    made = recording(tasks, sites=[Site("gemm")], metric_source="counters")
    made.tracks[0].samples = Samples(time_ns, np.zeros(len(time_ns), np.int32), weights)
    monkeypatch.setattr(importers, "read", lambda source, progress: made)
    return open_selection(save("stands for a sampled run"))


def test_samples_give_ratios_of_sums_with_their_source(sampled):
    found = hardware(sampled, "op")
    [row] = found.rows
    assert row.metrics["cpi"] == found.whole.metrics["cpi"] == pytest.approx(220 / 155)
    assert row.metrics["llc_miss_gb_per_s"] == pytest.approx(155 * 64 / 2700)
    sources = {gauge.key: gauge.source for gauge in found.gauges}
    assert (sources["cpi"], sources["llc_miss_gb_per_s"]) == ("counters", "estimated")


def test_each_epoch_has_its_own_figures(sampled):
    [row] = hardware(sampled, "op").rows
    trend = hardware_trend.trend(sampled, "op")
    assert trend.series[row.id]["cpi"] == trend.series[""]["cpi"] == [1, 2, 4]
    assert trend.unreliable[row.id] == [2]


def test_many_epochs_are_thinned_evenly(sampled, monkeypatch):
    monkeypatch.setattr(hardware_trend, "MOST_EPOCHS", 2)
    trend = hardware_trend.trend(sampled, "op")
    assert (trend.epochs, trend.epochs_left_out, trend.series[""]["cpi"]) == ([0, 2], 1, [1, 4])
