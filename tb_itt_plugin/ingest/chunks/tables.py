"""All that is kept of one chunk's slices. It needs nothing else, so it is worked out beside the next chunk."""

from typing import NamedTuple

import numpy as np

from tb_itt_plugin.ingest.chunks import rollups
from tb_itt_plugin.model.arrays.columns import Array, Columns, changes, length, take
from tb_itt_plugin.model.arrays.pyramid import last_zooms, thin, zoom_that_leaves
from tb_itt_plugin.model.tables import COMPUTE_PARTS, SCHEMAS

_COARSE_SHARE = 64


class ChunkTables(NamedTuple):
    # Those that began in the chunk, if any did.
    slices: Columns | None
    tables: dict[str, Columns | None]


def chunk_tables(slices: Columns, chunk: int) -> ChunkTables:
    carried = slices["carried"]
    slices["chunk"] = np.full(len(carried), chunk, np.int32)
    slices["chunk"][carried] = -1
    tables = {
        "long_slices": take(slices, np.flatnonzero(carried)),
        "calls": rollups.calls(slices),
        "durations": rollups.durations(slices),
        "step_calls": rollups.step_calls(slices),
    }
    own = {name: slices[name] for name in SCHEMAS["slices"]}
    own = take(own, ~carried) if carried.any() else own
    if not length(own):
        return ChunkTables(None, tables)
    zoom = zoom_that_leaves(own, length(own) // _COARSE_SHARE)
    coarse = thin(own, zoom)
    tables["coarse_slices"] = coarse | {
        "chunk": np.full(length(coarse), chunk),
        "last_zoom": last_zooms(coarse, zoom),
    }
    end_ns = (own["start_ns"] + own["duration_ns"]).max()
    row = {"chunk": chunk, "start_ns": own["start_ns"].min(), "end_ns": end_ns, "zoom": zoom}
    tables["chunks"] = {name: np.array([value]) for name, value in row.items()}
    return ChunkTables(own, tables)


def step_parts(step: Array, **known: Array) -> Columns:
    names = ("ops", "call_rows", "blocked_ns", *(f"{part}_ns" for part in COMPUTE_PARTS))
    return {"step": step, **dict.fromkeys(names, np.zeros(len(step), np.int64)), **known}


def step_counts(all_calls: Columns, kept_calls: Columns) -> Columns:
    """Rows for `step_parts`, from those of `step_calls` before and after they were thinned."""
    starts = np.flatnonzero(changes(all_calls["step"]))
    step, ops = all_calls["step"][starts], np.add.reduceat(all_calls["count"] * all_calls["is_op"], starts)
    call_rows = np.bincount(kept_calls["step"] - step[0], minlength=step[-1] + 1 - step[0])[step - step[0]]
    return step_parts(step, ops=ops, call_rows=call_rows)
