"""Much of the CPU time goes to page faults."""

from tb_itt_plugin.analysis.advice.profile import TUNE, Finding, StepProfile, rule
from tb_itt_plugin.model.machine.load import LONGEST_FAULT_S
from tb_itt_plugin.model.settings import KEEPING_HEAP
from tb_itt_plugin.model.text.quantities import quantity


@rule
def check(profile: StepProfile) -> Finding | None:
    faults, kernel_s = profile.mean("page_faults"), profile.mean("kernel_s")
    # Time in the kernel has other causes too.
    fault_s = min(kernel_s, faults * LONGEST_FAULT_S)
    if not (faults > 100 and fault_s > 0.15 * profile.cpu_s):
        return None
    settings = profile.settings
    is_tuned = settings.get("Allocator", "system") != "system" or str(settings.get("MALLOC_MMAP_MAX_")) == "0"
    variables = " ".join(f"{name}={value}" for name, value in KEEPING_HEAP.items())
    return Finding(
        "Allocation causes page faults",
        fault_s / max(profile.cpu_s / (profile.step_s - profile.wait_s), 1),
        f"Each step takes {quantity(round(faults), 'count')} page faults, and {kernel_s / profile.cpu_s:.0%} of its "
        "CPU time is in the kernel.",
        "The allocator is already chosen or tuned, so reuse the largest tensors, in place or with `out=`."
        if is_tuned
        else f"Set `{variables}`, so that freed tensors' memory is kept. The process may grow. {TUNE}",
        {"view": "ops", "by": "op", "sort": "-metric:kernel_pct"},
        {} if is_tuned else {name: int(value) for name, value in KEEPING_HEAP.items()},
        is_ceiling=is_tuned,
    )
