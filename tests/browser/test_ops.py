import re

from playwright.sync_api import expect

from tests.browser.expected import CONVOLUTIONS_PER_STEP, EPOCHS, TEST_STEPS, TRAIN_STEPS

STEPS = EPOCHS * (TRAIN_STEPS + TEST_STEPS)


def test_sort_filter_and_download(open_tab):
    tab = open_tab(run="baseline", view="ops")
    tab.role("searchbox", "Filter by name").fill("ATEN::conv")
    tab.role("button", "Name").click()
    names = ["aten::conv2d", "aten::convolution", "aten::convolution_backward"]
    expect(tab.rows("Ops").locator(".name")).to_have_text(names)
    assert {"Calls", "Total", "Self", "Mean", "p50", "p95", "Max"} <= set(tab.cells("Ops")[0])

    tab.role("button", "Calls").click()
    tab.role("button", "Calls").click()
    expect(tab.role("columnheader", "Calls")).to_have_attribute("aria-sort", "ascending")
    calls = [EPOCHS * TRAIN_STEPS * CONVOLUTIONS_PER_STEP, *2 * [STEPS * CONVOLUTIONS_PER_STEP]]
    assert [int(row["Calls"]) for row in tab.cells("Ops")] == calls

    saved = tab.download_csv()
    assert [row["name"] for row in saved] == [row["Name"] for row in tab.cells("Ops")]
    served = {row["name"]: row["total_s"] for row in tab.ask("table", run="baseline", by="op")["rows"]}
    assert [float(row["total_s"]) for row in saved] == [served[row["name"]] for row in saved]


def test_groupings_and_the_selection(open_tab):
    tab = open_tab(run="baseline", view="ops")
    tab.role("radio", "Scope").check()
    expect(tab.row("Scopes", "augment").get_by_role("gridcell").nth(1)).to_have_text(
        str(EPOCHS * TRAIN_STEPS)
    )
    tab.role("radio", "Module").check()
    calls = tab.row("Modules", "block.0").get_by_role("gridcell").nth(1)
    expect(calls).to_have_text(str(STEPS))
    tab.role("combobox", "Phase").select_option(label="test")
    expect(calls).to_have_text(str(EPOCHS * TEST_STEPS))


def test_a_row_leads_to_its_slowest_call_and_back(open_tab):
    tab = open_tab(run="baseline", view="ops", filter="aten::convolution_backward")
    (row,) = tab.cells("Ops")
    tab.rows("Ops").press("Enter")
    pane = tab.role("region", "Slice")
    expect(pane.get_by_role("heading", level=2)).to_have_text(row["Name"])
    expect(pane).to_contain_text(f"Duration{row['Max']}")
    tab.page.go_back()
    expect(tab.rows("Ops")).to_have_attribute("aria-selected", "true")


def test_the_tree_opens_and_closes(open_tab):
    tab = open_tab(run="baseline", view="ops", filter="augment", **{"as": "tree"})
    table = "Top-down tree"
    augment = tab.row(table, "augment").first
    expect(augment).to_have_attribute("aria-expanded", "false")
    expect(tab.row(table, "aten::flip")).to_have_count(0)
    augment.press("ArrowRight")
    expect(tab.row(table, "aten::flip")).to_have_count(1)
    flips = [row for row in tab.download_csv() if row["path"].endswith("augment > aten::flip")]
    assert sum(int(row["count"]) for row in flips) == EPOCHS * TRAIN_STEPS
    tab.row(table, "aten::flip").press("Enter")
    expect(tab.role("region", "Slice").get_by_role("heading", level=2)).to_have_text("aten::flip")


def test_the_flame_graph_zooms_and_leads_to_a_call(open_tab):
    tab = open_tab(run="baseline", view="ops")
    tab.role("radio", "Flame graph").check()
    canvas = tab.frame.locator(".flame canvas")
    third_row = {"x": 5, "y": 60}
    canvas.hover(position=third_row)
    name = tab.role("tooltip").locator("strong").inner_text()
    canvas.click(position=third_row)
    canvas.hover(position={**third_row, "x": canvas.bounding_box()["width"] - 5})
    expect(tab.role("tooltip").locator("strong")).to_have_text(name)
    tab.role("button", re.compile("^Slowest call of")).click()
    expect(tab.role("region", "Slice").get_by_role("heading", level=2)).to_have_text(name)


def test_rows_of_one_name_are_told_apart(open_tab):
    tab = open_tab(run="baseline", view="ops", filter="reorder")
    for index in (0, 1):
        tab.rows("Ops").nth(index).click()
        tab.role("button", "Show in Ops").click()
        tab.role("searchbox", "Filter by name").fill("reorder")
        expect(tab.rows("Ops")).to_have_count(2)
        expect(tab.rows("Ops").nth(index)).to_have_attribute("aria-selected", "true")
    assert {row["Name"] for row in tab.cells("Ops")} == {
        f"reorderdnnl::primitive::{act}" for act in ("create", "execute")
    }
