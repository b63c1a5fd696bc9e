"""What exists in Python and in the tab alike. The frontend's tests read the same tables."""

import json
from pathlib import Path

import pytest

from tb_itt_plugin.analysis.timeline.search import search
from tb_itt_plugin.cli.terminal import _inert
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.selection import Selection
from tests.core.synthetic import recording


def cases(name):
    return json.loads((Path(__file__).parents[1] / "cases" / f"{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", cases("quantities"), ids=str)
def test_three_digits_and_a_unit(case):
    assert quantity(case["value"], case["unit"]) == case["text"]


def test_what_was_not_measured_is_a_dash():
    assert [quantity(None, "s"), quantity(float("nan"), "%")] == ["-", "-"]


@pytest.mark.parametrize("case", cases("formulas"), ids=str)
def test_a_name_stays_text_in_a_spreadsheet(case):
    assert _inert(case["text"]) == "'" * case["is_formula"] + case["text"]


@pytest.mark.parametrize("case", cases("search"), ids=str)
def test_which_names_a_search_finds(folder_of, case):
    selection = Selection(folder_of(recording([(case["name"], 0, 5)])).run())
    assert search(selection, case["text"], (-1, -1, -1), True).total == case["matches"]
