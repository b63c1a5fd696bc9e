"""A run's tracks and counters."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.model.arrays.columns import (
    Columns,
    Groups,
    take,
)
from tb_itt_plugin.model.recording import TrackKind
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.lookups import threads
from tb_itt_plugin.runs.run import Run, records
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store.remembering import TABLES


@dataclass(frozen=True)
class Track:
    id: int
    rank: int
    pid: int
    tid: int
    process: str
    name: str
    kind: TrackKind
    rows: int
    """The greatest depth plus one."""
    slices: int
    leads: bool
    """Whether it is the thread that runs the steps."""


@dataclass(frozen=True)
class CounterTrack:
    id: int
    rank: int
    pid: int | None
    tid: int | None
    name: str
    unit: str
    min: float
    max: float


@dataclass(frozen=True)
class CounterValue:
    rank: int
    pid: int | None
    name: str
    unit: str
    time_ns: int
    value: float


@dataclass(frozen=True)
class CounterTile:
    """One point for each bucket in which the value changed, after the last one before the tile."""

    time_ns: list[int]
    max: list[float | None]
    last: list[float | None]
    """Holds until the next point."""


@TABLES
def tracks_by_id(run: Run) -> dict[int, Track]:
    """In display order."""
    stored = run.database.table("tracks")
    tracks = records(Track, stored | {"id": stored["track"], "leads": stored["host"] == stored["track"]})
    firsts, leaders = dict[tuple[int, int], int](), dict[tuple[int, int], int]()
    for own in tracks:
        firsts.setdefault((own.rank, own.pid), own.id)
        if own.leads:
            leaders[own.rank, own.pid] = min(own.tid, leaders.get((own.rank, own.pid), own.tid))

    def order(own: Track) -> tuple[int, ...]:
        leader, kind = leaders.get((own.rank, own.pid)), ("thread", "device", "async").index(own.kind)
        process = own.rank, leader is None, firsts[own.rank, own.pid]
        return *process, own.tid != leader, kind, own.tid != own.pid, own.tid, own.id

    return {track.id: track for track in sorted(tracks, key=order)}


def tracks_with_slices(selection: Selection) -> list[Track]:
    """Of the selected rank, in display order."""
    tracks = tracks_by_id(selection.run).values()
    return [track for track in tracks if track.slices and selection.rank in (None, track.rank)]


def echoing_tracks(run: Run) -> set[int]:
    """oneDNN's workers, which only repeat the primitives of the thread that called them."""
    return set(np.flatnonzero(threads(run)["echoes"]).tolist())


def counter_tracks(selection: Selection) -> list[CounterTrack]:
    """Of the selected rank."""
    values = _finite_values(selection)
    groups = Groups(values["counter"])
    counters = take(selection.run.database.table("counters"), values["counter"][groups.rows])
    counters |= {
        "id": counters["counter"],
        "min": groups.min(values["value"]),
        "max": groups.max(values["value"]),
    }
    return sorted(records(CounterTrack, counters), key=lambda own: own.rank)


def counter_values(selection: Selection) -> list[CounterValue]:
    """Of the selected rank, without the gaps."""
    values = _finite_values(selection)
    return records(CounterValue, take(selection.run.database.table("counters"), values["counter"]) | values)


def _finite_values(selection: Selection) -> Columns:
    database = selection.run.database
    values, wanted = database.table("counter_values"), selection.on_rank(database.table("counters")["rank"])
    return take(values, wanted[values["counter"]] & np.isfinite(values["value"]))


def counter_points(run: Run, counter: int, zoom: int, span: Span) -> CounterTile:
    values = run.database.table("counter_values")
    values = take(values, (values["counter"] == counter) & (values["time_ns"] < span.end_ns))
    if len(earlier_ns := values["time_ns"][values["time_ns"] < span.start_ns]):
        values = take(values, values["time_ns"] >= earlier_ns.max())
    time_ns, value = values["time_ns"], values["value"]
    buckets = Groups(time_ns >> min(zoom, 63))
    greatest = buckets.max(np.where(np.isfinite(value), value, -np.inf))
    last = value[buckets.argmax(time_ns, np.arange(len(value)))]
    return CounterTile(
        buckets.min(time_ns).tolist(), np.where(greatest > -np.inf, greatest, np.nan).tolist(), last.tolist()
    )
