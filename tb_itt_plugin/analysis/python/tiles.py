"""The timeline's queries about a lane of samples."""

from typing import Any

import numpy as np

from tb_itt_plugin.analysis.python import lanes
from tb_itt_plugin.analysis.timeline.slice_details import NamedSlice, SliceDetails, no_such_slice
from tb_itt_plugin.analysis.timeline.tiles import Tile, tile_span
from tb_itt_plugin.model.arrays.columns import length, take
from tb_itt_plugin.model.arrays.pyramid import thin
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.store.remembering import TABLES


@TABLES
def _lane(run: Run, track: int) -> lanes.StackSlices:
    """Whole, so that a slice has the same ends in every tile. The sampler bounds the number of samples."""
    return lanes.folded_lanes(run, [track])


def stack_tile(run: Run, track: int, zoom: int, index: int) -> Tile:
    span = tile_span(zoom, index)
    found = lanes.touching(_lane(run, track), span.start_ns, span.end_ns)
    shown, functions = thin(found, zoom), lanes.lane_functions(run)
    nodes, label = np.unique(shown["node"], return_inverse=True)
    return Tile(
        start_ns=shown["start_ns"].tolist(),
        duration_ns=shown["duration_ns"].tolist(),
        depth=shown["depth"].tolist(),
        label=label.tolist(),
        labels=[lanes.named(functions[node]) for node in nodes.tolist()],
        unfinished=[],
        complete=length(shown) == length(found),
    )


def stack_details(run: Run, track: int, depth: int, start_ns: int) -> SliceDetails:
    stack, functions = lanes.touching(_lane(run, track), start_ns, start_ns + 1), lanes.lane_functions(run)
    stack = take(stack, stack["depth"] <= depth)
    frames = [
        NamedSlice(
            **vars(lanes.named(functions[stack["node"][row]])),
            start_ns=int(stack["start_ns"][row]),
            end_ns=int(stack["start_ns"][row] + stack["duration_ns"][row]),
            track=track,
            depth=int(stack["depth"][row]),
        )
        for row in range(length(stack))
    ]
    if not frames or (frames[-1].depth, frames[-1].start_ns) != (depth, start_ns):
        raise no_such_slice()
    unknown: dict[str, Any] = dict.fromkeys(("self_ns", "epoch", "phase", "step", "module"))
    return SliceDetails(**vars(frames[-1]), **unknown, unfinished=False, ancestors=frames[:-1], facts=[])
