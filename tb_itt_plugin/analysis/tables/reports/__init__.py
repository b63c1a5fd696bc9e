"""Tables from VTune reports, which have totals and no timestamps."""

from collections.abc import Sequence
from dataclasses import replace

from tb_itt_plugin.analysis.tables.reports.joining import disagreement, join, paired
from tb_itt_plugin.analysis.tables.rows import CallerRow, RemainderRow, Row, Table
from tb_itt_plugin.ingest.roles import role_of
from tb_itt_plugin.model.labels import TORCH_DOMAIN, Role
from tb_itt_plugin.model.metrics.catalogue import FASTEST_CLOCK_GHZ, METRICS
from tb_itt_plugin.model.metrics.core_kinds import core_kind
from tb_itt_plugin.model.metrics.descriptions import describe
from tb_itt_plugin.model.metrics.metric import Column
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import Report, ReportRow

_ROLES = {
    "op": (Role.OP, Role.PRIMITIVE, Role.KERNEL, Role.TASK),
    "scope": (Role.SCOPE,),
    "module": (Role.MODULE,),
    "step": (Role.STEP,),
}
# What a table of "the reports' own rows" shows first. A summary's tables ("top ...") hold only a few rows.
_PREFERRED = ("function", "call stack", "call tree", "module", "thread")
_REACHABLE = {"task", "computing task", "function", "call stack", "call tree", "module", "thread", "time bin"}
# Beside a timeline, whose own threads, modules and tree are shown.
_JOINABLE = {"task", "function", "call stack", "time bin"}
# Rows in an order that means something, which cannot be matched with another report's.
_ORDERED = ("call tree", "call stack", "time bin")
# Each sample is in exactly one of their rows. Coarsest first, as a long report is likelier to be cut.
_DISJOINT = (
    "package",
    "core",
    "process",
    "thread",
    "module",
    "function",
    "call tree",
    "source line",
    "address",
)
_ROW_CLASSES = {"caller": CallerRow, "remainder": RemainderRow}


def has_rows(reports: Sequence[Report], by: str) -> bool:
    table = report_table(reports, by)
    return bool(table and table.rows)


def report_table(reports: Sequence[Report], by: str) -> Table | None:
    """None if the reports cannot be grouped so."""
    if by == "task":
        return _task_table(reports) or _own_table(reports)
    if by in _ROLES and (tasks := _task_table(reports)):
        rows = [row for row in tasks.rows if row.role in _ROLES[by]]
        if rows or by == "op":
            return replace(tasks, rows=rows, columns=_in_use(tasks.columns, rows))
    if by == "function":
        return _table(reports, "function", _functions(reports)) or _table(reports, "top function")
    return _table(reports, by) if by in ("module", "thread") else None


def with_report_metrics(table: Table, reports: Sequence[Report], by: str) -> Table:
    """Adds reports' metrics to a whole run's measured rows. What was measured stays as it is."""
    of_functions = all(row.role is None for row in table.rows)
    reported = _table(reports, "function", _functions(reports)) if of_functions else _table(reports, "task")
    # Every kind of task is among these rows, so here it shows what has no place.
    is_complete = by in ("task", "function")
    notices = table.notices + (_unshown(reports, _JOINABLE) if by == "task" else [])
    if reported is None:
        return replace(table, notices=notices)
    rows = [replace(row, metrics=dict(row.metrics)) for row in table.rows]
    pairs = paired([row for row in rows if of_functions or row.role is not None], reported.rows)
    if is_complete or (by == "op" and not pairs):
        notices += _unpaired(reported.rows, pairs)
    if not pairs:
        return replace(table, notices=notices)
    notices += [notice for notice in reported.notices if notice.code != "inclusive-metrics"]
    if example := disagreement(pairs, ("count", "total_s"), tolerance=0.05):
        text = (
            f"The VTune report's tasks differ from those on the timeline ({example}), so it is probably of "
            "another execution or of a part of this one. Its metrics are shown all the same; to keep them "
            "apart, move it to a run folder of its own."
        )
        notices.append(Notice("different-results", text))
    columns = {column.key: column for column in table.columns}
    columns |= {
        own.key: own for own in _add_metrics(pairs, table, reported.columns) if own.key not in columns
    }
    return replace(table, rows=rows, columns=_in_use(list(columns.values()), rows), notices=notices)


