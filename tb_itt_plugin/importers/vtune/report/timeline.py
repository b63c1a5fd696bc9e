"""Timeline reports: a metric in bins of time, or the start and end of each task."""

import re
from collections import defaultdict

import numpy as np

from tb_itt_plugin.importers.vtune.report import headings
from tb_itt_plugin.importers.vtune.report.grid import Grid
from tb_itt_plugin.importers.vtune.report.values import Series, read_columns
from tb_itt_plugin.model.labels import Label
from tb_itt_plugin.model.metrics.descriptions import describe
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.recording import Counter, Intervals, Recording, Report, ReportRow, Track

_LONGEST_S = 1e9  # Nanoseconds must fit 64 bits.


def _spans_ns(grid: Grid, starts: Series, ends: Series) -> list[tuple[int, int]]:
    if not grid.rows:
        raise InputError("the timeline report has a header but no rows. Check its `column-by` knob.")
    spans = []
    for row, start, end in zip(grid.rows, starts.values, ends.values, strict=True):
        if not (isinstance(start, float) and isinstance(end, float) and 0 <= start <= end < _LONGEST_S):
            raise InputError(
                f"the start and end on line {row.line} are not a stretch of time in seconds. Export the "
                "timeline again, without the `time-format` knob."
            )
        spans.append((round(start * 1e9), round(end * 1e9)))
    return spans


def _take(columns: list[Series], *names: str) -> Series | None:
    index = next((i for i, column in enumerate(columns) if headings.plain(column.heading) in names), None)
    return None if index is None else columns.pop(index)


def add_bins(recording: Recording, grid: Grid) -> None:
    columns = read_columns(grid, recording.notices)
    bins = _take(columns, "timebin")
    keys = headings.keys_for([column.heading for column in columns])
    keys = [column.heading if key == "cpu_s" else key for key, column in zip(keys, columns, strict=True)]
    rows = [
        ReportRow(
            f"{label:.0f}"
            if isinstance(label := bins.values[at] if bins else float(at), float)
            else str(label),
            metrics={key: column.values[at] for key, column in zip(keys, columns, strict=True)},
        )
        for at in range(len(grid.rows))
    ]
    recording.reports.append(
        Report("time bin", rows, {k: c.heading for k, c in zip(keys, columns, strict=True)})
    )

    starts, ends = _take(columns, "bin start time"), _take(columns, "bin end time")
    assert starts and ends  # They are what makes it this kind of report.
    spans = _spans_ns(grid, starts, ends)
    recording.end_ns = max(recording.end_ns, *(end for _, end in spans))
    # With the `group-by` knob, columns of text say whose bins these are.
    owners = [column for column in columns if any(isinstance(value, str) for value in column.values)]
    owners = [column for column in owners if not any(isinstance(value, float) for value in column.values)]
    positions = defaultdict(list)
    for at in sorted(range(len(spans)), key=spans.__getitem__):
        positions[tuple(str(owner.values[at]) for owner in owners if owner.values[at])].append(at)
    for owner, members in positions.items():
        for column in columns:
            if column not in owners:
                recording.counters.append(_counter(column, owner, members, spans))


def _counter(
    column: Series, owner: tuple[str, ...], members: list[int], spans: list[tuple[int, int]]
) -> Counter:
    points: dict[int, float] = {}
    for at in members:
        value = column.values[at]
        points[spans[at][0]] = value if isinstance(value, float) else np.nan
        points[spans[at][1]] = np.nan  # Until the next bin replaces it.
    times = sorted(points)
    heading = column.heading.removesuffix(":Self")
    name = re.sub(r"^(.*), GB/sec$", r"Bandwidth: \1", heading)
    return Counter(
        ", ".join((name, *owner)),
        "%" if column.percent else describe(heading, "vtune").unit,
        np.array(times, np.int64),
        np.array([points[time] for time in times]),
    )


def add_intervals(recording: Recording, grid: Grid) -> None:
    name_at = [headings.plain(heading) for heading in grid.header].index("name")
    columns = read_columns(grid, recording.notices, frozenset({name_at}))
    names, starts, ends, duplicates = (
        _take(columns, name) for name in ("name", "starttime", "endtime", "duplicatecount")
    )
    assert names and starts and ends and duplicates  # They are what makes it this kind of report.
    domains, threads = _take(columns, "task domain", "domain"), _take(columns, "thread", "tid")
    spans = _spans_ns(grid, starts, ends)
    merged = [round(value) if isinstance(value, float) else 0 for value in duplicates.values]

    label_ids = {label: index for index, label in enumerate(recording.labels)}
    by_thread = defaultdict(list)
    for at, (start_ns, end_ns) in enumerate(spans):
        notes = [(c.heading, value) for c in columns if (value := c.values[at]) is not None]
        if merged[at]:
            notes.append(("Further intervals merged into this", merged[at]))
        domain = str(domains.values[at] or "") if domains else ""
        label = Label(str(names.values[at] or "[Unnamed]"), domain, notes=tuple(notes))
        thread = str(threads.values[at] or "").removesuffix(".0") if threads else ""
        by_thread[thread].append((start_ns, end_ns, label_ids.setdefault(label, len(label_ids))))
    recording.labels = list(label_ids)
    for thread, slices in by_thread.items():
        table = np.array(slices, np.int64)
        intervals = Intervals(table[:, 0].copy(), table[:, 1].copy(), table[:, 2].astype(np.int32))
        tid = len(recording.tracks)
        # Without threads, one interval inside another need not be its child, so there is no self time.
        track = Track(f"intervals {tid}", 0, tid, thread or "Tasks", "VTune timeline", intervals)
        track.kind = "thread" if thread else "async"
        recording.tracks.append(track)

    if any(merged):
        worst = max(range(len(merged)), key=merged.__getitem__)
        recording.notices.append(
            Notice(
                "merged-intervals",
                f"VTune merged {sum(merged)} further intervals into their neighbours, {merged[worst]} of "
                f"them into “{names.values[worst]}” at {starts.values[worst]} s, so counts are too low and "
                "times include gaps. Export again with `-report-knob bin-count=100000000`.",
            )
        )
