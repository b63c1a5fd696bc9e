"""Numbers as VTune, its GUI and spreadsheets in any locale print them."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from tb_itt_plugin.model.notices import InputError

# Powers of ten that lead to seconds, hertz and bytes. VTune's kilobyte is 1000 bytes.
_EXPONENTS = {
    **dict.fromkeys(("", "%", "s", "sec", "seconds", "Hz", "B", "GB/s", "GB/sec"), 0),
    **{"ms": -3, "msec": -3, "us": -6, "usec": -6, "\u00b5s": -6, "\u03bcs": -6, "ns": -9, "nsec": -9},
    **{"KHz": 3, "kHz": 3, "MHz": 6, "GHz": 9, "KB": 3, "kB": 3, "MB": 6, "GB": 9, "TB": 12},
}
_SPACERS = r"[ '\u202f\u2009\u2019]"
_NUMBER = re.compile(
    rf"'?([-+\u2212]?)((?:\d|[.,](?=\d)|(?<=\d){_SPACERS}(?=\d{{3}}))+)\.?([eE][-+]?\d{{1,3}})?"
    rf"\s*({'|'.join(map(re.escape, _EXPONENTS))})"
)
_PLAIN = re.compile(r"[0-9]+(\.[0-9]+)?")
_MISSING = re.compile(r"|-+|\u2013|\u2014|#?n/?a\b.*|-?nan|-?inf|null|none|\[unknown\]|unknown", re.I)
# What VTune itself prints where it has no figure. NaN and a bare n/a are the work of other programs.
_LEFT_OPEN = re.compile(r"|-+|\u2013|\u2014|N/A(\*| with .+)|\[Unknown\]", re.I)
# East Asian input methods type these.
_FULL_WIDTH = {0xFEE0 + code: code for code in range(ord("!"), ord("~") + 1)}
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(\{mark}\d{{2}})*(\{mark}\d{{3}})+") for mark in ".,"}
_OTHER_MARK = {".": ",", ",": "."}


class Printed(NamedTuple):
    """A number whose decimal mark is not known yet."""

    sign: str
    digits: str
    exponent: str
    unit: str


class Cell(NamedTuple):
    line: int
    printed: Printed
    whole: bool  # In a column of counts.


def is_missing(text: str) -> bool:
    return _MISSING.fullmatch(text.strip()) is not None


def is_left_open(text: str) -> bool:
    return _LEFT_OPEN.fullmatch(text.strip()) is not None


def narrowed(text: str) -> str:
    return text.translate(_FULL_WIDTH)


def scan(text: str) -> Printed | None:
    if _PLAIN.fullmatch(text):  # Nearly every cell is, and this is several times faster.
        return Printed("", text, "", "")
    match = _NUMBER.fullmatch(narrowed(text).strip())
    if match is None:
        return None
    digits = re.sub(_SPACERS, "", match[2])
    if not any(_fits(digits, mark) for mark in ".,"):
        return None
    return Printed(match[1].replace("\u2212", "-"), digits, match[3] or "", match[4])


def _fits(digits: str, mark: str) -> bool:
    whole, _, fraction = digits.partition(mark)
    return (not fraction or fraction.isdigit()) and (
        not whole or whole.isdigit() or _GROUPED[_OTHER_MARK[mark]].fullmatch(whole) is not None
    )


def decimal_mark(cells: Iterable[Cell]) -> str:
    """The one mark that all of a table's numbers agree on."""
    proofs: dict[str, Cell] = {}
    hints = set()
    doubtful = None
    for cell in cells:
        digits = cell.printed.digits
        if digits.isdigit():
            continue
        marks = [mark for mark in ".," if _fits(digits, mark)]
        present = "." if "." in digits else ","
        if len(marks) == 1:
            proofs.setdefault(marks[0], cell)
        elif cell.printed.unit or cell.printed.exponent:
            hints.add(present)  # Figures with units are printed with decimals, and never in groups alone.
        elif cell.whole and not digits.endswith("000"):
            hints.add(_OTHER_MARK[present])
        elif present == "," and not cell.whole:
            doubtful = doubtful or cell
    if len(proofs) == 2:
        point, comma = proofs["."], proofs[","]
        raise InputError(
            f"the numbers mix two conventions: “{point.printed.digits}” on line {point.line} and "
            f"“{comma.printed.digits}” on line {comma.line}. A spreadsheet in another locale does this; use "
            "the file as VTune wrote it."
        )
    if proofs or len(hints) == 1:
        return next(iter(proofs or hints))
    if doubtful:
        raise InputError(
            f"“{doubtful.printed.digits}” on line {doubtful.line} is ambiguous: its comma could mark "
            "decimals or thousands, and no other number tells which. Save the file with decimal points."
        )
    return "."


def value_of(printed: Printed, mark: str, column_unit: str = "") -> float | None:
    """In seconds, hertz or bytes. Scaling in the text makes `250ms` the very same float as `0.25`."""
    digits = printed.digits.replace(_OTHER_MARK[mark], "").replace(mark, ".")
    power = int(printed.exponent[1:] or 0) + _EXPONENTS[printed.unit or column_unit]
    value = float(f"{printed.sign}{digits}e{power}")
    return value if math.isfinite(value) else None
