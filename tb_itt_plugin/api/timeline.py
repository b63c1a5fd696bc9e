"""The timeline's queries."""

from typing import Any

from tb_itt_plugin.analysis.tables.rows import Span, Table
from tb_itt_plugin.analysis.timeline import search as searching
from tb_itt_plugin.analysis.timeline import tiles as timeline
from tb_itt_plugin.analysis.timeline.slice_details import slice_details
from tb_itt_plugin.analysis.timeline.time_range import range_table
from tb_itt_plugin.api.request import Request
from tb_itt_plugin.model.notices import InputError


def tracks(request: Request) -> dict[str, Any]:
    return timeline.tracks(request.selection())


def tile(request: Request) -> dict[str, Any]:
    return timeline.tile(request.run(), request.id("track"), request.id("zoom"), request.integer("index"))


def counter_tile(request: Request) -> dict[str, Any]:
    counter, zoom, index = request.id("counter"), request.id("zoom"), request.integer("index")
    return timeline.counter_tile(request.run(), counter, zoom, index)


def details(request: Request) -> dict[str, Any]:
    return slice_details(request.run(), request.id("track"), request.id("depth"), request.integer("start_ns"))


def time_range(request: Request) -> Table:
    span = Span(request.integer("start_ns"), request.integer("end_ns"))
    return range_table(request.run(), span, request.ids("tracks"), request.optional_integer("rank"))


def search(request: Request) -> searching.Search:
    direction = request.text("direction")
    if direction not in ("next", "previous"):
        raise InputError(f"The direction must be next or previous, not '{direction}'.")
    track, depth = (request.id(key) if key in request.parameters else -1 for key in ("track", "depth"))
    place = (request.integer("start_ns"), track, depth)
    return searching.search(request.selection(), request.text("text"), place, direction == "next")
