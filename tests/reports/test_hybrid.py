"""Synthetic reports of a CPU with two kinds of core."""

import pytest

from tb_itt_plugin.analysis.hardware.figures import hardware
from tb_itt_plugin.analysis.tables.table import table
from tb_itt_plugin.runs.paths import open_selection
from tests.reports.synthetic import HYBRID_SUMMARY
from tests.traces.commands import tb_itt

P, E = "Performance-core (P-core)", "Efficient-core (E-core)"
FUNCTIONS = f"""\
Function,Clockticks,Clockticks:{P},Clockticks:{E},CPI Rate:{P},{P}:Retiring(%),{E}:Retiring(%)
on_both,9000,6000,3000,0.5,40.0,0.0
on_e_cores,2000,0,2000,0.0,0.0,25.0
"""


def test_every_figure_of_a_summary_says_its_kind_of_core(top):
    summary = top(HYBRID_SUMMARY)["summary"]
    assert {key: value for key, value in summary.items() if "Retiring" in key} == {
        f"{P}:Retiring": 20,
        f"{P}:Retiring:Light Operations": 18,
        f"{E}:Retiring": 30,
        f"{E}:Retiring:General Retirement": 24,
    }
    assert not {"Light Operations", "General Retirement"} & summary.keys()
    assert (summary["retiring_pct"], summary["cycles"], summary["cpi"]) == (20, 1e10, 1.25)


def test_a_notice_tells_how_little_the_p_cores_ran(top):
    assert "P-cores ran 20% of the cycles" in top(HYBRID_SUMMARY)["notices"]["hybrid-cpu"]
    assert "P-cores ran 55% of the cycles" in top(FUNCTIONS)["notices"]["hybrid-cpu"]


def test_the_printed_summary_has_no_share_without_its_kind_of_core(save):
    lines = [" ".join(line.split()) for line in tb_itt("top", save(HYBRID_SUMMARY)).out.splitlines()]
    assert [line for line in lines if line.endswith("%")] == [
        "P-cores: Retiring 20.0%",
        "P-cores: Back-End Bound 60.0%",
        "E-cores: Retiring 30.0%",
        "E-cores: Back-End Bound 15.0%",
    ]


def test_cores_that_did_not_run_a_row_have_no_figures_for_it(top):
    both, small = (row["metrics"] for row in top(FUNCTIONS)["rows"])
    assert (both["retiring_pct"], both[f"{E}:Retiring(%)"]) == (40, 0)
    assert (small["retiring_pct"], small[f"CPI Rate:{P}"], small[f"{E}:Retiring(%)"]) == (None, None, 25)
    assert small[f"Clockticks:{P}"] == 0


def test_idle_p_cores_give_a_summary_no_top_down_figures(top):
    summary = top(HYBRID_SUMMARY.replace("2,000,000,000", "0"))["summary"]
    assert (summary["retiring_pct"], summary[f"{P}:Retiring"], summary[f"{E}:Retiring"]) == (None, None, 30)


def test_columns_are_labelled_with_their_kind_of_core(save):
    labels = {column.key: column.label for column in table(open_selection(save(FUNCTIONS))).columns}
    assert labels["retiring_pct"] == "P-cores: Retiring"
    assert labels[f"{E}:Retiring(%)"] == "E-cores: Retiring(%)"
    assert labels["cycles"] == "Cycles"


def test_the_hardware_view_has_each_kind_of_core_the_busiest_first(save):
    found = hardware(open_selection(save(HYBRID_SUMMARY)), "task")
    assert [(row.name, row.metrics["retiring_pct"], row.metrics["cpi"]) for row in found.core_kinds] == [
        ("E-cores, 80% of the cycles", 30, pytest.approx(1.6)),
        ("P-cores, 20% of the cycles", 20, pytest.approx(0.667)),
    ]
    assert ["back_end_bound_pct" in row.flags for row in found.core_kinds] == [False, True]
    assert "retiring_pct" not in found.whole.metrics
