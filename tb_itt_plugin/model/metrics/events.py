"""Metrics from hardware event counts, under Intel's names or perf's."""

import re
from collections.abc import Mapping

from tb_itt_plugin.model.metrics.catalogue import with_ratios

# For each metric, events that count the same thing, best first. They are alternatives and never added up.
_EVENTS = {
    "cycles": (
        "cpu_clk_unhalted.thread",
        "cpu_clk_unhalted.core",
        "cpu_clk_unhalted.thread_p",
        "cpu_clk_unhalted.core_p",
        "cycles",
        "cpu-cycles",
    ),
    "instructions": ("inst_retired.any", "inst_retired.any_p", "instructions"),
    "loads": ("mem_inst_retired.all_loads", "mem_uops_retired.all_loads", "l1-dcache-loads"),
    "stores": ("mem_inst_retired.all_stores", "mem_uops_retired.all_stores", "l1-dcache-stores"),
    "l1_misses": ("mem_load_retired.l1_miss", "mem_load_uops_retired.l1_miss", "l1-dcache-load-misses"),
    "l2_misses": ("mem_load_retired.l2_miss", "mem_load_uops_retired.l2_miss"),
    "branches": ("br_inst_retired.all_branches", "branches", "branch-instructions"),
    "branch_misses": ("br_misp_retired.all_branches", "branch-misses"),
}

# Misses, with the events that add up to the accesses of the same population.
_LAST_LEVEL = {
    "mem_load_retired.l3_miss": ("mem_load_retired.l3_miss", "mem_load_retired.l3_hit"),
    "mem_load_uops_retired.l3_miss": ("mem_load_uops_retired.l3_miss", "mem_load_uops_retired.l3_hit"),
    "mem_load_uops_retired.llc_miss": ("mem_load_uops_retired.llc_miss", "mem_load_uops_retired.llc_hit"),
    "llc-load-misses": ("llc-loads",),
    "longest_lat_cache.miss": ("longest_lat_cache.reference",),
    "cache-misses": ("cache-references",),
}

_WIDTHS = {
    "scalar_pct": "scalar",
    "vector_128_pct": "128b_packed",
    "vector_256_pct": "256b_packed",
    "vector_512_pct": "512b_packed",
}

# VTune's mark of a precise event, and perf's modifiers for precision and user mode.
_SUFFIX = re.compile(r"(_ps|:[up]+)$")


def metrics_from_events(counts: Mapping[str, float]) -> dict[str, float | None]:
    """Known metrics and their ratios, then the other events under their own names.

    The counts must be sums over the same stretch of work, so that each ratio is a ratio of sums.
    """
    if not counts:
        return {}
    names = {_SUFFIX.sub("", name.lower()): name for name in reversed(list(counts))}
    metrics: dict[str, float | None] = {}
    used = set()
    for key, events in {**_EVENTS, "llc_misses": tuple(_LAST_LEVEL)}.items():
        event = next((event for event in events if event in names), None)
        if event is None:
            continue
        metrics[key] = counts[names[event]]
        used.add(names[event])
        if key == "llc_misses" and all(part in names for part in _LAST_LEVEL[event]):
            metrics["llc_accesses"] = sum(counts[names[part]] for part in _LAST_LEVEL[event])
    for key, width in _WIDTHS.items():
        parts = [f"fp_arith_inst_retired.{width}_{precision}" for precision in ("single", "double")]
        if "instructions" in metrics and all(part in names for part in parts):
            # These events count a fused multiply-add twice, so the share can pass 100. VTune caps it too.
            instructions = metrics["instructions"]
            arithmetic = sum(counts[names[part]] for part in parts)
            metrics[key] = min(100.0, 100 * arithmetic / instructions) if instructions else None
    return {name: count for name, count in counts.items() if name not in used} | with_ratios(metrics)
