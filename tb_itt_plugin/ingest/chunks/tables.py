"""All that is kept of one chunk's slices. It needs nothing else, so it is worked out beside the next chunk."""

from typing import NamedTuple

import numpy as np

from tb_itt_plugin.ingest.chunks import rollups
from tb_itt_plugin.model.columns import Array, Columns, length, take
from tb_itt_plugin.model.pyramid import last_zooms, thin, zoom_that_leaves
from tb_itt_plugin.model.tables import COMPUTE_PARTS

_COARSE_SHARE = 64


class ChunkTables(NamedTuple):
    # Those that began in the chunk, if any did.
    slices: Columns | None
    tables: dict[str, Columns | None]


def chunk_tables(slices: Columns, chunk: int, step_call_rows: int) -> ChunkTables:
    carried = slices["carried"]
    slices["chunk"] = np.where(carried, -1, chunk).astype(np.int32)
    step_calls = rollups.step_calls(slices, step_call_rows)
    tables = {
        "long_slices": take(slices, np.flatnonzero(carried)),
        "calls": rollups.calls(slices),
        "durations": rollups.durations(slices),
        "step_calls": step_calls,
        "step_parts": _step_counts(slices, step_calls["step"]) if step_calls else None,
    }
    own = take(slices, ~carried) if carried.any() else slices
    if not length(own):
        return ChunkTables(None, tables)
    zoom = zoom_that_leaves(own, length(own) // _COARSE_SHARE)
    coarse = thin(own, zoom)
    tables["coarse_slices"] = coarse | {"last_zoom": last_zooms(coarse, zoom)}
    end_ns = (own["start_ns"] + own["duration_ns"]).max()
    row = {"chunk": chunk, "start_ns": own["start_ns"].min(), "end_ns": end_ns, "zoom": zoom}
    tables["chunks"] = {name: np.array([value]) for name, value in row.items()}
    return ChunkTables(own, tables)


def step_parts(step: Array, **known: Array) -> Columns:
    names = ("ops", "call_rows", "blocked_ns", *(f"{part}_ns" for part in COMPUTE_PARTS))
    return {"step": step, **dict.fromkeys(names, np.zeros(len(step), np.int64)), **known}


def _step_counts(slices: Columns, steps_of_rows: Array) -> Columns:
    step = slices["step"]
    first, last = step[step >= 0].min(), step.max()
    ops, call_rows = (
        np.bincount(own[own >= 0] - first, minlength=last + 1 - first)
        for own in (step[slices["is_op"]], steps_of_rows)
    )
    rows = np.flatnonzero(ops + call_rows)
    return step_parts(rows + first, ops=ops[rows], call_rows=call_rows[rows])
