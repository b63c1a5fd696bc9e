"""The table of any stretch of time, with slices clipped to it."""

import numpy as np

from tb_itt_plugin.analysis.rows import Row, SliceRef, Span, Table
from tb_itt_plugin.analysis.run import Run
from tb_itt_plugin.analysis.slices import slices_touching
from tb_itt_plugin.model.columns import Columns, Groups, concatenate, length, take
from tb_itt_plugin.model.notices import InputError

_PLACE = ("track", "depth", "start_ns", "duration_ns")


def range_table(run: Run, span: Span, tracks: list[int] | None) -> Table:
    if span.end_ns <= span.start_ns:
        raise InputError("The range must end after it starts.")
    threads = run.database.columns("SELECT kind <> 'async' AS nests, echoes FROM threads ORDER BY track")
    if tracks is None:
        tracks = np.flatnonzero(~threads["echoes"]).tolist()

    # Each piece is summed at once. The slices that the range cuts are few, and are kept for their self times.
    summed, cut = [], []
    for slices in slices_touching(run, tracks, span.start_ns, span.end_ns):
        end_ns = slices["start_ns"] + slices["duration_ns"]
        inside_ns = np.minimum(end_ns, span.end_ns) - np.maximum(slices["start_ns"], span.start_ns)
        slices = take({**slices, "total_ns": inside_ns}, (inside_ns > 0) | (slices["start_ns"] >= span.start_ns))
        if length(slices):
            slices |= {"count": np.ones(length(slices), np.int64), "max_ns": slices["total_ns"]}
            whole = slices["total_ns"] == slices["duration_ns"]
            slices["self_ns"] = np.where(whole, slices["total_ns"] - slices["child_ns"], 0)
            summed.append(_sum_by_path(slices))
            cut.append(take(slices, ~whole))

    rows: dict[tuple[str, str], Row] = {}
    if summed:
        paths = _sum_by_path(concatenate(summed))
        _add_self_times_of_cut(paths, concatenate(cut))
        for index in np.argsort(-paths["max_ns"], kind="stable"):
            path = {name: int(values[index]) for name, values in paths.items()}
            _add_to_rows(run, rows, path, bool(threads["nests"][path["track"]]))

    [(steps, steps_with_ops)] = run.database.rows(
        "SELECT count(*), count(*) FILTER (has_ops) FROM named_steps WHERE start_ns < $end AND end_ns > $start",
        {"start": span.start_ns, "end": span.end_ns},
    )
    ordered = sorted(rows.values(), key=lambda row: (-(row.self_s or 0), row.name))
    return Table(ordered, [], {"elapsed_s": (span.end_ns - span.start_ns) / 1e9}, steps, steps_with_ops)
