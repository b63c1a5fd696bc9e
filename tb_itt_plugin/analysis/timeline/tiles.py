"""The timeline's tiles."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_itt_plugin.model.arrays.columns import column, concatenate, length, take
from tb_itt_plugin.model.arrays.pyramid import MAX_ZOOM, TILE_BUCKETS, thin
from tb_itt_plugin.model.labels import Named
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.timeline.slices import has_coarse_slices, slices_touching


@dataclass
class Tile:
    """Of the slices that touch the tile, the longest that starts in each bucket of each depth; by depth, then start."""

    start_ns: list[int]
    duration_ns: list[int]
    depth: list[int]
    label: list[int]
    """Indices into `labels`."""
    labels: list[Named]
    unfinished: list[int]
    """Positions, in the columns above, of slices that never ended."""
    complete: bool
    """Nothing was left out, so this tile serves every closer zoom too."""


def tile_span(zoom: int, index: int) -> Span:
    if not 0 <= zoom <= MAX_ZOOM or not 0 <= (index + 1) * TILE_BUCKETS << zoom < 2**63:
        raise InputError(f"There is no tile {index} at zoom {zoom}.")
    return Span(index * TILE_BUCKETS << zoom, (index + 1) * TILE_BUCKETS << zoom)


def tile(run: Run, track: int, zoom: int, index: int) -> Tile:
    span = tile_span(zoom, index)
    found = concatenate(list(slices_touching(run, [track], span.start_ns, span.end_ns, zoom)))
    shown = thin(take(found, np.lexsort((found["duration_ns"], found["start_ns"], found["depth"]))), zoom)

    nodes, node_index = np.unique(shown["node"], return_inverse=True)
    names: dict[tuple[Any, ...], int] = {}
    named = zip(*(column(run.paths, key)[nodes].tolist() for key in ("name", "domain", "role")), strict=True)
    label = [names.setdefault(own, len(names)) for own in named]
    return Tile(
        **{name: column(shown, name).tolist() for name in ("start_ns", "duration_ns", "depth")},
        label=np.array(label, np.int32)[node_index].tolist(),
        labels=[Named(*name) for name in names],
        unfinished=np.flatnonzero(shown["unfinished"]).tolist(),
        complete=length(shown) == length(found) and not has_coarse_slices(run, span, zoom),
    )
