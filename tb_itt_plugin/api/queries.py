"""The named queries about runs. The frontend's types are generated from their return annotations."""

from collections.abc import Callable

from tb_itt_plugin.api import compare, hardware, runs, timeline
from tb_itt_plugin.api.request import Request

QUERIES: dict[str, Callable[[Request], object]] = {
    "run": runs.run,
    "overview": runs.overview,
    "table": runs.table,
    "tree": runs.tree,
    "advice": runs.findings,
    "ranks": runs.ranks,
    "trends": runs.by_epoch,
    "functions": hardware.functions,
    "hardware": hardware.figures,
    "hardware_trend": hardware.figures_by_epoch,
    "compare": compare.comparison,
    "compare_flame": compare.flame,
    "tracks": timeline.tracks,
    "tile": timeline.tile,
    "counter_tile": timeline.counter_tile,
    "slice": timeline.details,
    "range": timeline.time_range,
    "search": timeline.search,
}
