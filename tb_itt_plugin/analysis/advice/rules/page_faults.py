"""Much of the CPU time goes to page faults."""

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, rule
from tb_itt_plugin.model.quantities import quantity


@rule
def check(profile: StepProfile) -> Finding | None:
    faults, kernel_s = profile.mean("page_faults"), profile.mean("kernel_s")
    # Time in the kernel has other causes too, and a fault takes a few microseconds at most.
    fault_s = min(kernel_s, faults * 5e-6)
    if not (faults > 100 and fault_s > 0.15 * profile.cpu_s):
        return None
    return Finding(
        "Allocation causes page faults",
        fault_s / max(profile.cpu_s / (profile.step_s - profile.wait_s), 1),
        f"Each step takes {quantity(round(faults), 'count')} page faults, and {kernel_s / profile.cpu_s:.0%} of its "
        "CPU time is in the kernel.",
        "The allocator gives large tensors back to the system and maps them again. Preload jemalloc or tcmalloc, set "
        "`MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=4000000000`, or reuse buffers with `out=`.",
        {"view": "ops", "by": "op", "sort": "-metric:kernel_pct"},
    )
