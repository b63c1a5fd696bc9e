"""One step's rollups, so that every question about a selection also has an answer for a step.

Rollups are kept by epoch and phase. A step's are made from its slices, which even a large run keeps.
"""

import numpy as np

from tb_itt_plugin.ingest.chunks import rollups
from tb_itt_plugin.model.arrays.columns import AnyColumns, Columns, concatenate, length, take
from tb_itt_plugin.model.recording import Ids, Ints, Mask
from tb_itt_plugin.store.database import Database, empty


class OneStep:
    """The step of one number and phase. Each rank has its own."""

    # A slot does not count towards the size for which the database remembers this object.
    __slots__ = ("__dict__", "_database")

    def __init__(self, database: Database, steps: Ids) -> None:
        self._database, self._steps = database, steps
        self._rollups = self._rolled_up()

    def rollup(self, name: str) -> Columns:
        """Samples are kept by call path or by step, but not by both."""
        return self._rollups.get(name) or empty(name)

    def holds(self, slices: AnyColumns) -> Mask:
        return self._steps_of(slices) >= 0

    def _steps_of(self, slices: AnyColumns) -> Ints:
        """As at ingest, a slice belongs to the innermost step in which it begins."""
        found, start_ns = np.full(length(slices), -1), slices["start_ns"]
        steps, tracks = self._database.table("steps"), self._database.table("tracks")
        nested = take(steps, steps["is_nested"])
        for id in self._steps.tolist():
            step = {name: values[id] for name, values in steps.items()}
            own = (tracks["host"] == step["thread_track"]) | (tracks["track"] == step["track"])
            own = own[slices["track"]] & (slices["period"] == step["period"])
            own &= (step["start_ns"] <= start_ns) & (start_ns < step["end_ns"] + step["unfinished"])
            inner = (nested["step"] != id) & (nested["period"] == step["period"])
            inner &= nested["thread_track"] == step["thread_track"]
            inner &= (nested["start_ns"] >= step["begin_ns"]) & (nested["end_ns"] <= step["end_ns"])
            for row in np.flatnonzero(inner):
                own &= (start_ns < nested["start_ns"][row]) | (nested["end_ns"][row] <= start_ns)
            found[own] = id
        return found

    def _rolled_up(self) -> dict[str, Columns | None]:
        slices = self._slices()
        if not length(slices):
            return {}
        slices["label"] = self._database.table("nodes")["label"][slices["node"]]
        # Even in a described step: there is no other call to give times for.
        slices["timed"] = ~slices["unfinished"]
        slices["step"], slices["is_op"] = self._steps_of(slices), slices["timed"]
        return {
            "calls": rollups.calls(slices),
            "durations": rollups.durations(slices),
            "step_calls": rollups.step_calls(slices),
        }

    def _slices(self) -> Columns:
        database = self._database
        chunks, steps = database.table("chunks"), take(database.table("steps"), self._steps)
        touches = (chunks["start_ns"][:, None] <= steps["end_ns"]) & (
            chunks["end_ns"][:, None] >= steps["start_ns"]
        )
        tracks = database.table("tracks")
        on_tracks = np.isin(tracks["host"], steps["thread_track"]) | np.isin(tracks["track"], steps["track"])
        pieces = []
        for chunk in [-1, *np.flatnonzero(touches.any(axis=1) & database.chunks_with(on_tracks)).tolist()]:
            slices = database.chunk(chunk) if chunk >= 0 else database.table("long_slices")
            slices = take(slices, np.flatnonzero(self.holds(slices)))
            pieces.append(slices | {"chunk": np.full(length(slices), chunk)})
        return concatenate(pieces)
