"""What users stored with a release opens whole in every later one. Never rewrite these files.

`capture-1` is a real recording of the program in `record.py`, with the machine's private facts and oneDNN's generated
code taken out.
"""

from pathlib import Path

import pytest

import tb_itt_plugin
from tb_itt_plugin.model.dashboards import parse_dashboard
from tests.traces.commands import Top

RUN = Path(__file__).with_name("capture-1")


def test_a_capture_has_its_steps_tasks_and_workers():
    run = tb_itt_plugin.load(RUN)
    steps, slices, top = run.steps(), run.slices(), Top(RUN)

    assert list(zip(steps.epoch, steps.phase, strict=True)) == [
        (epoch, phase) for epoch in (0, 1) for phase in ("train", "train", "test")
    ]
    assert steps.has_ops.all() and steps.wait_s.notna().all()
    assert (top["aten::convolution"]["count"], top["conv"]["count"], top["load"]["count"]) == (6, 6, 4)
    assert (top["saved"]["count"], top["upload"]["total_s"]) == (2, 0.001)
    assert (len(slices), slices.duration_ns.sum(), slices.pid.nunique()) == (452, 639_152_689, 3)
    assert set(top.notices) <= {"no-pmu", "parallel-threads", "described-steps"}


def test_a_capture_has_its_samples_and_shapes_without_the_libraries():
    [product] = [row for row in Top(RUN, "shape").rows if row["name"] == "aten::mm" and row["cpu_s"]]

    assert product["metrics"]["shapes"] == "[600, 600], [600, 600]"
    assert product["metrics"]["flops"] == 6 * 2 * 600**3
    assert product["metrics"]["bound"] == "compute"
    assert product["cpu_s"] == pytest.approx(0.040898997)
    assert "gemm" in product["metrics"]["hotspot"]


def test_a_dashboard_keeps_its_panels():
    dashboard = parse_dashboard(RUN.with_name("dashboard-1.json").read_bytes())

    assert (dashboard.title, dashboard.notes) == ("Why", "Two lines\nof notes")
    assert [(panel.panel, panel.link) for panel in dashboard.panels] == [
        ("advice", {"view": "overview", "run": "slowed", "epoch": 1})
    ]
