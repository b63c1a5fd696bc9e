"""The metrics that have stable keys."""

from collections.abc import Mapping

from tb_itt_plugin.model.metrics import recorded
from tb_itt_plugin.model.metrics.metric import Metric, Ratio
from tb_itt_plugin.model.metrics.top_down import TOP_DOWN

_CACHE_LINE_BYTES = 64

_OTHERS = (
    *recorded.TIMES,
    Metric(
        "cores_used",
        "Cores used",
        "cores",
        "CPU time divided by elapsed time: how many cores were busy on average.",
    ),
    Metric(
        "cpu_utilization_pct",
        "CPU utilisation",
        "%",
        "The share of the machine's logical CPUs that did useful work, leaving out spinning.",
    ),
    Metric(
        "spin_pct",
        "Spinning",
        "%",
        "The share of CPU time spent busy-waiting in a threading runtime.",
        Ratio("spin_s", "cpu_s", 100),
        20,
        None,
        "Threads burn CPU time waiting for one another: the work is too small or uneven for this many, so "
        "try fewer with torch.set_num_threads.",
    ),
    Metric("spin_s", "Spin time", "s", "CPU time spent busy-waiting in a threading runtime.", "sum"),
    Metric(
        "cpi",
        "CPI",
        "",
        "Cycles per instruction; lower is better, although vector code does more with each.",
        Ratio("cycles", "instructions"),
        1,
        None,
        "Each instruction takes more than a cycle, so the core is mostly stalled, most often on memory.",
    ),
    Metric("scalar_pct", "Scalar", "%", "The share of work done one number at a time.", "share"),
    Metric(
        "vector_128_pct", "128-bit", "%", "The share of work done on 128-bit vectors, as with SSE.", "share"
    ),
    Metric(
        "vector_256_pct", "256-bit", "%", "The share of work done on 256-bit vectors, as with AVX2.", "share"
    ),
    Metric(
        "vector_512_pct", "512-bit", "%", "The share of work done on 512-bit vectors, with AVX-512.", "share"
    ),
    Metric("amx_pct", "AMX", "%", "The share of time in which the AMX matrix unit was at work.", "share"),
    *recorded.INSTRUCTIONS,
    Metric(
        "vectorization_pct",
        "Vectorised",
        "%",
        "The share of floating-point operations that were packed in vectors.",
    ),
    Metric(
        "vector_capacity_pct",
        "Vector capacity",
        "%",
        "How much of the widest vector registers the floating-point instructions filled.",
    ),
    Metric(
        "gflop_per_s",
        "GFLOP/s",
        "GFLOP/s",
        "Billions of floating-point operations a second.",
        source="estimated",
    ),
    *recorded.ESTIMATES,
    *recorded.READINGS,
    *recorded.PRIMITIVES,
    Metric("l1_misses", "L1 misses", "count", "Loads that missed the L1 data cache.", "sum"),
    Metric(
        "l1_miss_pct",
        "L1 miss rate",
        "%",
        "The share of loads that missed the L1 data cache.",
        Ratio("l1_misses", "loads", 100),
    ),
    Metric(
        "l1_mpki",
        "L1 MPKI",
        "",
        "L1 data cache misses for each thousand instructions.",
        Ratio("l1_misses", "instructions", 1000),
    ),
    Metric("l2_misses", "L2 misses", "count", "Loads that missed the L2 cache.", "sum"),
    Metric("llc_misses", "LLC misses", "count", "Accesses that missed the last-level cache.", "sum"),
    Metric(
        "llc_miss_pct",
        "LLC miss rate",
        "%",
        "The share of accesses to the last-level cache that missed it.",
        Ratio("llc_misses", "llc_accesses", 100),
    ),
    Metric(
        "llc_mpki",
        "LLC MPKI",
        "",
        "Last-level cache misses for each thousand instructions.",
        Ratio("llc_misses", "instructions", 1000),
    ),
    Metric("llc_accesses", "LLC accesses", "count", "Accesses that reached the last-level cache.", "sum"),
    Metric("load_latency_cycles", "Latency, cycles", "", "The cycles that an average load took."),
    Metric("dram_gb_per_s", "DRAM bandwidth", "GB/s", "The average traffic to and from main memory."),
    Metric(
        "dram_peak_gb_per_s",
        "Peak bandwidth",
        "GB/s",
        "The highest traffic to and from main memory that was seen.",
    ),
    Metric(
        "dram_limit_gb_per_s",
        "Bandwidth limit",
        "GB/s",
        "The most traffic that this machine's main memory can carry.",
    ),
    Metric(
        "llc_miss_gb_per_s",
        "Miss traffic",
        "GB/s",
        "One 64-byte line for each LLC miss, over the task's time: a floor for its bandwidth, as "
        "prefetches are left out.",
        Ratio("llc_misses", "total_s", _CACHE_LINE_BYTES / 1e9),
    ),
    Metric("branch_misses", "Branch misses", "count", "Branches that were mispredicted.", "sum"),
    Metric(
        "branch_miss_pct",
        "Branch miss rate",
        "%",
        "The share of branches that were mispredicted.",
        Ratio("branch_misses", "branches", 100),
    ),
    Metric(
        "branch_mpki",
        "Branch MPKI",
        "",
        "Mispredicted branches for each thousand instructions.",
        Ratio("branch_misses", "instructions", 1000),
    ),
    Metric("branches", "Branches", "count", "Branch instructions that completed.", "sum"),
    Metric("loads", "Loads", "count", "Instructions that read memory.", "sum"),
    Metric("stores", "Stores", "count", "Instructions that wrote memory.", "sum"),
    Metric("cycles", "Cycles", "count", "Clock ticks during which a core was running.", "sum"),
    Metric("instructions", "Instructions", "count", "Instructions that completed.", "sum"),
    Metric("frequency_ghz", "Clock, GHz", "", "Cycles divided by CPU time.", Ratio("cycles", "cpu_s", 1e-9)),
    Metric("samples", "Samples", "count", "How many samples the row's hardware figures rest on.", "sum"),
    Metric("elapsed_s", "Elapsed time", "s", "Wall time from the start of collection to its end."),
    Metric("cpu_s", "CPU time", "s", "Time on a CPU, added up over threads.", "sum"),
    Metric("logical_cpus", "Logical CPUs", "count", "The hardware threads that the machine has."),
)

METRICS = {metric.key: metric for metric in (*TOP_DOWN, *_OTHERS, *recorded.FACTS)}
STEP_READINGS = tuple(metric.key for metric in recorded.READINGS)
TOP_DOWN_KEYS = tuple(metric.key for metric in TOP_DOWN)  # Each after its parent.
FASTEST_CLOCK_GHZ = 7  # A faster one means that CPU time was undercounted.
WIDTH_KEYS = ("scalar_pct", "vector_128_pct", "vector_256_pct", "vector_512_pct", "amx_pct")
OPERATION_KEYS = tuple(metric.key for metric in recorded.INSTRUCTIONS)


def with_ratios(sums: Mapping[str, float | None]) -> dict[str, float | None]:
    """Adds each ratio whose two terms are there, unless it is there itself."""
    metrics = dict(sums)
    for key, metric in METRICS.items():
        ratio = metric.combine
        if key in sums or not isinstance(ratio, Ratio):
            continue
        if ratio.numerator in sums and ratio.denominator in sums:
            above, below = sums[ratio.numerator], sums[ratio.denominator]
            metrics[key] = ratio.scale * above / below if above is not None and below else None
    return metrics
