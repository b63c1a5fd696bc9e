import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.expected import HOSTILE_NAMES, MARKUP

NOTES = "\n".join(HOSTILE_NAMES)


def pin_two_panels(tab):
    figure = tab.role("region", "Train step").locator(".figure").inner_text()
    tab.role("button", "Pin Train step to the dashboard").click()
    tab.show("Ops")
    tab.role("searchbox", "Filter by name").fill("aten::addmm")
    tab.role("button", "Pin Ops to the dashboard").click()
    tab.wait_until(lambda: tab.keys().get("draft", "").count('"panel"') == 2)
    tab.show("Dashboard")
    tab.role("textbox", "Title of the dashboard").fill(MARKUP)
    tab.role("textbox", "Notes").fill(NOTES)
    tab.role("textbox", "File name").fill("team")
    return figure


def expect_the_dashboard(tab, figure):
    expect(tab.role("textbox", "Title of the dashboard")).to_have_value(MARKUP)
    expect(tab.role("textbox", "Notes")).to_have_value(NOTES)
    expect(tab.role("region", "Train step").locator(".figure")).to_have_text(figure)
    assert [row["Name"] for row in tab.cells("Ops")] == ["aten::addmm"]


@pytest.fixture
def own_logdir(logdir, tmp_path):
    for run in ("baseline", "slowed"):
        shutil.copytree(logdir / run, tmp_path / "logs" / run)
    return tmp_path / "logs"


def test_a_saved_dashboard_reaches_another_browser_and_survives_a_restart(
    open_tab, start_tensorboard, own_logdir, expected_errors
):
    expected_errors += ["status of 409", "ERR_CONNECTION"]
    server = start_tensorboard(own_logdir, "--itt_allow_save")
    author = open_tab(server=server, run="slowed")
    figure = pin_two_panels(author)
    author.role("button", "Save").click()
    expect(author.frame.get_by_text("Saved as")).to_be_visible()

    colleague = open_tab(server=server, view="dashboard")
    colleague.role("combobox", "Dashboard").select_option(label=f"{MARKUP} (team)")
    expect_the_dashboard(colleague, figure)
    colleague.role("textbox", "Notes on the panel").first.fill("theirs")
    author.role("button", "Down").first.click()
    author.role("button", "Save").click()
    author.wait_until(lambda: "draft" not in author.keys())  # noqa: SIM118
    colleague.role("button", "Save").click()
    expect(colleague.frame.get_by_text(re.compile("saved by someone else"))).to_be_visible()

    author.page.close(), colleague.page.close(), server.stop()
    later = open_tab(server=start_tensorboard(own_logdir), view="dashboard", dashboard="team")
    expect_the_dashboard(later, figure)
    expect(later.frame.locator("article").first).to_contain_text("aten::addmm")


def test_without_the_flag_save_downloads_and_the_link_holds_the_draft(open_tab, logdir):
    tab = open_tab(run="slowed")
    figure = pin_two_panels(tab)
    with tab.page.expect_download() as download:
        tab.role("button", "Save").click()

    assert json.loads(download.value.path().read_text())["notes"] == NOTES
    expect(tab.frame.get_by_text("itt-dashboards/team.json")).to_be_visible()
    assert not (logdir / "itt-dashboards").exists()
    expect_the_dashboard(open_tab(tab.copy_link()), figure)


def test_a_dashboard_can_be_pointed_at_another_run(open_tab):
    expected = open_tab(run="baseline").role("region", "Train step").locator(".figure").inner_text()
    tab = open_tab(run="slowed")
    pin_two_panels(tab)
    tab.role("combobox", "Run 1").fill("baseline")
    tab.role("combobox", "Run 1").press("Enter")
    expect_the_dashboard(tab, expected)


def test_a_chart_downloads_as_an_image(open_tab):
    tab = open_tab(run="slowed")
    with tab.page.expect_download() as download:
        tab.role("button", "Download Train steps, one by one as an image").click()
    image = download.value.path().read_bytes()
    assert image.startswith(b"\x89PNG") and len(image) > 10_000
