"""An exported file against the tab that it came from, with the server stopped and the logdir deleted."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.expected import HOSTILE_NAMES, HOSTILE_RUN, MARKUP
from tests.browser.tab import PATIENCE_MS, Tab, link_to, without_shell
from tests.traces.commands import tb_itt

FRAME_HEIGHT_PX = 836  # Below TensorBoard's own bar.
PANELS = [
    {"panel": "timeline", "link": {"run": "slowed", "view": "timeline"}, "notes": MARKUP},
    {"panel": "causes", "link": {"run": "slowed", "view": "compare", "base_run": "baseline"}},
]
VIEWS = {
    "overview": {},
    "one epoch": {"epoch": 1, "phase": "train"},
    "ops": {"view": "ops"},
    "modules": {"view": "ops", "by": "module", "sort": "-count", "filter": "block"},
    "hardware": {"view": "hardware"},
    "trends": {"view": "trends"},
    "compare": {"view": "compare", "base_run": "baseline"},
    "epochs compared": {"view": "compare", "epoch": 2, "base_run": "slowed", "base_epoch": 0},
    "timeline": {"view": "timeline"},
    "dashboard": {"view": "dashboard"},
}
# With the time on each canvas. A dashboard's list and file name are the server's, and the set-up is partly private.
FIGURES = """view => [
    ...[...view.querySelectorAll(".panel, .timeline-pane")]
        .map(panel => panel.innerText).filter(text => !text.startsWith("Machine and settings")),
    ...[...view.querySelectorAll("textarea")].map(notes => notes.value),
    ...[...view.querySelectorAll("canvas")].map(canvas => ({...canvas.dataset})),
]"""

# The page's own timer fires after the shorter ones that it already has, however slow the machine is.
AFTER_PENDING_TIMERS = "() => new Promise(done => setTimeout(() => requestAnimationFrame(done), 250))"


def figures(tab):
    """Once they have stopped changing."""
    seen = []

    def is_still():
        if seen:
            tab.frame.locator("#view").evaluate(AFTER_PENDING_TIMERS)
        tab.settle()
        seen.append(tab.frame.locator("#view").evaluate(FIGURES))
        return len(seen) > 1 and seen[-1] == seen[-2]

    tab.wait_until(is_still)
    return seen[-1]


@pytest.fixture(scope="module")
def exported(browser, start_tensorboard, logdir, tmp_path_factory):
    """The file that the tab's button wrote, and each view's keys and figures in the tab and by its link."""
    folder = tmp_path_factory.mktemp("report")
    for run in ("baseline", "slowed"):
        shutil.copytree(logdir / run, folder / "logs" / run)
    (folder / "logs/itt-dashboards").mkdir()
    dashboard = {"format": "tb-itt dashboard", "version": 1, "panels": PANELS}
    (folder / "logs/itt-dashboards/team.json").write_text(json.dumps(dashboard))
    server = start_tensorboard(folder / "logs")

    def open_tab(link, in_shell=True):
        page = browser.new_page(
            viewport={"width": 1400, "height": 900 if in_shell else FRAME_HEIGHT_PX},
            permissions=["clipboard-read", "clipboard-write"],
        )
        page.set_default_timeout(2 * PATIENCE_MS)
        page.goto(link if in_shell else without_shell(link))
        return Tab(page, in_shell)

    views, tab = {}, open_tab(link_to(server.url))
    tab.settle()
    for name, keys in VIEWS.items():
        tab.page.evaluate("hash => location.hash = hash", link_to("", run="slowed", dashboard="team", **keys))
        tab.expect_view(keys.get("view", "overview").title())
        if name == "timeline":
            tab.role("searchbox", "Find slices").fill("addmm")
            tab.role("button", "Next match").click()
            tab.role("button", "Zoom to it").click()
        original = figures(tab)
        copy = open_tab(tab.copy_link(), in_shell=False)
        views[name] = copy.keys(), original, figures(copy)
        copy.page.close()
        if name == "dashboard":
            tab.role("button", "Export").click()
            with tab.page.expect_download() as download:
                tab.role("button", "Download the report").click()
            download.value.save_as(folder / "report.html")
    tab.page.close()
    server.stop()
    shutil.rmtree(folder / "logs")
    return folder / "report.html", views


def open_report(new_page, path, **keys):
    page = new_page(size=(1400, FRAME_HEIGHT_PX))
    page.goto(link_to(path.as_uri(), **keys))
    return Tab(page, in_tensorboard=False)


@pytest.mark.parametrize("name", VIEWS)
def test_a_link_and_a_report_give_the_same_figures_as_the_tab(exported, new_page, name):
    path, views = exported
    keys, original, linked = views[name]
    keys = keys | {"dashboard": "report"}

    assert any(character.isdigit() for character in str(original))
    assert linked == original
    assert figures(open_report(new_page, path, **keys)) == original


def test_a_report_searches_and_says_what_needs_the_tab(exported, new_page):
    report = open_report(new_page, exported[0], run="slowed", view="timeline")
    report.role("searchbox", "Find slices").fill("aten::addmm")
    expect(report.frame.locator("search output")).to_contain_text("24")
    canvas = report.role("application").locator("canvas")
    canvas.drag_to(canvas, source_position={"x": 300, "y": 8}, target_position={"x": 600, "y": 8})
    expect(report.frame.get_by_text("TensorBoard")).to_be_visible()


def test_names_stay_text_in_a_report(logdir, new_page, tmp_path):
    assert tb_itt("export", logdir / HOSTILE_RUN, "-o", tmp_path / "report.html").status == 0
    report = open_report(new_page, tmp_path / "report.html", view="ops", by="scope")

    assert set(HOSTILE_NAMES) <= {row["Name"] for row in report.cells("Scopes")}
    expect(report.frame.locator("img")).to_have_count(0)
