import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.expected import MARKUP
from tests.reports.synthetic import MEMORY, SUMMARY, UARCH, delimited
from tests.results.synthetic import training

SYNTHETIC_RUNS = {
    "reports": [MEMORY, UARCH, SUMMARY],
    "summary": [SUMMARY],
    "times": ["Task Type,CPU Time\nf,1.5\n"],
    "bins": ['timeBin,Bin Start Time,Bin End Time,"Total, GB/sec:Self"\n0,0.0,1.5,2.25\n1,1.5,3.0,4.5\n'],
    "markup": [delimited([["Task Type", "Task Time", "CPI Rate", MARKUP], [MARKUP, "1.5", "2.0", "3"]])],
}


@pytest.fixture(scope="module")
def server(start_tensorboard, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("hardware")
    for run, contents in SYNTHETIC_RUNS.items():
        (logdir / run).mkdir()
        for number, content in enumerate(contents):
            (logdir / run / f"{number}.csv").write_text(content)
    training().write(logdir / "result" / "r000hs")
    return start_tensorboard(logdir)


@pytest.fixture
def open_hardware(open_tab, server):
    return lambda run, **keys: open_tab(server=server, run=run, view="hardware", **keys)


def names(tab):
    return [row["Name"] for row in tab.cells("Heat map")]


def test_the_heat_map_marks_flags_doubts_and_gaps(open_hardware):
    tab = open_hardware("reports")
    mm, add, view = tab.cells("Heat map")
    assert (mm["Name"], mm["Total time"], mm["512-bit"], mm["CPI"]) == (
        "aten::mm",
        "3.00 s",
        "88.0%",
        "0.500",
    )
    assert (add["Retiring"], view["Memory Bound"], view["CPI"]) == ("≈ 30.0%", "≈ 100%", "\N{EN DASH}")
    expect(tab.row("Heat map", "aten::mm").locator(".past")).to_have_text(["27.0%"])
    expect(tab.row("Heat map", "aten::view").locator(".past")).to_have_count(0)
    tab.row("Heat map", "aten::add").get_by_text("45.0%").hover()
    expect(tab.role("tooltip")).to_contain_text("Above 10.0%. The tensors come from main memory")


def test_a_row_leads_to_its_breakdown_and_to_ops(open_hardware):
    tab = open_hardware("reports")
    expect(tab.role("region", "What limits it")).to_contain_text("Memory Bound 25.5%")
    tab.row("Heat map", "aten::add").press("Enter")
    expect(tab.role("region", "What limits it")).to_contain_text("DRAM Bound 45.0%")
    expect(tab.role("region", "What limits it")).to_contain_text("add up to 120%")
    expect(tab.role("region", "Vectorisation")).to_contain_text("512-bit20.0%")
    tab.role("button", "Show in Ops").click()
    expect(tab.row("Ops", "aten::add")).to_have_attribute("aria-selected", "true")


def test_the_link_holds_the_row_the_metric_and_the_order(open_hardware, open_tab):
    tab = open_hardware("reports")
    tab.role("radio", "Top-down").check()
    tab.role("region", "Heat map").get_by_role("button", name="DRAM Bound").click()
    tab.role("region", "DRAM Bound against total time").get_by_role("button", name="aten::mm").click()

    copy = open_tab(tab.copy_link())
    expect(copy.role("radio", "Top-down")).to_be_checked()
    # The greatest value of all rests on one sample.
    assert names(copy) == ["aten::add", "aten::mm", "aten::view"]
    plot = copy.role("region", "DRAM Bound against total time")
    expect(plot.get_by_role("button", pressed=True)).to_have_accessible_name("aten::mm")
    mm, add = (plot.get_by_role("button", name=name).bounding_box() for name in ("aten::mm", "aten::add"))
    assert mm["x"] > add["x"]
    assert mm["y"] > add["y"]


def test_a_result_has_a_trend_whose_bars_select_epochs(open_hardware):
    tab = open_hardware("result", hw_metric="cpi", hw_row="1/PyTorch/aten::addmm")
    expect(tab.role("region", "Cores")).to_contain_text(re.compile(r"CPI≈ 2$"))
    tab.role("slider", "CPI by epoch").press("End")
    expect(tab.role("tooltip")).to_contain_text("Epoch 1CPI3Too few samples")
    tab.role("slider", "CPI by epoch").press("Enter")
    expect(tab.role("region", "Cores")).to_contain_text(re.compile(r"CPI≈ 3$"))
    assert tab.keys()["epoch"] == "1"


def test_a_summary_alone_shows_the_whole_run(open_hardware):
    tab = open_hardware("summary")
    expect(tab.role("region", "Cores")).to_contain_text("Cores used1.50")
    expect(tab.role("region", "Heat map")).to_have_count(0)


def test_without_figures_it_says_how_to_get_them(open_hardware):
    view = open_hardware("times").role("tabpanel", "Hardware")
    expect(view).to_contain_text("no hardware figures")
    expect(view).to_contain_text("uarch-exploration")


def test_a_counter_leads_to_its_track(open_hardware):
    tab = open_hardware("bins")
    counter = tab.role("region", "Counters").get_by_role("button", name="Bandwidth")
    expect(counter).to_contain_text("2.25 to 4.50 GB/s")
    expect(counter.locator("path")).to_have_attribute("d", re.compile(r"^M0 100V50H50.*V0H100"))
    counter.click()
    tab.expect_view("Timeline")
    expect(tab.frame.get_by_text("Bandwidth: Total")).to_be_visible()


def test_names_and_headings_stay_text(open_hardware):
    tab = open_hardware("markup", hw_columns="all", hw_metric=MARKUP)
    assert tab.cells("Heat map") == [{"Name": MARKUP, "Total time": "1.50 s", "CPI": "2", MARKUP: "3"}]
    expect(tab.role("region", f"{MARKUP} against total time")).to_be_visible()
    expect(tab.frame.locator("img")).to_have_count(0)


def test_the_real_resnet_reports(samples, start_tensorboard, tmp_path, open_tab):
    for path in (samples / "vtune-reports").glob("task_pytorch_*"):
        shutil.copy(path, tmp_path)
    tab = open_tab(server=start_tensorboard(tmp_path), view="hardware", dark=True)
    expect(tab.role("region", "What limits it")).to_contain_text("Core Bound 37.1%")
    expect(tab.role("region", "Vectorisation")).to_contain_text("512-bit89.3%")
    expect(tab.row("Heat map", "aten::max_pool2d").locator(".past")).to_have_text(["24.7%", "39.7%"])
