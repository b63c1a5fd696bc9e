"""The shape of a summary report: named values in a hierarchy, with tables among them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tb_itt_plugin.importers.vtune.report import headings, numbers
from tb_itt_plugin.importers.vtune.report.grid import Grid, GridRow, read_ruled, ruled_header, split_cells
from tb_itt_plugin.importers.vtune.report.lines import Line
from tb_itt_plugin.model.notices import InputError

PLATFORM = "Collection and Platform Info"
CSV_HEADER = ("hierarchy level", "metric name", "metric value")
_LEVEL = re.compile(r"([0-9]{1,2})([.,]0*)?([eE]\+?0+)?")
_FOOTER = "If you want to skip descriptions"
_OPENING = re.compile(r" *Elapsed Time: +[\d.,]+ ?s? *")
# A training log may print an elapsed time too, but not one of these indented below it.
_EVIDENCE = re.compile(
    r"\s+(CPU Time|Paused Time|Total Thread Count|Clockticks|CPI Rate|[SD]P GFLOPS|GPU Time.*|IPC"
    r"|Allocation Size|Memory Bound): "
)
_UNDERLINE = re.compile(r"-{3,}\s*")
_SECTIONS_OF_2015 = {PLATFORM: (PLATFORM,), "CPU": (PLATFORM, "CPU"), "GPU": (PLATFORM, "GPU")}


class Entry(NamedTuple):
    line: int
    path: tuple[str, ...]
    value: str


@dataclass
class Outline:
    entries: list[Entry] = field(default_factory=list)
    tables: list[tuple[str, Grid]] = field(default_factory=list)  # With their titles.
    skipped: list[Line] = field(default_factory=list)
    _open: list[tuple[int, str]] = field(default_factory=list)

    def add(self, line: int, level: int, name: str, value: str) -> None:
        while self._open and self._open[-1][0] >= level:
            self._open.pop()
        self._open.append((level, name))
        self.entries.append(Entry(line, tuple(name for _, name in self._open), value))

    def add_table(self, grid: Grid) -> None:
        """The entry before a table is its title."""
        titled = self.entries and not self.entries[-1].value
        self.tables.append((self.entries.pop().path[-1] if titled else "", grid))


def starts_text_summary(lines: Sequence[Line], position: int) -> bool:
    text = lines[position].text
    if text.strip() == PLATFORM:
        return True
    return bool(_OPENING.fullmatch(numbers.narrowed(text))) and any(
        _EVIDENCE.match(line.text) for line in lines[position + 1 : position + 12]
    )


def read_text(lines: Sequence[Line], start: int, starts_table: Callable[[int], bool]) -> tuple[Outline, int]:
    outline = Outline()
    margin = len(lines[start].text) - len(lines[start].text.lstrip())
    # Up to 2016 a summary was a series of underlined sections, the platform first.
    section: tuple[str, ...] | None = None
    past_platform = False
    position = start
    while position < len(lines):
        number, text, _ = lines[position]
        name = text.strip()
        level = len(text) - len(text.lstrip()) - margin
        if position + 1 < len(lines) and _UNDERLINE.fullmatch(lines[position + 1].text):
            section = _SECTIONS_OF_2015.get(name, ())
            outline.add(number, 0, name, "")
            position += 2
            continue
        before = lines[position - 1].text.strip() if position > start else ""
        if ruled_header(lines, position) and before and ": " not in before and level >= 0:
            grid, position = read_ruled(lines, position)
            if grid.header[0] == "Parameter":
                outline.entries += [Entry(line, (*(section or ()), c[0]), c[1]) for line, c, _ in grid.rows]
            else:
                outline.add_table(grid)
            continue
        if name.startswith(_FOOTER) or (position > start and starts_table(position)):
            break
        if name and not name.startswith("|"):
            if past_platform and level <= 0 and not name.startswith("Recommendations"):
                break
            past_platform |= name == PLATFORM
            # Names hold colons too: "NUMA: % of Remote Accesses: 48.1%".
            match = re.match(r"(.+?): +(?!% of)(.*)", name)
            if match:
                outline.add(number, level, match[1], match[2])
            else:
                outline.add(number, level, name.removesuffix(":"), "")
        position += 1
    return outline, position


def read_delimited(
    lines: Sequence[Line], start: int, delimiter: str, ends: Callable[[int], bool]
) -> tuple[Outline, int]:
    header = [headings.plain(cell) for cell in split_cells(lines[start].text, delimiter)]
    if tuple(header[:3]) != CSV_HEADER or any(header[3:]):
        raise InputError(
            "the summary's columns were moved or added to, and the tables inside it depend on their "
            "places. Use the file as VTune wrote it."
        )
    outline = Outline()
    table: tuple[int, Grid] | None = None
    in_platform = False
    for position in range(start + 1, len(lines)):
        number, text, _ = lines[position]
        first, *cells = (cell.strip() for cell in split_cells(text, delimiter))
        while cells and not cells[-1]:
            cells.pop()
        numbered = _LEVEL.fullmatch(numbers.narrowed(first))
        if not (numbered and cells and (cells[0] or table)):
            if ends(position):
                return outline, position
            if first or cells:
                outline.skipped.append(lines[position])
            continue
        level = int(numbered[1])
        in_platform = cells[0] == PLATFORM or (in_platform and level > 0)
        if table and level == table[0] and _is_row(cells, table[1]):
            padding = [""] * (len(table[1].header) - len(cells))
            table[1].rows.append(GridRow(number, cells + padding))
        elif not in_platform and _is_header(cells):
            table = level, Grid(cells)
            outline.add_table(table[1])
        else:
            table = None
            # Command lines and the like are written with their quotes and delimiters unescaped.
            raw = text.split(delimiter, 2)[-1].rstrip(delimiter + " ")
            unescaped = in_platform and len(cells) > 1 and not raw.lstrip().startswith('"')
            outline.add(number, level, cells[0], raw.strip() if unescaped else delimiter.join(cells[1:]))
    return outline, len(lines)


def _is_header(cells: list[str]) -> bool:
    if len(cells) < 2 or any(re.match(r"[\d.]", cell) or numbers.is_missing(cell) for cell in cells):
        return False
    return len(cells) > 2 or bool(headings.grouping_of(cells[0])) or cells[0] == "Device"


def _is_row(cells: list[str], grid: Grid) -> bool:
    """A value that follows a table, at its level, has two cells like the narrowest row."""
    return min(3, len(grid.header)) <= len(cells) <= len(grid.header)
