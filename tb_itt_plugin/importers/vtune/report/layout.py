"""Where in a file its reports are. Other output may stand before, between and after them."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from tb_itt_plugin.importers.vtune.report import headings, outline
from tb_itt_plugin.importers.vtune.report.grid import (
    Grid,
    read_delimited,
    read_ruled,
    ruled_header,
    split_cells,
)
from tb_itt_plugin.importers.vtune.report.lines import Line

Kind = Literal["totals", "summary", "bins", "intervals", "gprof-cc"]

# Every header has one of these. It spares splitting each line of a long log in several ways.
_HEADER_WORD = re.compile(r"time|task|function|clockticks|count|rate|bound|retiring|hierarchy", re.I)
_USUAL_DELIMITERS = "\t,;|:"
_AFTER_FIRST_HEADING = re.compile(r' *(?:"[^"]*"(.)|[\w /()]+([^\w /()"]))')


def kind_of(header: Sequence[str]) -> Kind | None:
    names = {headings.plain(cell) for cell in header}
    if names.issuperset(outline.CSV_HEADER):
        return "summary"
    if {"bin start time", "bin end time"} <= names:
        return "bins"
    if {"name", "starttime", "endtime", "duplicatecount"} <= names:
        return "intervals"
    if {"index", "cpu time:children"} <= names:
        return "gprof-cc"
    return "totals" if headings.is_header(header) else None


def _delimiter_at(lines: Sequence[Line], position: int) -> str | None:
    """The delimiter that makes this line a header."""
    text = lines[position].text
    if not _HEADER_WORD.search(text) or ruled_header(lines, position):
        return None
    # Any character can be the delimiter. It is the one after the first heading.
    first = _AFTER_FIRST_HEADING.match(text)
    for delimiter in dict.fromkeys(_USUAL_DELIMITERS + (first[1] or first[2] if first else "")):
        if delimiter not in text or delimiter == '"':
            continue
        cells = split_cells(text, delimiter)
        # Colons are also inside headings and summaries, so they count only after a grouping.
        unusual = delimiter not in "\t,;|"
        if unusual and kind_of(cells) == "totals" and not headings.grouping_of(cells[0]):
            continue
        if kind_of(cells):
            return delimiter
    return None


def _starts_table(lines: Sequence[Line], position: int) -> bool:
    return bool(kind_of(ruled_header(lines, position) or []) or _delimiter_at(lines, position))


def _starts_section(lines: Sequence[Line], position: int) -> bool:
    return _starts_table(lines, position) or outline.starts_text_summary(lines, position)


def holds_report(lines: Sequence[Line]) -> bool:
    return any(_starts_section(lines, position) for position in range(len(lines)))


def sections(lines: Sequence[Line]) -> Iterator[Grid | outline.Outline]:
    def ends(position: int) -> bool:
        return _starts_section(lines, position)

    position = 0
    while position < len(lines):
        section: Grid | outline.Outline
        if outline.starts_text_summary(lines, position):
            section, position = outline.read_text(lines, position, lambda at: _starts_table(lines, at))
        elif kind_of(ruled_header(lines, position) or []):
            section, position = read_ruled(lines, position, ends)
        elif delimiter := _delimiter_at(lines, position):
            if kind_of(split_cells(lines[position].text, delimiter)) == "summary":
                section, position = outline.read_delimited(lines, position, delimiter, ends)
            else:
                section, position = read_delimited(lines, position, delimiter, ends)
        else:
            position += 1
            continue
        yield section
