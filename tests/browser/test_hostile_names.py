"""Markup that ran would log a console error, which fails any test."""

from playwright.sync_api import expect

from tests.browser.expected import HOSTILE_NAMES, HOSTILE_RUN, MARKUP


def test_names_stay_text_in_tables_and_csv(open_tab):
    tab = open_tab(run=HOSTILE_RUN, view="ops", by="scope")
    expect(tab.role("combobox", "Run")).to_have_value(HOSTILE_RUN)
    assert set(HOSTILE_NAMES) <= {row["Name"] for row in tab.cells("Scopes")}
    inert = {"'=1+1" if name == "=1+1" else name for name in HOSTILE_NAMES}
    assert inert <= {row["name"] for row in tab.download_csv()}

    tab.role("radio", "Tree").check()
    tab.role("searchbox", "Filter by name").fill(MARKUP)
    expect(tab.row("Top-down tree", MARKUP)).to_be_visible()
    assert inert <= {row["name"] for row in tab.download_csv()}
    expect(tab.frame.locator("img")).to_have_count(0)


def test_names_stay_text_in_the_timeline_and_in_links(open_tab):
    tab = open_tab(run=HOSTILE_RUN, view="ops", by="scope")
    tab.row("Scopes", MARKUP).click()
    tab.role("button", "Find all").click()
    copy = open_tab(tab.copy_link())
    expect(copy.role("region", "Slice").get_by_role("heading", level=2)).to_have_text(MARKUP)
    expect(copy.role("searchbox", "Find slices")).to_have_value(f'"{MARKUP}"')
    expect(copy.frame.locator("search output")).to_contain_text("of 6")
    expect(copy.frame.locator("img")).to_have_count(0)
