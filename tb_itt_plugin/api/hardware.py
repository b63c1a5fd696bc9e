"""The Hardware view's queries."""

from tb_itt_plugin.analysis.hardware import Hardware, hardware
from tb_itt_plugin.analysis.hardware_trend import Trend, trend
from tb_itt_plugin.api.request import Request


def figures(request: Request) -> Hardware:
    return hardware(request.selection(), request.text("by"))


def figures_by_epoch(request: Request) -> Trend:
    return trend(request.selection(), request.text("by"))
