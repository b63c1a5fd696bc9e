"""Reports with a row for each task, function or the like: hotspots, hw-events, top-down, callstacks."""

import math
from itertools import takewhile

from tb_itt_plugin.importers.vtune.report import headings
from tb_itt_plugin.importers.vtune.report.derived import Derivation, in_catalogue_unit
from tb_itt_plugin.importers.vtune.report.grid import Grid
from tb_itt_plugin.importers.vtune.report.hybrid import CoreKinds
from tb_itt_plugin.importers.vtune.report.values import Series, Value, read_columns
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.recording import Recording, Report, ReportRow

_FIELDS = ("cpu_s", "total_s", "count")
_NO_TASKS = Notice(
    "no-itt-tasks",
    "No ITT task was recorded, so there are no ops to show. Run the training loop inside "
    "`tb_itt.profile(...)` or `torch.autograd.profiler.emit_itt()`, and collect again.",
)


def add_totals(recording: Recording, grid: Grid) -> None:
    report = read_totals(grid, recording.notices)
    if report.grouping != "call tree" and _ends_in_a_sum(report.rows):
        text = f"The last row, “{report.rows.pop().name}”, only adds up the others, so it was left out."
        recording.notices.append(Notice("total-row", text, "info"))
    recording.reports.append(report)
    if report.grouping == "task" and all(row.name == "[Outside any task]" for row in report.rows):
        recording.notices.append(_NO_TASKS)
    elif not report.rows:
        text = "The report has a header but no rows. Check its `-filter`, and that collection was not paused."
        recording.notices.append(Notice("empty-report", text))


def _ends_in_a_sum(rows: list[ReportRow]) -> bool:
    """People add such a row in a spreadsheet. It would count everything twice."""
    if len(rows) < 2 or rows[-1].name.lower().rstrip(":") not in ("total", "totals", "sum", "grand total"):
        return False
    *others, last = ({"cpu_s": row.cpu_s, "total_s": row.total_s, **row.metrics} for row in rows)
    return any(
        math.isclose(
            total, sum(part for row in others if isinstance(part := row.get(key), float)), rel_tol=1e-4
        )
        for key, total in last.items()
        if total and isinstance(total, float)
    )


def read_totals(grid: Grid, notices: list[Notice]) -> Report:
    groupings = [headings.grouping_of(heading) for heading in grid.header]
    name_at, grouping = _naming_column(grid.header, groupings)
    domain_at = groupings.index("domain") if "domain" in groupings and grouping != "domain" else None
    callers_at = groupings.index("call tree") if "call tree" in groupings and grouping == "function" else None
    labels = frozenset(index for index in (name_at, domain_at, callers_at) if index is not None)
    columns = [
        Series(column.heading or f"Column {index + 1}", column.values, column.percent)
        for index, column in enumerate(read_columns(grid, notices, labels))
        if index not in labels and (column.heading or any(value is not None for value in column.values))
    ]
    keys = headings.keys_for([column.heading for column in columns])
    heading_of = {key: _with_unit(column, grouping) for key, column in zip(keys, columns, strict=True)}
    derivation = Derivation({key: column.heading for key, column in zip(keys, columns, strict=True)})
    cores = CoreKinds(heading_of)

    rows = []
    for position, line in enumerate(grid.rows):
        figures = {
            key: in_catalogue_unit(key, c.values[position]) for key, c in zip(keys, columns, strict=True)
        }
        row = _row(line.cells[name_at], derivation.added_to(cores.without_idle(figures)))
        row.domain = None if domain_at is None else line.cells[domain_at] or None
        row.depth = line.indent if grouping == "call tree" or (name_at == 0 and callers_at is None) else 0
        if callers_at is not None and not line.cells[name_at]:
            row.name, row.depth = line.cells[callers_at], 1
        if grouping == "call tree" and len(row.name) > 2 and row.name[0] == row.name[-1] == '"':
            row.name = row.name[1:-1]  # A spreadsheet takes a quote that follows an indent for text.
        row.name = row.name or "[Unnamed]"
        rows.append(row)
    notices += cores.notices(row.metrics for row in rows)

    report = Report(grouping, rows, {key: text for key, text in heading_of.items() if key not in _FIELDS})
    levels = headings.levels_of(grid.header[name_at])
    if callers_at is not None:
        _mark_callers(report)
    elif grouping == "call tree" or len(levels) > 1:
        _indents_to_depths(rows)
        if levels[:2] == ["domain", "task"] and any(row.depth for row in rows):
            _lift_tasks(report)
    else:
        for row in rows:
            row.depth = 0
    for row in rows:
        report.headings |= {key: key for key in row.metrics if key not in report.headings}
    return report


