"""Tells the calls outside any step, such as those that load a model, from the steps' own."""

from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.calls import ops_outside_steps_s, outside_steps
from tb_itt_plugin.runs.calls.groupings import RowKey
from tb_itt_plugin.runs.selection import Selection

# Of the ops' time. Less changes no ranking that matters.
_LEAST_SHARE = 0.05


def add_outside_steps(selection: Selection, by: str, rows: dict[RowKey, Row]) -> None:
    if _outside_s(selection):
        for key, total_s in outside_steps(selection, by).items():
            rows[key].metrics["outside_steps_s"] = total_s


def outside_notices(selection: Selection) -> list[Notice]:
    if not (outside_s := _outside_s(selection)):
        return []
    text = (
        f"Ops ran for {quantity(outside_s, 's')} outside any step, as when a model or its data is loaded. These rows "
        f"include that. Choose the phase {selection.main_phase} for the steps' own calls."
    )
    return [Notice("outside-steps", text, "info")]


def _outside_s(selection: Selection) -> float:
    """0 if it is too little to mention."""
    if selection.phase is not None or not selection.run.phases:
        return 0
    outside_s, all_s = ops_outside_steps_s(selection)
    return outside_s if outside_s >= _LEAST_SHARE * all_s else 0
