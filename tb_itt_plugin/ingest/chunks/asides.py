"""Finds when a thread compiled, saved a checkpoint, worked for the recorder, or waited for a batch that fed no step."""

import numpy as np

from tb_itt_plugin.ingest.chunks.lane_state import Running
from tb_itt_plugin.ingest.training_loop import StepLookup
from tb_itt_plugin.model.arrays.columns import Columns, changes
from tb_itt_plugin.model.tables import Aside

_NAMES = np.array([aside.name.lower() for aside in Aside], object)


def find_asides(running: Running, kinds: Columns, lookup: StepLookup, start_ns: int, end_ns: int) -> Columns:
    """Rows for `asides`, less their track."""
    aside = kinds["aside"].take(running.node)
    turns = np.flatnonzero(changes(aside))
    bounds_ns = np.append(running.time_ns[turns], end_ns).clip(start_ns, end_ns)
    aside, step = aside[turns], lookup.at(bounds_ns[:-1])[0]
    rows = np.flatnonzero(
        (aside != Aside.NONE) & (np.diff(bounds_ns) > 0) & ((aside != Aside.WAIT) | (step < 0))
    )
    return {
        "step": step[rows],
        "aside": _NAMES[aside[rows]],
        "start_ns": bounds_ns[rows],
        "end_ns": bounds_ns[rows + 1],
    }
