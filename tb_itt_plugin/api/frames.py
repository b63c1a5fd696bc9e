"""What `tb_itt_plugin.load` returns."""

import logging
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from tb_itt_plugin.analysis.memory.resident import step_rss_bytes
from tb_itt_plugin.analysis.summary.summary import Summary
from tb_itt_plugin.analysis.tables.table import table
from tb_itt_plugin.api.notebook import summary_html
from tb_itt_plugin.api.summary import public_summary
from tb_itt_plugin.api.top import all_notices, flat_rows
from tb_itt_plugin.model.arrays.columns import column
from tb_itt_plugin.model.notices import CacheDamagedError, Notice
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import Steps, selected_steps
from tb_itt_plugin.runs.steps.inputs import all_inputs, step_sizes
from tb_itt_plugin.runs.steps.rank_time import knows_compiling
from tb_itt_plugin.runs.timeline.slices import selected_slices
from tb_itt_plugin.runs.timeline.tracks import tracks_by_id

_Result = TypeVar("_Result")


class LoadedRun:
    """A selection as DataFrames. What was not measured is NaN or NA. Notices are logged, each once."""

    def __init__(self, open_selection: Callable[[], Selection]) -> None:
        self._open = open_selection
        self._selection = open_selection()
        self._told: set[Notice] = set()
        self._tell(self._selection.run.notices)

    def summary(self) -> dict[str, Any]:
        """What `tb-itt summary --format json` prints."""
        return self._read(lambda own: public_summary(Summary(own)))

    def _repr_html_(self) -> str:
        return self._read(lambda own: summary_html(Summary(own)))

    def top(self, by: str | None = None) -> pd.DataFrame:
        """The rows of `tb-itt top`, with a column for each metric."""
        rows = self._read(lambda own: table(own, by or "task"))
        self._tell(all_notices(self._selection, rows))
        headings, cells = flat_rows(rows)
        types = {"count": "Int64", "total_s": "float64", "self_s": "float64", "cpu_s": "float64"}
        return pd.DataFrame(cells, columns=headings).astype(types)

    def steps(self) -> pd.DataFrame:
        """In time order. `step` counts from 0 within a phase and rank; `total_s` includes `wait_s`.

        `total_s`, `compile_s` and `gap_s` add up to the time from one step's start to the next one's.
        """
        return self._read(self._steps)

    @staticmethod
    def _steps(selection: Selection) -> pd.DataFrame:
        steps = selected_steps(selection, Steps)
        columns = {
            **{name: column(steps, name) for name in ("rank", "epoch", "phase")},
            "step": steps["number"],
            "start_s": steps["start_ns"] / 1e9,
            **{name: column(steps, name) for name in ("total_s", "wait_s", "has_ops", "gap_s")},
            "compile_s": np.nan_to_num(
                steps["compile_s"], nan=0 if knows_compiling(selection.run) else np.nan
            ),
            "described": steps["is_described"],
        }
        sizes = step_sizes(selection)
        shapes = [*(own.shapes or None for own in all_inputs(selection.run)), None]
        columns["batch_size"] = sizes["batch_size"]
        columns["input_shapes"] = np.fromiter((shapes[own] for own in sizes["input"]), object)
        columns["rss_bytes"] = step_rss_bytes(selection)
        return pd.DataFrame(columns).astype({"epoch": "Int64", "batch_size": "Int64"})

    def slices(self) -> pd.DataFrame:
        """In time order, parents before their children."""
        slices, paths = self._read(lambda own: (selected_slices(own), own.run.paths))
        tracks = [track for _, track in sorted(tracks_by_id(self._selection.run).items())]
        overlaps = np.array([each.kind == "async" for each in tracks], bool)
        track, node = slices["track"], slices["node"]
        self_ns = slices["duration_ns"] - slices["child_ns"]
        return pd.DataFrame(
            {
                "pid": np.array([each.pid for each in tracks], np.int64)[track],
                "tid": np.array([each.tid for each in tracks], np.int64)[track],
                "domain": paths["domain"][node],
                "name": paths["name"][node],
                **{name: column(slices, name) for name in ("depth", "start_ns", "duration_ns")},
                "self_ns": pd.arrays.IntegerArray(self_ns, overlaps[track]),
            }
        )

    def _read(self, reader: Callable[[Selection], _Result]) -> _Result:
        """Large tables stay in the cache until they are needed, and that may have been deleted meanwhile."""
        try:
            return reader(self._selection)
        except CacheDamagedError:
            self._selection = self._open()
            return reader(self._selection)

    def _tell(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            if notice not in self._told:
                self._told.add(notice)
                logging.getLogger("tb_itt_plugin").warning("%s: %s", self._selection.run.name, notice.text)
