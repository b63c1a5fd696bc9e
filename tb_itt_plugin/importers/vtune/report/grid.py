"""Tables of text, cut out of lines by a delimiter or by a ruler of dashes."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from tb_itt_plugin.importers.vtune.report import headings, numbers
from tb_itt_plugin.importers.vtune.report.lines import Line
from tb_itt_plugin.model.notices import InputError

RULER = re.compile(r" *-+( +-+)+ *")
_MAX_LINES_IN_A_CELL = 8


class GridRow(NamedTuple):
    line: int
    cells: list[str]  # As many as the header has, trimmed.
    indent: int = 0


@dataclass
class Grid:
    header: list[str]
    rows: list[GridRow] = field(default_factory=list)
    skipped: list[Line] = field(default_factory=list)
    short: list[Line] = field(default_factory=list)  # Rows with fewer cells than the header.


def split_cells(text: str, delimiter: str) -> list[str]:
    """The first cell keeps its indent, which VTune puts before the quote and spreadsheets after it."""
    if '"' not in text:
        return text.split(delimiter)
    body = text.lstrip(" ")
    try:
        cells = next(csv.reader([body], delimiter=delimiter, skipinitialspace=delimiter != " "))
    except csv.Error:
        return text.split(delimiter)
    if len(cells) == 1 and delimiter in cells[0] and body.startswith('"'):
        # A spreadsheet that expected another delimiter kept the whole line in one cell.
        return split_cells(cells[0], delimiter)
    return [text[: len(text) - len(body)] + cells[0], *cells[1:]]


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(" "))


def read_delimited(
    lines: Sequence[Line], start: int, delimiter: str, ends: Callable[[int], bool]
) -> tuple[Grid, int]:
    """The table whose header is at `start`, and the position after it."""
    header = [cell.strip() for cell in split_cells(lines[start].text, delimiter)]
    while not header[-1]:
        header.pop()
    grid = Grid(header)
    numeric = [bool(headings.key_of(heading)) for heading in header]
    tree_at = next(
        (at for at, heading in enumerate(header) if headings.grouping_of(heading) == "call tree"), 0
    )
    position = start + 1
    while position < len(lines):
        line, after = _whole_record(lines, position, delimiter)
        cells = split_cells(line.text, delimiter)
        trimmed = [cell.strip() for cell in cells]
        if any(trimmed) and trimmed[: len(header)] != header:
            has_number = any(map(numbers.scan, trimmed))
            if not has_number and ends(position):
                break
            row = _fitted(trimmed, numeric, line, delimiter)
            # Once a spreadsheet has padded it, a stray line is as wide as a row; but it has only one cell.
            if row is None or not (has_number or (row[0] and any(row[1:])) or line.text.startswith("[")):
                grid.skipped.append(line)
            else:
                grid.rows.append(GridRow(line.number, row, _indent(cells[tree_at]) if row[tree_at] else 0))
                if len(cells) < len(header):
                    grid.short.append(line)
        position = after
    return grid, position


def _whole_record(lines: Sequence[Line], position: int, delimiter: str) -> tuple[Line, int]:
    """Joins the lines of a quoted cell that holds line breaks."""
    first = lines[position]
    if first.text.count('"') % 2 and re.search(rf'(^ *|{re.escape(delimiter)})"([^"]|"")*$', first.text):
        for last in range(position + 1, min(position + _MAX_LINES_IN_A_CELL, len(lines))):
            if lines[last].text.count('"') % 2:
                text = "\n".join(line.text for line in lines[position : last + 1])
                return Line(first.number, text, lines[last].ended), last + 1
    return first, position + 1


def _fitted(cells: list[str], numeric: list[bool], line: Line, delimiter: str) -> list[str] | None:
    width = len(numeric)
    while len(cells) > width and not cells[-1]:
        cells = cells[:-1]
    if len(cells) == width:
        return cells
    if len(cells) > width:
        surplus = len(cells) - width
        if not any(map(numbers.scan, cells[1 : surplus + 1])):  # A name that lost its quotes.
            name = delimiter.join(split_cells(line.text, delimiter)[: surplus + 1]).strip()
            cells = [name, *cells[surplus + 1 :]]
        elif delimiter == ",":
            raise InputError(
                f"line {line.number} has {len(cells)} cells under {width} headings, so its commas are "
                "ambiguous: some are probably inside numbers. Export with `-csv-delimiter tab` or "
                "`semicolon`."
            )
        else:
            return None
    elif not line.ended:
        return None
    figures = [cell for cell, wanted in zip(cells, numeric, strict=False) if wanted and cell]
    if not figures or not all(map(numbers.scan, figures)):
        return None
    return cells + [""] * (width - len(cells))


class Ruler:
    """The column positions of a text table. Names hold spaces and cells can be blank, so only these tell."""

    def __init__(self, dashes: str) -> None:
        self._spans = [match.span() for match in re.finditer("-+", dashes)]

    def cells(self, text: str) -> list[str] | None:
        """None if the line is not a row."""
        text = text.rstrip()
        apart = re.split(r" {2,}|\t", text.strip())
        if len(apart) == 1 and not text.lstrip().startswith("["):
            return None
        gaps = [(0, self._spans[0][0]), *((left[1], right[0]) for left, right in pairwise(self._spans))]
        if any(text[start:stop].strip() for start, stop in gaps):
            # Wide characters, or an editor, have shifted the columns.
            return apart if len(apart) == len(self._spans) else None
        starts = [start for start, _ in self._spans]
        cells = [text[start:stop].strip() for start, stop in pairwise([*starts, len(text)])]
        return apart if len(apart) == len(cells) and not all(cells) else cells

    def indent(self, text: str) -> int:
        start, stop = self._spans[0]
        return _indent(text[start:stop]) if text[start:stop].strip() else 0


def ruled_header(lines: Sequence[Line], position: int) -> list[str] | None:
    if position + 1 >= len(lines) or not RULER.fullmatch(lines[position + 1].text):
        return None
    return Ruler(lines[position + 1].text).cells(lines[position].text)


def read_ruled(
    lines: Sequence[Line], start: int, ends: Callable[[int], bool] | None = None
) -> tuple[Grid, int]:
    """Without `ends`, as inside a summary, the table ends at the first line that is not a row."""
    ruler = Ruler(lines[start + 1].text)
    grid = Grid(ruled_header(lines, start) or [])
    position = start + 2
    while position < len(lines):
        line = lines[position]
        cells = ruler.cells(line.text)
        if ends(position) if ends else cells is None:
            break
        if cells is not None and (ends is None or any(map(numbers.scan, cells))):
            grid.rows.append(GridRow(line.number, cells, ruler.indent(line.text)))
            if not cells[-1] and len(line.text) < len(lines[start + 1].text.rstrip()):
                grid.short.append(line)
        elif line.text.strip():
            grid.skipped.append(line)
        position += 1
    return grid, position
