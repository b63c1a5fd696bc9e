"""Figures for people: three significant digits and a unit."""

import math

_SCALES: dict[str, tuple[tuple[float, str], ...]] = {
    "s": ((1, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")),
    "bytes": ((1e12, " TB"), (1e9, " GB"), (1e6, " MB"), (1e3, " kB"), (1, " B")),
    "Hz": ((1e9, " GHz"), (1e6, " MHz"), (1e3, " kHz"), (1, " Hz")),
    "count": ((1e12, " T"), (1e9, " G"), (1e6, " M")),
}
_SUFFIXES = {"s": " s", "bytes": " B", "Hz": " Hz", "%": "%", "GB/s": " GB/s", "GFLOP/s": " GFLOP/s"}


def quantity(value: float | str | None, unit: str = "") -> str:
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return "-"
    if unit == "count" and abs(value) < 1e6 and value == int(value):
        return f"{value:,.0f}"
    rounded = float(f"{value:.3g}")
    scales = _SCALES.get(unit, ())
    smallest = scales[-1] if value and unit == "s" else (1, _SUFFIXES.get(unit, ""))
    scale, suffix = next((scale for scale in scales if abs(rounded) >= scale[0]), smallest)
    scaled = rounded / scale
    decimals = max(0, 2 - math.floor(math.log10(abs(scaled)) + 1e-9)) if scaled else 0
    return f"{scaled:,.{decimals}f}{suffix}"
