"""How a table shows a metric, known or not."""

import re
from dataclasses import replace
from functools import lru_cache

from tb_itt_plugin.model.metrics.catalogue import METRICS
from tb_itt_plugin.model.metrics.core_kinds import core_kind, without_core_kind
from tb_itt_plugin.model.metrics.metric import Column, MetricSource, Unit

_WIDTHS = {
    "scalar_pct": "scalar",
    "vector_128_pct": "128-bit vector",
    "vector_256_pct": "256-bit vector",
    "vector_512_pct": "512-bit vector (AVX-512)",
}

_SAMPLED = (*_WIDTHS, "amx_pct", "useful_cores", "cores_used", "spin_pct", "samples", "cpu_s", "elapsed_s")

# The first that matches a heading gives its unit.
_UNITS: tuple[tuple[str, Unit], ...] = (
    (r"^(Source Line|[PT]ID|Start Address|Address)$", "text"),
    (r"\(%\)|^% ", "%"),
    (r"GB/s", "GB/s"),
    (r", [KMG]B\b|\([KMG]\)$|\((ms|us|ns)\)$", ""),
    (r"GFLOPS", "GFLOP/s"),
    (r"\bCount\b|^[A-Z][A-Z0-9_]+\.[A-Z0-9_.]+|^[a-zA-Z0-9]+(-[a-z0-9]+)+$", "count"),
    (r"\bTime\b", "s"),
    (r"Frequency", "Hz"),
    (r"^Transfer Size|Memory Size|llocation Size", "bytes"),
)
_TREE_PREFIX = "Top-down Microarchitecture Analysis (TMA):"
_SHARES = {metric.label for metric in METRICS.values() if metric.unit == "%"}


@lru_cache(1000)
def describe(key: str, source: MetricSource) -> Column:
    """Any key that is not in the catalogue is taken for a VTune heading or an event's name."""
    metric = METRICS.get(key)
    if kind := core_kind(key):
        # The last levels tell it from others, and fit a column.
        path = without_core_kind(key).removeprefix(_TREE_PREFIX).split(":")
        column = describe(":".join(path), source)
        column = replace(column, unit="%") if path[-1] in _SHARES else column
        return replace(column, key=key, label=f"{kind}: {':'.join(path[-2:])}", help=f"VTune's “{key}”.")
    if metric is None:
        unit: Unit = next((unit for pattern, unit in _UNITS if re.search(pattern, key)), "")
        help = f"VTune's “{key}”." if source == "vtune" else f"The count of the event “{key}”."
        return Column(
            key, key.removeprefix(_TREE_PREFIX), unit, help, "counters" if source == "sampling" else source
        )
    help = metric.help
    # Sampling sees where time goes, and counters see what completes: one key, two denominators.
    if key in _WIDTHS and source == "sampling":
        help = f"The share of sampled time spent on {_WIDTHS[key]} instructions."
    elif key in _WIDTHS:
        help = f"The estimated share of all operations that were {_WIDTHS[key]} floating-point arithmetic."
    if key == "llc_miss_gb_per_s":
        source = "estimated"
    elif metric.section == "top_down":
        source = "vtune"
    elif metric.source and (source != "vtune" or key != "gflop_per_s"):
        source = metric.source
    elif source == "sampling" and key not in _SAMPLED:
        source = "counters"
    return Column(key, metric.label, metric.unit, help, source)
