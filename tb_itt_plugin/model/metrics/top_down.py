"""The upper levels of Intel's top-down breakdown, each after its parent."""

from tb_itt_plugin.model.metrics.metric import Metric


def _stall(key: str, label: str, help: str, threshold: float, parent: str | None, advice: str) -> Metric:
    return Metric(key, label, "%", help, "share", threshold, parent, advice)


# The thresholds are those of Intel's Top-down Microarchitecture Analysis 5.1 for Sapphire Rapids.
TOP_DOWN = (
    _stall(
        "retiring_pct",
        "Retiring",
        "The share of pipeline slots that did useful work.",
        70,
        None,
        "The core rarely stalls here, so only fewer instructions will help: wider vectors, bfloat16 or "
        "less work.",
    ),
    _stall(
        "front_end_bound_pct",
        "Front-End Bound",
        "The share of pipeline slots left empty because instructions were not fetched or decoded in time.",
        15,
        None,
        "The core waits for instructions, which is typical of Python and of many tiny ops: use larger "
        "batches or fuse ops with torch.compile.",
    ),
    _stall(
        "bad_speculation_pct",
        "Bad Speculation",
        "The share of pipeline slots spent on work that was thrown away, mostly after mispredicted branches.",
        15,
        None,
        "Branches depend on the data, as in pooling, sorting and decoding: try channels_last or another "
        "formulation that has a vectorised kernel.",
    ),
    _stall(
        "back_end_bound_pct",
        "Back-End Bound",
        "The share of pipeline slots that waited for data or for a free execution unit.",
        20,
        None,
        "The core waits for data or for its arithmetic units; Memory Bound and Core Bound say which.",
    ),
    _stall(
        "memory_bound_pct",
        "Memory Bound",
        "The share of pipeline slots that waited for loads and stores.",
        20,
        "back_end_bound_pct",
        "Moving data limits this, not arithmetic: fuse element-wise ops, avoid copies and layout changes, "
        "or use a smaller dtype.",
    ),
    _stall(
        "l1_bound_pct",
        "L1 Bound",
        "The share of cycles stalled on loads that did not miss the L1 cache.",
        10,
        "memory_bound_pct",
        "Loads stall although the data is near, often from strided access or TLB misses: make the tensors "
        "contiguous.",
    ),
    _stall(
        "l2_bound_pct",
        "L2 Bound",
        "The share of cycles stalled on loads that the L2 cache served.",
        5,
        "memory_bound_pct",
        "The inner loop's data overflows the L1 cache: try a layout whose innermost dimension is the one "
        "that the op walks along.",
    ),
    _stall(
        "l3_bound_pct",
        "L3 Bound",
        "The share of cycles stalled on loads that the shared L3 cache served.",
        5,
        "memory_bound_pct",
        "The tensors overflow the core's own caches between ops: fuse neighbouring ops or try a smaller "
        "batch.",
    ),
    _stall(
        "dram_bound_pct",
        "DRAM Bound",
        "The share of cycles stalled on loads from main memory.",
        10,
        "memory_bound_pct",
        "The tensors come from main memory: shrink them with bfloat16, reuse weights over a larger batch, "
        "and keep the process on one NUMA node.",
    ),
    _stall(
        "store_bound_pct",
        "Store Bound",
        "The share of cycles stalled because stores could not drain.",
        20,
        "memory_bound_pct",
        "Writing the output is the limit: work in place, and keep one memory format so that tensors are "
        "not rewritten.",
    ),
    _stall(
        "core_bound_pct",
        "Core Bound",
        "The share of pipeline slots that waited for an execution unit or for an earlier result.",
        10,
        "back_end_bound_pct",
        "The arithmetic units are the limit, as they should be in a matrix kernel: what is left is wider "
        "vectors, bfloat16 or int8, or fewer FLOPs.",
    ),
)
