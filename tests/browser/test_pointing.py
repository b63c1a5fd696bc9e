"""A pinned panel that is pointed at another run shows the same figure, or says that the run lacks it."""

import pytest
from playwright.sync_api import expect

from tests.compare.synthetic import OPS_US
from tests.reports.synthetic import MEMORY

LACKS = "This selection lacks the {} that was pinned here."


def point_at(tab, run):
    tab.wait_for_key("draft")
    tab.show("Dashboard")
    expect(tab.frame.locator("article section.panel")).to_be_visible()
    tab.role("combobox", "Run 1").fill(run)
    tab.role("option", run).click()


@pytest.mark.parametrize(
    ("keys", "title", "what"),
    [
        (
            {"view": "trends", "trend": "op/PyTorch/aten::own", "trend_runs": ""},
            "aten::own in train steps, by epoch",
            "figure",
        ),
        ({"view": "compare", "base_run": "base"}, "Evidence", "cause"),
        ({"view": "timeline"}, "this range", "stretch of time"),
    ],
)
def test_what_a_trace_lacks(open_tab, team, keys, title, what):
    team.record("base", 1)
    team.record("first", 2, ops_us=OPS_US | {"aten::own": 5000})
    team.record("second", 3, wait_us=4000)
    tab = open_tab(
        team.link("first", **keys | ({"base_run": team.run("base")} if "base_run" in keys else {}))
    )
    tab.role("button", f"Pin {title} to the dashboard").click()
    point_at(tab, team.run("second"))
    expect(tab.frame.locator("article")).to_contain_text(LACKS.format(what))

    tab.page.go_back()
    expect(tab.frame.locator("article section.panel")).to_be_visible()


@pytest.mark.parametrize(
    ("keys", "title", "other", "what"),
    [
        (
            {"view": "hardware"},
            "Memory Bound against total time",
            MEMORY.replace("Memory Bound(%),Memory Bound:DRAM", "Retiring(%),Front-End"),
            "metric",
        ),
        ({"view": "hardware"}, "What limits it", MEMORY.replace("aten::mm", "aten::bmm"), "row"),
        (
            {"view": "ops"},
            "Ops",
            "Function,CPU Time,Module,Function (Full)\ngemm,2.0,libx.so,gemm()\n",
            "grouping",
        ),
        ({}, "Top ops", "Function,CPU Time,Module,Function (Full)\ngemm,2.0,libx.so,gemm()\n", "grouping"),
    ],
    ids=["metric", "row", "table", "top"],
)
def test_what_a_report_lacks_of_that_which_the_view_chose_by_itself(open_tab, team, keys, title, other, what):
    for run, report in (("first", MEMORY), ("second", other)):
        (team.server.logdir / team.run(run)).mkdir(parents=True)
        (team.server.logdir / team.run(run) / "report.csv").write_text(report)
    team.server.wait_for_run(team.run("second"))
    tab = open_tab(team.link("first", **keys))
    tab.role("button", f"Pin {title} to the dashboard").click()
    point_at(tab, team.run("second"))

    expect(tab.frame.locator("article")).to_contain_text(LACKS.format(what))
