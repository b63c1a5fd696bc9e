"""What the split of the wall clock reads: one rank's processes, their steps, and what they did besides."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from tb_itt_plugin.model.arrays.columns import (
    Array,
)
from tb_itt_plugin.model.labels import STEP_DOMAIN
from tb_itt_plugin.model.recording import Ids, Ints, Mask
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.model.tables import CaptureInfo
from tb_itt_plugin.runs.clock_skew import aligned
from tb_itt_plugin.runs.run import Run, typed
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.step_table import step_table
from tb_itt_plugin.runs.steps import StepTimes
from tb_itt_plugin.store.remembering import TABLES


class ThreadSteps(StepTimes):
    step: Ids
    phase: Array
    thread_track: Ids
    origin_ns: Ints  # The start of its capture.
    is_nested: Mask
    idle_ns: Ints


class Asides(TypedDict):
    """See `asides` in model/tables.py."""

    track: Ids
    on_main_thread: Mask
    step: Ids
    aside: Array
    start_ns: Ints
    end_ns: Ints


@dataclass(frozen=True)
class Recorded(Span):
    """One capture, on its run's clock."""

    rank: int
    info: CaptureInfo


@TABLES
def recorded_spans(run: Run) -> list[Recorded]:
    return [
        Recorded(own.offset_ns, own.offset_ns + own.entry.info.duration_ns, own.rank, own.entry.info)
        for own in aligned(run.shown.placements())[0]
        if own.entry.info.has_timeline
    ]


def first_stepping_rank(selection: Selection) -> int | None:
    """Of those that have steps of the selection's main phase."""
    own = selection if selection.step is not None else Selection(selection.run, phase=selection.main_phase)
    ranks = own.steps("rank")["rank"]
    return int(ranks.min()) if len(ranks) else None


def rank_steps(run: Run, rank: int) -> ThreadSteps:
    steps = step_table(run, *ThreadSteps.__annotations__)
    rows = np.flatnonzero(steps["rank"] == rank)
    if steps["is_nested"].any():
        rows = rows[np.lexsort((steps["is_nested"][rows], steps["start_ns"][rows]))]
    elif len(rows) == len(steps["rank"]):
        return typed(ThreadSteps, steps)
    return typed(ThreadSteps, steps, rows=rows)


def rank_asides(run: Run, rank: int) -> Asides:
    asides, tracks = run.database.table("asides"), run.database.table("tracks")
    rows = np.flatnonzero(tracks["rank"][asides["track"]] == rank)
    asides = asides | {"on_main_thread": (tracks["pid"] == tracks["tid"])[asides["track"]]}
    return typed(Asides, asides, rows=rows[np.argsort(asides["start_ns"][rows], kind="stable")])


def knows_compiling(run: Run) -> bool:
    """Only our recorder marks it. Its tasks can also come in a VTune result or an exported trace."""
    return any(capture.source.importer == "capture" for capture in run.shown.captures) or bool(
        (run.database.table("labels")["domain"] == STEP_DOMAIN).any()
    )
