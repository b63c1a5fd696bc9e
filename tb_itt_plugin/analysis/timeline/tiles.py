"""The timeline's tracks, and their tiles."""

from typing import Any

import numpy as np

from tb_itt_plugin.analysis.tables.rows import Span
from tb_itt_plugin.analysis.timeline.slices import slices_touching
from tb_itt_plugin.model.columns import concatenate, length, take
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.pyramid import MAX_ZOOM, TILE_BUCKETS, thin
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import SELECTED, Selection

_ON_RANK = "($rank::BIGINT IS NULL OR rank = $rank)"
# Epochs that were inferred have no task, but they have steps.
_EPOCHS = """
    SELECT epoch, NULL::TEXT AS phase, rank, start_ns, end_ns FROM epochs JOIN tracks USING (track)
    UNION ALL SELECT epoch, phase, rank, start_ns, end_ns FROM named_steps
"""


def tracks(selection: Selection) -> dict[str, Any]:
    [(start_ns, end_ns)] = selection.rows(
        f"SELECT min(start_ns), max(end_ns) FROM ({_EPOCHS}) WHERE {SELECTED}"
    )
    narrowed = start_ns is not None and (selection.epoch is not None or selection.phase is not None)
    return {
        "tracks": selection.records(
            f"""
            WITH processes AS (
                SELECT rank, pid, min(tid) FILTER (host = track) AS leader, min(track) AS first_track
                FROM tracks GROUP BY ALL
            )
            SELECT track AS id, rank, pid, tid, process, name, kind, rows, slices, host = track AS leads
            FROM tracks JOIN processes USING (rank, pid) WHERE slices > 0 AND {_ON_RANK}
            ORDER BY rank, leader IS NULL, first_track, tid IS DISTINCT FROM leader, kind DESC, tid <> pid, tid, track
            """
        ),
        "counters": selection.records(
            f"""
            SELECT counter AS id, rank, pid, tid, name, unit, min(value) AS min, max(value) AS max
            FROM counters JOIN counter_values USING (counter) WHERE {_ON_RANK} AND isfinite(value)
            GROUP BY ALL ORDER BY rank, id
            """
        ),
        "span": Span(start_ns, end_ns) if narrowed else Span(0, selection.run.duration_ns),
        "epochs": selection.records(
            f"""SELECT epoch, min(start_ns) AS start_ns, max(end_ns) AS end_ns FROM ({_EPOCHS})
            WHERE epoch NOT NULL AND {_ON_RANK} GROUP BY epoch ORDER BY start_ns"""
        ),
    }


def tile_span(zoom: int, index: int) -> Span:
    if not 0 <= zoom <= MAX_ZOOM or not 0 <= (index + 1) * TILE_BUCKETS << zoom < 2**63:
        raise InputError(f"There is no tile {index} at zoom {zoom}.")
    return Span(index * TILE_BUCKETS << zoom, (index + 1) * TILE_BUCKETS << zoom)


def tile(run: Run, track: int, zoom: int, index: int) -> dict[str, Any]:
    span = tile_span(zoom, index)
    found = concatenate(list(slices_touching(run, [track], span.start_ns, span.end_ns, zoom)))
    shown = thin(take(found, np.lexsort((found["duration_ns"], found["start_ns"], found["depth"]))), zoom)

    paths = run.paths
    nodes, node_index = np.unique(shown["node"], return_inverse=True)
    names: dict[tuple[str, str, str], int] = {}
    label = [
        names.setdefault((paths["name"][n], paths["domain"][n], paths["role"][n]), len(names))
        for n in nodes.tolist()
    ]
    [(stood_in,)] = run.database.rows(
        "SELECT EXISTS (FROM chunks WHERE zoom <= $zoom AND start_ns < $end AND end_ns >= $start)",
        {"zoom": zoom, "start": span.start_ns, "end": span.end_ns},
    )
    return {
        **{name: shown[name] for name in ("start_ns", "duration_ns", "depth")},
        "label": np.array(label, np.int32)[node_index],
        "labels": [{"name": name, "domain": domain or None, "role": role} for name, domain, role in names],
        "unfinished": np.flatnonzero(shown["unfinished"]),
        "complete": length(shown) == length(found) and not stood_in,
    }


def counter_tile(run: Run, counter: int, zoom: int, index: int) -> dict[str, Any]:
    return counter_points(run, counter, zoom, tile_span(zoom, index))


def counter_points(run: Run, counter: int, zoom: int, span: Span) -> dict[str, Any]:
    return run.database.columns(
        """
        WITH own AS (SELECT rowid AS position, * FROM counter_values WHERE counter = $counter AND time_ns < $end)
        SELECT min(time_ns) AS time_ns, max(value) FILTER (isfinite(value)) AS max,
               arg_max(value, (time_ns, position)) AS last
        FROM own WHERE time_ns >= (SELECT coalesce(max(time_ns), $start) FROM own WHERE time_ns < $start)
        GROUP BY time_ns >> $zoom ORDER BY 1
        """,
        {"counter": counter, "zoom": zoom, "start": span.start_ns, "end": span.end_ns},
    )
