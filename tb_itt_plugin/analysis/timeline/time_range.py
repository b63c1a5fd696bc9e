"""The table of any stretch of time, with slices clipped to it."""

from typing import cast

import numpy as np

from tb_itt_plugin.analysis.tables.rows import Row, Table
from tb_itt_plugin.model.arrays.columns import Columns, Groups, concatenate, length, take
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.spans import SliceRef, Span
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import step_counts
from tb_itt_plugin.runs.timeline.slices import Slices, slices_touching
from tb_itt_plugin.runs.timeline.tracks import echoing_tracks, tracks_by_id

_PLACE = ("track", "depth", "start_ns", "duration_ns")


def range_table(run: Run, span: Span, tracks: list[int] | None, rank: int | None = None) -> Table:
    if span.end_ns <= span.start_ns:
        raise InputError("The range must end after it starts.")
    known = tracks_by_id(run)
    if tracks is None:
        tracks = sorted(
            {id for id, track in known.items() if rank in (None, track.rank)} - echoing_tracks(run)
        )

    # The slices that the range cuts: at most two on each level of a track.
    cut = concatenate(
        [_clipped(slices, span) for slices in slices_touching(run, tracks, span.start_ns, span.start_ns + 1)]
        + [_clipped(slices, span) for slices in slices_touching(run, tracks, span.end_ns - 1, span.end_ns)]
    )
    cut = take(cut, cut["total_ns"] < cut["duration_ns"])
    if length(cut):
        cut = take(cut, Groups(cut["track"], cut["depth"], cut["start_ns"]).rows)
    cut["self_ns"] = cut["total_ns"].copy()

    summed = []
    for piece in slices_touching(run, tracks, span.start_ns, span.end_ns):
        slices = _clipped(piece, span)
        _take_children_out(cut, slices)
        whole = take(slices, slices["total_ns"] == slices["duration_ns"])
        if length(whole):
            summed.append(_sum_by_path(whole | {"self_ns": whole["total_ns"] - whole["child_ns"]}))
    if length(cut):
        summed.append(_sum_by_path(cut))

    rows: dict[tuple[str, str], Row] = {}
    if summed:
        paths = _sum_by_path(concatenate(summed))
        for index in np.argsort(-paths["max_ns"], kind="stable"):
            path = {name: int(values[index]) for name, values in paths.items()}
            _add_to_rows(run, rows, path, known[path["track"]].kind != "async")

    ordered = sorted(rows.values(), key=lambda row: (-(row.self_s or 0), row.name))
    table = Table(ordered, summary={"elapsed_s": (span.end_ns - span.start_ns) / 1e9})
    if rank in (None, *run.ranks):
        table.steps, table.steps_with_ops = step_counts(Selection(run, rank=rank), span)
    return table


def _clipped(slices: Slices, span: Span) -> Columns:
    """Those inside the range, each with the time that it spends there."""
    end_ns = slices["start_ns"] + slices["duration_ns"]
    inside_ns = np.minimum(end_ns, span.end_ns) - np.maximum(slices["start_ns"], span.start_ns)
    sums = {"count": np.ones(length(slices), np.int64), "total_ns": inside_ns, "max_ns": inside_ns}
    return take(cast(Columns, slices) | sums, (inside_ns > 0) | (slices["start_ns"] >= span.start_ns))


def _take_children_out(cut: Columns, slices: Columns) -> None:
    for track in np.unique(cut["track"]):
        own = take(
            {name: slices[name] for name in ("depth", "start_ns", "total_ns")}, slices["track"] == track
        )
        for row in np.flatnonzero(cut["track"] == track):
            offset_ns = own["start_ns"] - cut["start_ns"][row]
            inside = (offset_ns >= 0) & (offset_ns < cut["duration_ns"][row])
            cut["self_ns"][row] -= own["total_ns"][inside & (own["depth"] == cut["depth"][row] + 1)].sum()


def _sum_by_path(slices: Columns) -> Columns:
    """One row for each track and call path, with the place of its longest slice."""
    groups = Groups(slices["track"], slices["node"])
    longest = groups.argmax(slices["max_ns"])
    return {
        **{name: slices[name][longest] for name in (*_PLACE, "node", "max_ns")},
        **{name: groups.sum(slices[name]) for name in ("count", "total_ns", "self_ns")},
    }


def _add_to_rows(run: Run, rows: dict[tuple[str, str], Row], path: dict[str, int], nests: bool) -> None:
    """Takes the paths with the longest slices first."""
    name, domain, role = vars(run.named(path["node"])).values()
    if (name, domain) not in rows:
        track, depth, start_ns, duration_ns = (path[column] for column in _PLACE)
        slowest = SliceRef(start_ns, start_ns + duration_ns, track, depth)
        rows[name, domain] = Row(name, domain, role, max_s=path["max_ns"] / 1e9, slowest=slowest)
    row = rows[name, domain]
    row.count = (row.count or 0) + path["count"]
    row.total_s = (row.total_s or 0) + (path["total_ns"] / 1e9 if run.paths["outermost"][path["node"]] else 0)
    if nests:
        row.self_s = (row.self_s or 0) + path["self_ns"] / 1e9
