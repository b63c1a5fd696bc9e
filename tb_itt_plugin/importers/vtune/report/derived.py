"""Known metrics that follow from a row's or a summary's own figures."""

from collections.abc import Mapping, Sequence

from tb_itt_plugin.importers.vtune.report import headings
from tb_itt_plugin.importers.vtune.report.values import Value
from tb_itt_plugin.model.metrics.catalogue import METRICS, with_ratios
from tb_itt_plugin.model.metrics.events import metrics_from_events

# In HPC Performance reports, each precision is a share of all operations and each width a share of that.
_WIDTHS = {
    "scalar_pct": "scalar",
    "vector_128_pct": "packed:128-bit",
    "vector_256_pct": "packed:256-bit",
    "vector_512_pct": "packed:512-bit",
}


class Derivation:
    """Worked out once for a set of columns, and applied to each row."""

    def __init__(self, heading_of: Mapping[str, str]) -> None:
        self._events = {key: event for key in heading_of if (event := headings.event_of(heading_of[key]))}
        paths = {key: headings.plain(heading) for key, heading in heading_of.items()}

        def ending(end: str) -> str | None:
            return next((key for key, path in paths.items() if f":{path}".endswith(f":{end}")), None)

        self._gflops = [key for kind in ("sp", "dp", "x87") if (key := ending(f"{kind} gflops"))]
        self._widths = {
            width: [
                (share, part)
                for precision in ("sp flops", "dp flops")
                if (share := ending(precision)) and (part := ending(f"{precision}:{end}"))
            ]
            for width, end in _WIDTHS.items()
        }

    def added_to(self, figures: Mapping[str, Value]) -> dict[str, Value]:
        numeric = {key: value for key, value in figures.items() if isinstance(value, float)}
        counts = {name: numeric[key] * scale for key, (name, scale) in self._events.items() if key in numeric}
        known = {key: value for key, value in metrics_from_events(counts).items() if key in METRICS}
        if self._gflops and _has(numeric, self._gflops):
            known["gflop_per_s"] = sum(numeric[key] for key in self._gflops)
        for width, pairs in self._widths.items():
            if pairs and all(_has(numeric, pair) for pair in pairs):
                known[width] = sum(numeric[share] * numeric[part] / 100 for share, part in pairs)
        ratios = with_ratios(known | numeric)
        return dict(figures) | {key: value for key, value in ratios.items() if key not in figures}


def _has(figures: Mapping[str, float], keys: Sequence[str]) -> bool:
    return all(key in figures for key in keys)


def in_catalogue_unit(key: str, value: Value) -> Value:
    # A spreadsheet can drop the "GHz", and no clock ticks a thousand times a second or less.
    return value / 1e9 if key == "frequency_ghz" and isinstance(value, float) and value > 1e3 else value
