"""A grid's cells as numbers in the catalogue's units, or as text."""

import re
from dataclasses import dataclass

from tb_itt_plugin.importers.vtune.report import headings, numbers
from tb_itt_plugin.importers.vtune.report.grid import Grid
from tb_itt_plugin.model.notices import Notice

Value = float | str | None

# Multiplexed counters can push a fraction somewhat past 1.
_LARGEST_FRACTION = 1.5


@dataclass
class Series:
    heading: str
    values: list[Value]
    percent: bool = False


def read_columns(
    grid: Grid, notices: list[Notice], text_columns: frozenset[int] = frozenset()
) -> list[Series]:
    scanned = {
        index: [numbers.scan(row.cells[index]) for row in grid.rows]
        for index, heading in enumerate(grid.header)
        if index not in text_columns and not headings.is_text(heading)
    }
    whole = [headings.is_count(heading) for heading in grid.header]
    mark = numbers.decimal_mark(
        numbers.Cell(row.line, printed, whole[index])
        for index, column in scanned.items()
        for row, printed in zip(grid.rows, column, strict=True)
        if printed
    )
    columns = []
    unreadable: list[str] = []
    for index, heading in enumerate(grid.header):
        if index in scanned:
            columns.append(_numeric(grid, index, scanned[index], mark, unreadable))
        else:
            columns.append(Series(heading, [row.cells[index] or None for row in grid.rows]))
    notices += unreadable_notices(unreadable)
    if any(whole[index] and _rounded(printed) for index, column in scanned.items() for printed in column):
        text = (
            "Some counts were rounded to a few digits, as spreadsheets do. VTune's own file has them in full."
        )
        notices.append(Notice("rounded-counts", text, "info"))
    _fractions_to_percentages(columns, notices)
    return columns


def without_number(text: str, heading: str, line: int, unreadable: list[str]) -> str | None:
    """Text stays under a heading that we do not know, unless it only stands for a missing number."""
    if numbers.is_left_open(text):
        return None
    if not (numbers.is_missing(text) or headings.key_of(heading)):
        return text
    unreadable.append(f"“{text[:40]}” under “{heading}” on line {line}")
    return None


def unreadable_notices(unreadable: list[str]) -> list[Notice]:
    if not unreadable:
        return []
    text = (
        f"{len(unreadable)} cell(s) hold no usable number and are shown as unknown, first "
        f"{unreadable[0]}. If a spreadsheet changed them, use the file as VTune wrote it."
    )
    return [Notice("unreadable-cells", text)]


def _rounded(printed: numbers.Printed | None) -> bool:
    return printed is not None and bool(printed.exponent) and len(printed.digits) <= int(printed.exponent[1:])


def _numeric(
    grid: Grid, index: int, scanned: list[numbers.Printed | None], mark: str, unreadable: list[str]
) -> Series:
    heading = grid.header[index]
    unit = headings.unit_of(heading)
    known = headings.key_of(heading) is not None
    in_gigabytes = re.search(r", GB\b(?!/)", heading) is not None
    values: list[Value] = []
    for row, printed in zip(grid.rows, scanned, strict=True):
        value: Value = numbers.value_of(printed, mark, unit) if printed else None
        if printed and isinstance(value, float) and in_gigabytes and printed.unit:
            value /= 1e9
        if known and isinstance(value, float) and value < 0:
            value = None
        if value is None:
            value = without_number(row.cells[index], heading, row.line, unreadable)
        values.append(value)
    return Series(heading, values, unit == "%" or any(printed and printed.unit == "%" for printed in scanned))


def _fractions_to_percentages(columns: list[Series], notices: list[Notice]) -> None:
    """The command line marks percentages with `(%)` and the GUI with `%`. Others may be fractions."""
    unmarked = [column for column in columns if headings.is_share(column.heading) and not column.percent]
    figures = [value for column in unmarked for value in column.values if isinstance(value, float)]
    fractions = 0 < max(figures, default=0) <= _LARGEST_FRACTION
    for column in unmarked:
        column.percent = True
        if fractions:
            column.values = [as_percentage(value) for value in column.values]
    if fractions:
        notices.append(FRACTIONS)


def as_percentage(value: Value) -> Value:
    return round(value * 100, 12) if isinstance(value, float) else value


FRACTIONS = Notice(
    "fractions-as-percentages",
    "The top-down figures have no percent sign and are all about 1 or less, so they were read as fractions "
    "and multiplied by 100.",
    "info",
)
