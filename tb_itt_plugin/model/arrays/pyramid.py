"""Zoomed out, the timeline shows the longest slice that starts in each bucket of each row."""

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, Columns, Typed, changes, first_maximum, length, take

# A bucket is 2**zoom nanoseconds wide.
TILE_BUCKETS = 512
MAX_ZOOM = 53


def thin(slices: Typed, zoom: int) -> Typed:
    """Takes slices in order of track, depth and start."""
    if not length(slices):
        return slices
    buckets = np.flatnonzero(changes(slices["track"], slices["depth"], slices["start_ns"] >> zoom))
    return take(slices, first_maximum(slices["duration_ns"], buckets))


def last_zooms(slices: Columns, zoom: int) -> Array:
    """For slices that `thin` has left at a zoom, the farthest at which it leaves each."""
    last = np.full(length(slices), MAX_ZOOM, np.int32)
    left = {name: slices[name] for name in ("track", "depth", "start_ns", "duration_ns")}
    left["row"] = np.arange(len(last))
    rows = changes(slices["track"], slices["depth"]).sum()
    while length(left) > rows and zoom < MAX_ZOOM:
        last[left["row"]] = zoom
        zoom += 1
        left = thin(left, zoom)
    last[left["row"]] = MAX_ZOOM
    return last


def zoom_that_leaves(slices: Columns, count: int) -> int:
    """The closest zoom at which `thin` leaves about `count` slices besides the first of each row."""
    start_ns = slices["start_ns"]
    same_row = ~changes(slices["track"], slices["depth"])[1:]
    # Neighbours share a bucket from the zoom that shifts out the highest bit in which their starts differ.
    merging_zoom = np.frexp((start_ns[1:] ^ start_ns[:-1])[same_row])[1]
    left = len(merging_zoom) - np.cumsum(np.bincount(merging_zoom, minlength=1))
    return int(np.argmax(left <= count))
