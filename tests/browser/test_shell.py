import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.browser.expected import EPOCHS, TRAIN_STEPS
from tests.browser.tab import Tab, link_to

pytestmark = pytest.mark.in_shell

PREFIX = "/team/board"


@pytest.fixture(scope="module")
def prefixed_server(start_tensorboard, tmp_path_factory):
    return start_tensorboard(tmp_path_factory.mktemp("changing"), "--path_prefix", PREFIX)


@pytest.fixture
def empty_server(prefixed_server, new_page):
    for run in prefixed_server.logdir.iterdir():
        shutil.rmtree(run)
    tab, url = Tab(new_page()), f"{prefixed_server.url}data/plugin/itt/v1/runs"
    tab.wait_until(lambda: not tab.page.request.get(url).json()["runs"])
    return prefixed_server


def test_every_view_and_its_link_work_under_a_path_prefix(open_tab, empty_server, logdir, tmp_path):
    # Moved into place, so that the server never sees half a run.
    shutil.copytree(logdir / "baseline", tmp_path / "nested" / "copy")
    (tmp_path / "nested").rename(empty_server.logdir / "nested")
    tab = open_tab(server=empty_server)
    expect(tab.role("combobox", "Run")).to_have_value("nested/copy")
    paths = []
    tab.page.on("request", lambda request: paths.append(request.url))
    tab.role("button", "Typical step").first.click()
    expect(tab.role("application")).to_be_visible()
    tab.settle()
    tab.show("Ops")
    link = tab.copy_link()
    assert open_tab(link).cells("Ops")[0] == tab.cells("Ops")[0]
    assert any("v1/tile" in path for path in paths)
    assert [path for path in [link, *paths] if "/itt" in path and not path.startswith(empty_server.url)] == []
    assert PREFIX in link


@pytest.mark.waits_for_polls
def test_a_run_appears_and_grows_while_it_trains(open_tab, empty_server, start_training):
    tab = open_tab(server=empty_server)
    expect(tab.role("heading", "No profiles under this log directory yet")).to_be_visible()

    training = start_training(empty_server.logdir, "growing", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    for epoch in range(1, EPOCHS + 1):
        assert training.stdout.readline() == "epoch done\n"
        expect(tab.role("region", "Train step")).to_contain_text(f"{epoch * TRAIN_STEPS} steps")
        expect(tab.frame.get_by_role("status").filter(has_text="Recording")).to_be_visible()
        if epoch < EPOCHS:
            print(file=training.stdin, flush=True)

    tab.show("Timeline")
    tab.role("searchbox", "Find slices").fill(f"epoch_{EPOCHS - 1}")
    tab.role("button", "Next match").click()
    expect(tab.role("region", "Slice")).to_contain_text("Unfinished")
    training.communicate("\n")
    assert training.returncode == 0
    expect(tab.role("region", "Slice")).not_to_contain_text("Unfinished")
    expect(tab.frame.get_by_role("status").filter(has_text="Recording")).to_have_count(0)


def test_an_unreadable_run_says_why(open_tab, empty_server, expected_errors):
    expected_errors.append("status of 400.*v1/run")
    (empty_server.logdir / "broken").mkdir()
    (empty_server.logdir / "broken" / "worker.pt.trace.json").touch()
    tab = open_tab(server=empty_server)
    expect(tab.role("alert")).to_contain_text("This run could not be opened")
    expect(tab.role("alert")).to_contain_text("worker.pt.trace.json")


def test_the_reload_button_asks_again(open_tab):
    tab = open_tab(run="baseline", view="ops")
    expect(tab.rows("Ops").first).to_be_visible()
    # Nothing else asks for the table of a finished run a second time.
    with tab.page.expect_response(lambda response: "v1/table" in response.url and response.ok):
        tab.page.locator(".reload-button").click()


def test_it_follows_the_theme(open_tab):
    tab = open_tab(run="baseline", view="timeline", dark=True)
    canvas = tab.role("application").locator("canvas")
    corner = "canvas => [...canvas.getContext('2d').getImageData(1, 1, 1, 1).data].slice(0, 3)"
    expect(tab.frame.locator("#app")).to_have_css("background-color", "rgb(40, 40, 40)")
    tab.wait_until(lambda: canvas.evaluate(corner) == [48, 48, 48])

    tab.page.locator("app-header-dark-mode-toggle button").click()
    tab.page.get_by_role("menuitem", name="Light").click()
    expect(tab.frame.locator("#app")).to_have_css("background-color", "rgb(245, 246, 247)")
    tab.wait_until(lambda: canvas.evaluate(corner) == [255, 255, 255])


def test_figures_stay_with_a_warning_while_the_server_is_away(open_tab, expected_errors):
    expected_errors.append("ERR_FAILED.*/v1/")
    tab = open_tab(run="baseline", view="ops")
    rows = tab.cells("Ops")
    tab.page.route("**/v1/*", lambda route: route.abort())
    tab.page.locator(".reload-button").click()
    expect(tab.role("region", "Notices")).to_contain_text("The figures shown may be old")
    assert tab.cells("Ops")[0] == rows[0]
    tab.page.unroute("**/v1/*")
    expect(tab.role("alert")).to_have_count(0)


@pytest.mark.waits_for_polls
def test_a_copied_link_keeps_its_launch_after_a_rerun(open_tab, empty_server, logdir, tmp_path):
    shutil.copytree(logdir / "baseline", tmp_path / "run")
    run = (tmp_path / "run").rename(empty_server.logdir / "rerun")
    tab = open_tab(server=empty_server)
    mean = tab.role("region", "Train step").locator(".figure").inner_text()
    link = tab.copy_link()

    (capture,) = (logdir / "slowed" / "plugins" / "itt").iterdir()
    shutil.copytree(capture, tmp_path / "capture").rename(run / "plugins" / "itt" / capture.name)
    expect(tab.role("combobox", "Launch")).to_have_value("0")
    copy = open_tab(link)
    expect(copy.role("combobox", "Launch")).to_have_value("0")
    expect(copy.role("region", "Train step").locator(".figure")).to_have_text(mean)


def test_progress_is_shown_while_a_run_is_read(new_page, tensorboard):
    tab = Tab(new_page())
    # A run this small is read too fast to be caught at it.
    loading = {"loading": {"fraction": 0.25, "text": "Reading baseline"}}
    tab.page.route("**/v1/run?*", lambda route: route.fulfill(status=202, json=loading))
    tab.page.goto(link_to(tensorboard.url, run="baseline"))
    expect(tab.role("progressbar", "Reading baseline")).to_have_attribute("value", "0.25")
    tab.page.unroute("**/v1/run?*")
    expect(tab.role("region", "Train step")).to_be_visible()