def _add_metrics(pairs: list[tuple[Row, Row]], table: Table, reported: list[Column]) -> list[Column]:
    """What the recorder measured too, in its own way, gets a second column. Gives the columns that were filled."""
    recorded = {column.key for column in table.columns if column.source != "vtune"}
    # Samples are what gives a recording's rows their CPU time.
    cpu_apart = "samples" in recorded
    columns = {own.key: _set_apart(own) if own.key in recorded else own for own in reported}
    cpu = replace(describe("cpu_s", "vtune"), key="CPU Time (VTune)", label="CPU time (VTune)")
    for row, other in pairs:
        added = {own.key: other.metrics.get(key) for key, own in columns.items()}
        row.metrics |= {key: value for key, value in added.items() if row.metrics.get(key) is None}
        if cpu_apart:
            row.metrics[cpu.key] = other.cpu_s
        elif row.cpu_s is None:
            row.cpu_s = other.cpu_s
    return [*columns.values(), cpu]


def _set_apart(column: Column) -> Column:
    heading = column.label + ("(%)" if column.unit == "%" else "")
    return replace(column, key=f"{heading} (VTune)", label=f"{column.label} (VTune)")


def _unpaired(reported: list[Row], pairs: list[tuple[Row, Row]]) -> list[Notice]:
    matched = {id(row) for _, row in pairs}
    names = [row.name for row in reported if id(row) not in matched and not row.name.startswith("[")]
    if not names:
        return []
    text = (
        f"{len(names):,} row(s) of the VTune report have no namesake here and are not shown, first "
        f"“{names[0][:60]}”. To see them, put the report in a run folder of its own."
    )
    return [Notice("report-rows-not-shown", text, "info")]


def disjoint_rows(reports: Sequence[Report]) -> tuple[str, list[Row]] | None:
    """The grouping and rows of the report with most known metrics, among those whose rows can be added up.

    What is of one kind of core goes by its heading, so that it cannot pass for a figure of all.
    """
    candidates = [report for grouping in _DISJOINT for report in reports if report.grouping == grouping]
    best = max(candidates, key=lambda report: len(report.headings.keys() & METRICS.keys()), default=None)
    if best is None:
        return None
    renamed = {key: heading for key, heading in best.headings.items() if core_kind(heading)}
    rows = [_row(row, best.grouping) for row in best.rows]
    for row in rows:
        row.metrics = {renamed.get(key, key): value for key, value in row.metrics.items()}
    return best.grouping, rows


def _task_table(reports: Sequence[Report]) -> Table | None:
    """The host's tasks, then the device's."""
    host, device = (
        _table(reports, kind) or _table(reports, f"top {kind}") for kind in ("task", "computing task")
    )
    table = host or device
    if host and device:
        columns = {column.key: column for column in (*host.columns, *device.columns)}
        notices = list(dict.fromkeys(host.notices + device.notices))
        table = Table(sorted(host.rows + device.rows, key=_cost), list(columns.values()), notices=notices)
    if table:
        table.notices += _unshown(reports, _REACHABLE)
    return table


def _own_table(reports: Sequence[Report]) -> Table | None:
    def rank(grouping: str) -> tuple[bool, bool, int]:
        place = _PREFERRED.index(grouping) if grouping in _PREFERRED else len(_PREFERRED)
        return grouping == "time bin", grouping.startswith("top "), place

    grouping = min((report.grouping for report in reports), key=rank, default="")
    table = _table(reports, grouping)
    if table:
        table.notices += _unshown(reports, _REACHABLE | {grouping})
    return table


def _unshown(reports: Sequence[Report], shown: set[str]) -> list[Notice]:
    others = sorted(
        {r.grouping for r in reports if shown.isdisjoint({r.grouping, r.grouping.removeprefix("top ")})}
    )
    text = f"The report grouped by {' and by '.join(others)} is not shown. Put it in a run folder of its own."
    return [Notice("report-not-shown", text, "info")] if others else []


def _functions(reports: Sequence[Report]) -> list[Report]:
    """Reports by function, or else the functions that head a call stack report's stacks."""
    return [report for report in reports if report.grouping == "function"] or [
        replace(report, rows=[row for row in report.rows if row.depth == 0])
        for report in reports
        if report.grouping == "call stack"
    ]


def _table(reports: Sequence[Report], grouping: str, chosen: list[Report] | None = None) -> Table | None:
    chosen = chosen or [report for report in reports if report.grouping == grouping]
    if not chosen:
        return None
    notices = []
    if grouping in _ORDERED and len(chosen) > 1:
        text = (
            f"Only the first of {len(chosen)} {grouping} reports is shown. Give each a run folder of its own."
        )
        notices.append(Notice("report-not-shown", text, "info"))
        chosen = chosen[:1]
    joined = join([([_row(row, grouping) for row in report.rows], report.headings) for report in chosen])
    rows = joined.rows if grouping == "time bin" else sorted(joined.rows, key=_cost)
    columns = [_column(key, heading, rows) for key, heading in joined.headings.items()]
    for key in (column.key for column in columns if column.unit == "text"):
        for row in rows:  # Line numbers and thread IDs are not quantities.
            if isinstance(value := row.metrics.get(key), float) and value.is_integer():
                row.metrics[key] = int(value)
    return Table(rows, _in_use(columns, rows), notices=notices + joined.notices + _caveats(rows, grouping))


