"""What a file holds that may be a report: as it is, gzipped, or in the sheets of a workbook."""

import gzip
from pathlib import Path, PurePath

from tb_itt_plugin.importers import packing
from tb_itt_plugin.importers.vtune.report import workbook
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import remembered

MAX_BYTES = 64 * 1024**2
# `vtune -collect` prints its summary after the program's own output, so both ends of a file are looked at.
END_BYTES = 128 * 1024
# A larger workbook takes too long to look into.
MAX_WORKBOOK_BYTES = 8 * 1024**2
_FIRST_ROWS = 50


class TooLargeError(InputError):
    pass


def excerpt_of(path: Path) -> bytes:
    """Enough to tell a report by. Raises InputError for a workbook that cannot be looked into."""
    if is_workbook(path):
        if (text := _first_rows(path)) is None:
            raise InputError("the workbook is damaged or too large.")
        return text
    if packing.is_gzip(path):
        return packing.head_of(path, 2 * END_BYTES)
    with path.open("rb") as file:
        head = file.read(END_BYTES)
        # Even offsets keep the code units of UTF-16 whole.
        file.seek(max(END_BYTES, (path.stat().st_size - END_BYTES) // 4 * 4))
        return head + file.read(END_BYTES)


def parts_of(path: Path) -> dict[str, bytes]:
    """Each sheet by its title, or the whole of any other file without one."""
    if is_workbook(path):
        return {title: text.encode() for title, text in workbook.sheet_texts(path).items()}
    content = _gunzipped(path) if packing.is_gzip(path) else packing.head_of(path, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise TooLargeError(
            f"the report is larger than the {MAX_BYTES // 1024**2} MiB that can be read. Export less of it, "
            "with `-limit`, `-column` or `-time-filter`, or open the result directory instead."
        )
    return {"": content}


def is_workbook(path: PurePath) -> bool:
    return path.suffix.lower() in workbook.SUFFIXES


@remembered
def _first_rows(path: Path) -> bytes | None:
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        return None
    try:
        return "\n".join(workbook.sheet_texts(path, _FIRST_ROWS).values()).encode()
    except InputError:
        return None


def _gunzipped(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            content = file.read(MAX_BYTES + 1)
    except packing.GZIP_DAMAGE as error:
        raise InputError(f"the gzip data is damaged or cut short ({error}). Copy the file again.") from error
    packing.check_expansion(len(content), path.stat().st_size)
    return content
