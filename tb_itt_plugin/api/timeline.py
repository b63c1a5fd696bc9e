"""The timeline's queries."""

from dataclasses import dataclass

from tb_itt_plugin.analysis.python.lanes import stack_tracks
from tb_itt_plugin.analysis.python.tiles import stack_details, stack_tile
from tb_itt_plugin.analysis.tables.rows import Table
from tb_itt_plugin.analysis.timeline import search as searching
from tb_itt_plugin.analysis.timeline import tiles as timeline
from tb_itt_plugin.analysis.timeline.slice_details import SliceDetails, slice_details
from tb_itt_plugin.analysis.timeline.time_range import range_table
from tb_itt_plugin.api.request import Request
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.model.stacks import FIRST_STACK_TRACK
from tb_itt_plugin.runs.steps import EpochSpan, epoch_spans, selected_span
from tb_itt_plugin.runs.timeline.tracks import (
    CounterTile,
    CounterTrack,
    Track,
    counter_points,
    counter_tracks,
    tracks_with_slices,
)


@dataclass
class Tracks:
    """In display order. Only `rank` narrows the lists; `epoch` and `phase` set `span`."""

    tracks: list[Track]
    counters: list[CounterTrack]
    span: Span
    epochs: list[EpochSpan]
    stacks: list[Track]
    """Lanes of sampled Python stacks. `tile` and `slice` serve them too, and no other query knows them."""


def tracks(request: Request) -> Tracks:
    selection = request.selection()
    return Tracks(
        tracks_with_slices(selection),
        counter_tracks(selection),
        selected_span(selection),
        epoch_spans(selection),
        stack_tracks(selection),
    )


def tile(request: Request) -> timeline.Tile:
    track = request.id("track")
    serve = timeline.tile if track < FIRST_STACK_TRACK else stack_tile
    return serve(request.run(), track, request.id("zoom"), request.integer("index"))


def counter_tile(request: Request) -> CounterTile:
    counter, zoom, index = request.id("counter"), request.id("zoom"), request.integer("index")
    return counter_points(request.run(), counter, zoom, timeline.tile_span(zoom, index))


def details(request: Request) -> SliceDetails:
    track = request.id("track")
    serve = slice_details if track < FIRST_STACK_TRACK else stack_details
    return serve(request.run(), track, request.id("depth"), request.integer("start_ns"))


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
