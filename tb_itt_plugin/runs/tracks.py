"""A run's tracks and counters."""

from dataclasses import dataclass

from tb_itt_plugin.model.recording import TrackKind
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import ON_RANK, Selection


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


def tracks_by_id(run: Run) -> dict[int, Track]:
    """In display order."""
    found = run.query(
        Track,
        """WITH processes AS (
            SELECT rank, pid, min(tid) FILTER (host = track) AS leader, min(track) AS first_track
            FROM tracks GROUP BY ALL
        )
        SELECT track AS id, rank, pid, tid, process, name, kind, rows, slices, host = track AS leads
        FROM tracks JOIN processes USING (rank, pid)
        ORDER BY rank, leader IS NULL, first_track, tid IS DISTINCT FROM leader, kind DESC, tid <> pid, tid, track""",
    )
    return {track.id: track for track in found}


def tracks_with_slices(selection: Selection) -> list[Track]:
    """Of the selected rank, in display order."""
    tracks = tracks_by_id(selection.run).values()
    return [track for track in tracks if track.slices and selection.rank in (None, track.rank)]


def echoing_tracks(run: Run) -> set[int]:
    """oneDNN's workers, which only repeat the primitives of the thread that called them."""
    return {track for (track,) in run.database.rows("SELECT track FROM threads WHERE echoes")}


def counter_tracks(selection: Selection) -> list[CounterTrack]:
    """Of the selected rank."""
    return selection.query(
        CounterTrack,
        f"""SELECT counter AS id, rank, pid, tid, name, unit, min(value) AS min, max(value) AS max
        FROM counters JOIN counter_values USING (counter) WHERE {ON_RANK} AND isfinite(value)
        GROUP BY ALL ORDER BY rank, id""",
    )


def counter_values(selection: Selection) -> list[CounterValue]:
    """Of the selected rank, without the gaps."""
    return selection.query(
        CounterValue, f"FROM counters JOIN counter_values USING (counter) WHERE isfinite(value) AND {ON_RANK}"
    )


def counter_points(run: Run, counter: int, zoom: int, span: Span) -> CounterTile:
    points = run.database.columns(
        """WITH own AS (SELECT rowid AS position, * FROM counter_values WHERE counter = $counter AND time_ns < $end)
        SELECT min(time_ns) AS time_ns, max(value) FILTER (isfinite(value)) AS max,
               arg_max(value, (time_ns, position)) AS last
        FROM own WHERE time_ns >= (SELECT coalesce(max(time_ns), $start) FROM own WHERE time_ns < $start)
        GROUP BY time_ns >> $zoom ORDER BY 1""",
        {"counter": counter, "zoom": zoom, "start": span.start_ns, "end": span.end_ns},
    )
    return CounterTile(**{name: values.tolist() for name, values in points.items()})
