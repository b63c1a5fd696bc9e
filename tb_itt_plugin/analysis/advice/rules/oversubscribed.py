"""Threads and loader workers outnumber the CPUs."""

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, rule
from tb_itt_plugin.model.quantities import quantity


@rule
def check(profile: StepProfile) -> Finding | None:
    threads, workers, cpus = profile.threads, profile.workers, profile.cpus
    wait_s = profile.mean("core_wait_s")
    if not (threads + workers > cpus and wait_s > 0.2 * profile.step_s):
        return None
    return Finding(
        "More threads and workers than cores",
        wait_s / threads * (1 - cpus / (threads + workers)),
        f"{threads:.0f} intra-op threads and {workers} loader workers share {cpus:.3g} CPUs, and threads wait "
        f"{quantity(wait_s, 's')} a step for one.",
        "Lower `torch.set_num_threads` or `num_workers` until together they are no more than the CPUs.",
        {"view": "ops", "by": "step", "sort": "-metric:core_wait_s"},
    )
