"""The Hardware view's queries."""

from dataclasses import dataclass

from tb_itt_plugin.analysis.hardware.figures import Hardware, hardware
from tb_itt_plugin.analysis.hardware.trend import HardwareTrend, trend
from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.analysis.tables.table import function_rows
from tb_itt_plugin.api.request import Request

_HOTTEST = 10


@dataclass
class Functions:
    rows: list[Row]


def figures(request: Request) -> Hardware:
    return hardware(request.selection(), request.text("by"))


def functions(request: Request) -> Functions:
    """The hottest, in the tasks of one name or in all."""
    return Functions(function_rows(request.selection(), request.parameters.get("task"))[:_HOTTEST])


def figures_by_epoch(request: Request) -> HardwareTrend:
    return trend(request.selection(), request.text("by"))
