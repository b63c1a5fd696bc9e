"""Large ops run on few of the free cores."""

import numpy as np

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, rule, total_s

# A shorter op gains little from more threads, and a longer one about this share of the ideal.
_PARALLEL_OP_S = 3e-4
_SCALING = 0.7


@rule
def check(profile: StepProfile) -> Finding | None:
    threads, cores = profile.threads, np.fmin(profile.cpus - profile.workers, profile.physical_cores)
    if not threads <= cores / 2 or profile.mean("core_wait_s") > 0.1 * profile.step_s:
        return None
    large_s = total_s([op for op in profile.ops if op.time_s / op.count >= _PARALLEL_OP_S])
    if large_s < 0.5 * profile.step_s:
        return None
    return Finding(
        "Cores are left idle",
        _SCALING * large_s * (1 - threads / cores),
        f"Ops that are large enough to share out take {profile.share(large_s)}, on {threads:.0f} of {cores:.0f} cores.",
        f"Call `torch.set_num_threads({cores:.0f})`, and check that OMP_NUM_THREADS is not set lower.",
        {"view": "hardware", "hw_metric": "cores_used"},
    )
