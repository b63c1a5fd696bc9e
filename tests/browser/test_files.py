"""Synthetic reports and traces, as the tab shows them."""

import pytest
from playwright.sync_api import expect

from tests.files.synthetic import REPORT, UNREADABLE, write_all, zipped
from tests.reports.synthetic import HYBRID_SUMMARY
from tests.traces.synthetic import GPU_STEP, trace_text


@pytest.fixture(scope="module")
def server(start_tensorboard, tmp_path_factory):
    unreadable = {name: UNREADABLE[name][0] for name in ("page.html", "rows.csv", "empty.csv")}
    files = {
        "mixed/results.zip": zipped({"tasks.csv": REPORT}),
        **{f"{run}/{name}": content for run in ("mixed", "nothing") for name, content in unreadable.items()},
        "gpu/trace.json": trace_text(GPU_STEP).encode(),
        "hybrid/summary.txt": HYBRID_SUMMARY.encode(),
    }
    return start_tensorboard(write_all(tmp_path_factory.mktemp("files"), files))


@pytest.mark.parametrize("run", ["mixed", "nothing"])
def test_files_that_cannot_be_read_are_named(open_tab, server, expected_errors, run):
    expected_errors.append("status of 4")
    tab = open_tab(server=server, run=run, view="ops")
    for text in (
        "page.html: HTML reports",
        "rows.csv: the rows have no header",
        "empty.csv: the file is empty",
    ):
        expect(tab.frame.get_by_text(text)).to_be_visible()


def test_kernels_have_rows_that_name_their_ops(open_tab, server):
    tab = open_tab(server=server, run="gpu", view="ops", by="op")
    first, second, *others = tab.cells("Ops")
    assert [row["Launched by"] for row in (first, second)] == ["aten::_softmax", "aten::addmm, aten::mm"]
    assert not any("forward" in row["Name"] for row in others)


def test_each_kind_of_core_has_its_own_figures(open_tab, server):
    tab = open_tab(server=server, run="hybrid", view="overview")
    expect(tab.frame.get_by_text("E-cores: Retiring", exact=True)).to_be_visible()
    expect(tab.frame.get_by_text("Retiring", exact=True)).to_have_count(0)

    tab.show("Hardware")
    retiring = tab.frame.locator(".shares button", has_text="Retiring")
    expect(retiring).to_contain_text("30.0%")
    tab.frame.get_by_label("Figures for").select_option(label="P-cores, 20% of the cycles")
    expect(retiring).to_contain_text("20.0%")
