"""The sheets of an Excel workbook, as the text that was put into them."""

import csv
import io
import warnings
import zipfile
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from tb_itt_plugin.importers.packing import check_zip
from tb_itt_plugin.model.notices import InputError

SUFFIXES = (".xlsx", ".xlsm")
_MAX_CELLS = 20_000_000


def sheet_texts(path: Path, most_rows: int | None = None) -> dict[str, str]:
    """By title."""
    import openpyxl

    try:
        # Its warnings are of styles and extensions, which hold no figures.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            check_zip(zipfile.ZipFile(file), path.stat().st_size)
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                return {sheet.title: _text(_rows(sheet, most_rows)) for sheet in book.worksheets}
    except (InputError, OSError):
        raise
    except Exception as error:  # The library passes on those of zip, XML and its own checks.
        raise InputError(
            f"the workbook cannot be read ({error}). It is damaged, or has a password: save the sheet as CSV."
        ) from error


def _rows(sheet: Any, most_rows: int | None) -> list[list[str]]:
    sheet.reset_dimensions()  # What some programs declare is too small, and would hide cells.
    rows: list[list[str]] = []
    width = 1
    for cells in islice(sheet.iter_rows(), most_rows):
        rows.append([_cell_text(cell.value, cell.number_format) for cell in cells])
        while rows[-1] and not rows[-1][-1]:
            rows[-1].pop()
        width = max(width, len(rows[-1]))
        if width * len(rows) > _MAX_CELLS:
            raise InputError(f"a sheet spans more than {_MAX_CELLS:,} cells, the limit. Save it as CSV.")
    return [row + [""] * (width - len(row)) for row in rows]


def _cell_text(value: object, number_format: str | None) -> str:
    # Excel keeps “31.5%” as 0.315.
    if isinstance(value, int | float) and (number_format or "").endswith("%"):
        return f"{value * 100:.15g}%"
    return "" if value is None else str(value)


def _text(rows: list[list[str]]) -> str:
    # Lines that were pasted or opened without being split stand in the first column.
    if all(len(row) == 1 for row in rows):
        return "".join(f"{line}\n" for (line,) in rows)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()
