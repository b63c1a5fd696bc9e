"""Figures for people: three significant digits and a unit.

The tab writes them as it draws, in `text/format.ts`. `tests/cases/quantities.json` holds the two to one form.
"""

import math
from decimal import ROUND_HALF_UP, Context, Decimal

_DIGITS = Context(prec=3, rounding=ROUND_HALF_UP)

# The size of the smallest unit, and units that each hold 1,000 of the one before.
_SCALES = {
    "s": (1e-9, (" ns", " µs", " ms", " s")),
    "count": (1, ("", " k", " M", " G", " T", " P")),
    "bytes": (1, (" B", " kB", " MB", " GB", " TB")),
    "Hz": (1, (" Hz", " kHz", " MHz", " GHz")),
}


def quantity(value: float | str | None, unit: str = "") -> str:
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return "-"
    is_whole = value == int(value)
    if unit == "text":
        return str(int(value) if is_whole else value)
    if unit == "" and is_whole:
        unit = "count"
    if unit == "count" and is_whole and abs(value) < 1e6:
        return f"{int(value):,}"
    if unit == "bytes" and is_whole and abs(value) < 1000:
        return f"{int(value)} B"
    if unit == "s" and value == 0:
        return "0 s"
    if unit == "s" and abs(value) >= 999.5:
        return f"{_number(value / 60)} min" if abs(value) < 5997 else f"{_number(value / 3600)} h"
    if unit in _SCALES:
        return _scaled(value, *_SCALES[unit])
    return _number(value) + (unit if unit in ("", "%") else f" {unit}")


def _scaled(value: float, smallest: float, suffixes: tuple[str, ...]) -> str:
    sizes = [smallest * 1000**power for power in range(len(suffixes))]
    # 999.6 ms rounds to 1.00 s, so it already belongs to the larger unit.
    power = sum(abs(value) >= size * 0.9995 for size in sizes[1:])
    return _number(value / sizes[power]) + suffixes[power]


def _number(value: float) -> str:
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e9:
        return f"{_DIGITS.plus(Decimal(float(value))):.2e}"
    rounded = _DIGITS.plus(Decimal(str(value)))
    return f"{rounded:,.{max(2 - rounded.adjusted(), 0)}f}"


def counted(number: float, noun: str) -> str:
    """Such as `1 thread`, `2 threads` and `1.5 CPUs`."""
    return f"{round(number, 2):,g} {noun}{'s' * (round(number, 2) != 1)}"