def _naming_column(header: list[str], groupings: list[str | None]) -> tuple[int, str]:
    """Each `-group-by` level is a leading column. But so, in older versions, is a function's module."""
    first = next(index for index, heading in enumerate(header) if heading)
    levels = list(takewhile(lambda index: groupings[index], range(first, len(header))))
    if not levels or [groupings[index] for index in levels] == ["module"]:
        # A spreadsheet may have moved the columns, or the grouping is one that we have no word for.
        named = [i for i, grouping in enumerate(groupings) if grouping in ("task", "function", "call tree")]
        anywhere = [index for index, grouping in enumerate(groupings) if grouping]
        levels = named[:1] or levels or (anywhere[:1] if headings.key_of(header[first]) else [])
        if not levels and headings.key_of(header[first]):
            raise InputError(
                "no column names the rows. Keep VTune's first column, such as “Task Type” or “Function”."
            )
        if not levels:
            return first, headings.plain(header[first])
    kinds = {groupings[index] or "": index for index in reversed(levels)}
    finest = min(kinds, key=headings.GROUPING_ORDER.index)
    if finest == "source line":
        return kinds.get("source file", kinds[finest]), finest
    splits = [kind for kind in reversed(kinds) if kind != finest]
    if finest == "address" or set(splits) <= {"domain", "module", "source file", "call tree"}:
        return kinds[finest], finest
    return kinds[finest], " and ".join([*splits, finest])


def _with_unit(column: Series, grouping: str) -> str:
    """The heading, marked as the command line marks percentages, so that a table can show the unit."""
    # A call tree's inclusive times are shares of the whole, without any mark in CSV.
    inclusive = grouping == "call tree" and column.heading.endswith(":Total") and "Time" in column.heading
    percent = column.percent or (inclusive and column.values[:1] == [100.0])
    return f"{column.heading}(%)" if percent and "%" not in column.heading else column.heading


def _row(name: str, metrics: dict[str, Value]) -> ReportRow:
    cpu_s, total_s, count = (
        value if isinstance(value := metrics.pop(key, None), float) else None for key in _FIELDS
    )
    row = ReportRow(
        name, count=None if count is None else round(count), total_s=total_s, cpu_s=cpu_s, metrics=metrics
    )
    if name in ("[Others]", "[Outside any task]", "[Unknown]"):
        row.kind = "remainder" if name == "[Others]" else "unattributed"
    return row


def _indents_to_depths(rows: list[ReportRow]) -> None:
    open_indents: list[int] = []
    for row in rows:
        while open_indents and open_indents[-1] >= row.depth:
            open_indents.pop()
        open_indents.append(row.depth)
        row.depth = len(open_indents) - 1


def _lift_tasks(report: Report) -> None:
    """In the GUI's grid, a domain is a row above its tasks."""
    domain = None
    tasks = []
    for row, following in zip(report.rows, [*report.rows[1:], None], strict=True):
        if row.depth == 0:
            domain = row.name
            if following and following.depth:
                continue
        else:
            row.domain, row.depth = domain, row.depth - 1
        tasks.append(row)
    report.grouping, report.rows = "task", tasks


def _mark_callers(report: Report) -> None:
    """Under a function come its stacks, innermost caller first. A stack's time stands beside that caller.

    It is the function's time and not the caller's, so it stays out of `cpu_s`, where it would count twice.
    """
    report.grouping = "call stack"
    report.headings = {"Stack of": "Stack of", "CPU Time": "CPU Time"} | report.headings
    function, depth = None, 0
    for row in report.rows:
        if row.depth == 0:
            function, depth = row.name, 0
            continue
        row.depth = depth = 1 if row.cpu_s else depth + 1
        row.metrics |= {"Stack of": function, "CPU Time": row.cpu_s}
        row.cpu_s, row.kind = None, "caller"
