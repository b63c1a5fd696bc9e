"""Writing for people at a terminal. Names come from files, so none may act as markup."""

import csv
import re
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.sources import Progress
from tb_itt_plugin.model.text.printable import printable, printable_json

_WIDEST_NAME = 70
_TEXT_WIDTH = 110
_REDRAW_S = 0.1
_BEFORE_UNIT = re.compile(r"(?<=\d) (?=(?:[nµm]?s|[kMGT]?B)\b)")


def print_notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        kind = "note" if notice.severity == "info" else notice.severity
        print(f"{kind}: {printable(notice.text)}", file=sys.stderr)


def print_wrapped(text: str, indent: str = "") -> None:
    """A figure keeps its unit."""
    # `printable` leaves no NUL.
    joined = _BEFORE_UNIT.sub("\0", printable(text))
    lines = textwrap.fill(
        joined, _TEXT_WIDTH, initial_indent=indent, subsequent_indent="  ", break_on_hyphens=False
    )
    print(lines.replace("\0", " "))


def print_json(answer: object) -> None:
    from tb_itt_plugin.api.encoding import to_json

    print(printable_json(to_json(answer).decode()))


def print_csv(headings: list[str], cells: list[list[Any]]) -> None:
    """A file or a pipe gets names exactly."""
    rows = [list(map(_inert, row)) for row in [headings, *cells]]
    if sys.stdout.isatty():
        rows = [[printable(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    csv.writer(sys.stdout).writerows(rows)


def _inert(cell: Any) -> Any:
    """A spreadsheet would run such text as a formula. `tests/cases/formulas.json` also binds the tab."""
    is_formula = isinstance(cell, str) and (
        cell.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) or cell.startswith(tuple("\t\r\n"))
    )
    return f"'{cell}" if is_formula else cell


def print_table(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    text_columns: Sequence[bool],
    widest: int = _WIDEST_NAME,
) -> None:
    """Never wraps or cuts a figure: a wide table is wide."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading, is_text in zip(headings, text_columns, strict=True):
        table.add_column(
            Text(printable(heading)),
            justify="left" if is_text else "right",
            no_wrap=True,
            max_width=widest,
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=(widest + 3) * len(headings)).print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """On stderr, and only if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        *progress.Progress.get_default_columns()[1:],
    )
    # A thread to redraw it would keep ingest from forking.
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task, drawn_s = bar.add_task(printable(title), total=1), time.monotonic()

        def show(fraction: float) -> None:
            nonlocal drawn_s
            bar.update(task, completed=fraction)
            if time.monotonic() - drawn_s >= _REDRAW_S:
                bar.refresh()
                drawn_s = time.monotonic()

        yield show
