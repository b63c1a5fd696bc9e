"""Saving a dashboard loses no text, and blames nobody else for one's own saves."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser.login_proxy import REFUSALS, LoginProxy
from tests.browser.tab import Tab

SAVES = "**/v1/dashboard?*"


@pytest.fixture(autouse=True)
def a_saved_dashboard(team):
    team.record("a", 1)
    team.store({"panel": "split:train", "link": {"run": team.run("a")}})


@pytest.fixture
def tab(open_tab, team):
    tab = open_tab(team.link("a", view="dashboard", dashboard=team.name))
    expect(tab.role("region", "Train step")).to_be_visible()
    return tab


def notes(tab):
    return tab.role("textbox", "Notes")


def hold_saves(tab):
    """Gives the list of those that wait."""
    held = []
    tab.page.route(
        SAVES, lambda route: held.append(route) if route.request.method == "POST" else route.fallback()
    )
    return held


def test_what_is_typed_during_a_save_stays_and_can_be_saved(tab, team):
    held = hold_saves(tab)
    notes(tab).fill("first")
    tab.role("button", "Save").click()
    tab.wait_until(lambda: held)
    notes(tab).fill("first and second")
    with tab.page.expect_response(
        lambda response: response.request.method == "GET" and "v1/dashboard?" in response.url
    ):
        held[0].continue_()
    tab.page.unroute(SAVES)

    expect(notes(tab)).to_have_value("first and second")
    assert team.stored["notes"] == "first"
    tab.save()
    assert team.stored["notes"] == "first and second"


def test_a_double_click_saves_once(tab, team):
    held = hold_saves(tab)
    notes(tab).fill("once")
    tab.role("button", "Save").dblclick()
    tab.wait_until(lambda: held)
    held[0].continue_()

    expect(tab.frame.get_by_text("Saved as")).to_be_visible()
    assert (len(held), team.stored["notes"]) == (1, "once")


@pytest.mark.in_shell
@pytest.mark.parametrize("is_new", [False, True])
def test_going_back_to_an_earlier_draft_and_saving_it_is_no_conflict(open_tab, team, is_new):
    if is_new:
        team.dashboard_file.unlink()
    tab = open_tab(team.link("a", view="dashboard", **{} if is_new else {"dashboard": team.name}))
    expect(notes(tab)).to_have_value("" if is_new else "old")
    notes(tab).fill("early")
    tab.show("Ops")
    tab.show("Dashboard")
    notes(tab).fill("late")
    tab.role("textbox", "File name").fill(team.name)
    tab.save()
    while "early" not in tab.keys().get("draft", ""):
        tab.page.go_back()
    tab.page.reload()
    tab.show("Dashboard")
    tab.role("textbox", "File name").fill(team.name)
    tab.save()

    assert team.stored["notes"] == "early"


def test_a_save_whose_answer_was_lost_is_no_conflict(tab, team, expected_errors):
    expected_errors.append("ERR_FAILED")
    held = hold_saves(tab)
    notes(tab).fill("stored")
    tab.role("button", "Save").click()
    tab.wait_until(lambda: held)
    held[0].fetch()
    held[0].abort()
    expect(tab.role("alert")).to_contain_text("does not answer")
    tab.page.unroute(SAVES)
    assert team.stored["notes"] == "stored"

    notes(tab).fill("stored, and more")
    tab.save()
    assert team.stored["notes"] == "stored, and more"


def test_a_pin_while_the_server_is_away_joins_the_saved_panels(tab, team, expected_errors):
    expected_errors.append("ERR_FAILED")
    tab.show("Ops")
    expect(tab.rows("Ops").first).to_be_visible()
    tab.page.route("**/v1/*", lambda route: route.abort())
    tab.role("button", "Pin Ops to the dashboard").click()
    tab.wait_for_key("draft")
    tab.page.unroute("**/v1/*")
    tab.show("Dashboard")
    tab.save()

    assert [panel["panel"] for panel in team.stored["panels"]] == ["split:train", "table"]


def test_a_pin_on_a_dashboard_that_cannot_be_fetched_says_so(open_tab, team, expected_errors):
    expected_errors.append("ERR_FAILED")
    tab = open_tab(team.link("a", view="ops", dashboard=team.name))
    tab.page.route(SAVES, lambda route: route.abort())
    tab.role("button", "Pin Ops to the dashboard").click()

    expect(tab.role("alert")).to_contain_text("Not pinned")
    assert "draft" not in tab.keys()  # noqa: SIM118


@pytest.fixture
def behind_proxy(request, team, new_page, expected_errors):
    """The proxy, and a tab that has signed in and typed notes."""
    expected_errors += ["status of 40[13]", "Content Security Policy", "ERR_FAILED"]
    with closing(LoginProxy(team.server.url, request.param)) as proxy:
        page = new_page()
        page.goto(proxy.url)
        sign_in(page)
        page.goto("about:blank")
        page.goto(team.link("a", proxy.url, view="dashboard", dashboard=team.name))
        tab = Tab(page)
        expect(tab.role("region", "Train step")).to_be_visible()
        notes(tab).fill("unsaved")
        yield proxy, tab


def sign_in(page):
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_selector("tb-webapp", state="attached")


@pytest.mark.parametrize("behind_proxy", REFUSALS, indirect=True)
def test_an_expired_login_is_named_and_loses_no_notes(behind_proxy, team):
    proxy, tab = behind_proxy
    proxy.expire_sessions()
    tab.role("button", "Save").click()
    expect(tab.frame.get_by_text("Not saved. Your login has expired")).to_be_visible()
    tab.role("button", "Export").click()
    tab.role("button", "Download the report").click()
    expect(tab.role("dialog", "Export")).to_contain_text("Your login has expired")
    tab.role("button", "Export").click()
    expect(tab.role("region", "Train step")).to_be_visible()
    assert team.stored["notes"] == "old"

    with tab.page.context.expect_page() as opened:
        tab.role("link", "Sign in again in a new tab").click()
    sign_in(opened.value)
    opened.value.close()
    tab.save()
    assert team.stored["notes"] == "unsaved"
    expect(tab.role("alert")).to_have_count(0)


@pytest.mark.waits_for_polls
@pytest.mark.parametrize("behind_proxy", ["provider's form"], indirect=True)
def test_notes_outlive_signing_in_by_a_reload_which_drops_the_link(behind_proxy, team, expected_errors):
    expected_errors.append(r"^ERROR .* at \S+/index.js\?_file_hash")  # TensorBoard's own reload fails too.
    proxy, tab = behind_proxy
    proxy.expire_sessions()
    tab.reload_data()
    expect(tab.role("region", "Interruptions")).to_contain_text("Your login has expired")
    tab.page.reload()
    sign_in(tab.page)
    assert "draft" not in tab.keys()  # noqa: SIM118

    tab.role("button", "Restore them").click()
    tab.save()
    assert team.stored["notes"] == "unsaved"