def _row(row: ReportRow, grouping: str) -> Row:
    mean_s = row.total_s / row.count if row.total_s is not None and row.count else None
    times = row.count, row.total_s, row.self_s, mean_s
    cls = _ROW_CLASSES.get(row.kind, Row)
    return cls(row.name, row.domain, _role(row, grouping), *times, cpu_s=row.cpu_s, metrics=dict(row.metrics))


def _role(row: ReportRow, grouping: str) -> Role | None:
    if not grouping.endswith("task") or row.depth or row.kind != "own":
        return None
    if grouping.endswith("computing task"):
        return Role.KERNEL
    role = role_of(row.domain, row.name)
    # A report grouped by task alone has no domains, but torch's ops still have their names.
    if role == Role.TASK and row.domain is None and role_of(TORCH_DOMAIN, row.name) == Role.OP:
        return Role.OP
    return role


def _cost(row: Row) -> tuple[float, ...]:
    cycles = row.metrics.get("cycles")
    # A summary's remainder comes last, whatever it adds up to.
    return (
        isinstance(row, RemainderRow),
        -(row.total_s or 0),
        -(row.cpu_s or 0),
        -cycles if isinstance(cycles, float) else 0,
    )


def _column(key: str, heading: str, rows: list[Row]) -> Column:
    column = describe(key, "vtune")
    if key in METRICS:
        kind = core_kind(heading)
        return replace(column, label=f"{kind}: {column.label}") if kind else column
    if any(isinstance(row.metrics.get(key), str) for row in rows):
        return replace(column, unit="text")
    return replace(column, unit=describe(heading, "vtune").unit)


def _in_use(columns: list[Column], rows: list[Row]) -> list[Column]:
    """Those with a value, known metrics first."""
    keys = {key for row in rows for key, value in row.metrics.items() if value is not None}
    order = {key: place for place, key in enumerate(METRICS)}
    return sorted((c for c in columns if c.key in keys), key=lambda column: order.get(column.key, len(order)))


def _caveats(rows: list[Row], grouping: str) -> list[Notice]:
    notices = []
    tasks = [row for row in rows if row.role]
    if grouping.startswith("top "):
        text = (
            "A summary lists only the few rows that cost most. For all of them, export `vtune -report "
            f"hotspots -r RESULT -group-by {grouping[4:].replace(' ', '-')} -format csv`."
        )
        notices.append(Notice("summary-only", text, "info"))
    if grouping in ("task", "top task") and len(tasks) > 1:
        text = (
            "A task's figures include the tasks inside it, so rows must not be added up, and a report "
            "gives no self time. The result directory does."
        )
        notices.append(Notice("inclusive-metrics", text, "info"))
    if grouping == "task" and len({(row.domain, row.name) for row in tasks}) < len(tasks):
        text = (
            "Some names appear more than once, most likely in different ITT domains. Export with "
            "`-group-by task-domain,task` to tell them apart."
        )
        notices.append(Notice("repeated-names", text, "info"))
    if grouping == "call stack":
        text = (
            "Rows with a “Stack of” are callers; their “CPU Time” is that function's time under their stack."
        )
        notices.append(Notice("call-stacks", text, "info"))
    clock_ghz = rows[0].metrics.get("frequency_ghz") if rows else None
    if isinstance(clock_ghz, float) and clock_ghz > FASTEST_CLOCK_GHZ:
        text = (
            f"VTune's CPU time is too low here: it implies a {clock_ghz:.0f} GHz clock. Rank by total time "
            "or cycles instead. Collecting with VTune's sampling driver may mend it."
        )
        notices.append(Notice("implausible-cpu-time", text))
    elif tasks and (cpu_s := tasks[0].cpu_s) is not None and cpu_s < (tasks[0].total_s or 0) / 4:
        text = (
            f"“{tasks[0].name[:60]}” has far less CPU time than total time. Either it mostly waited, or "
            "VTune undercounted CPU time, as it can without its sampling driver. Rank by total time."
        )
        notices.append(Notice("low-cpu-time", text, "info"))
    return notices
