"""The program's own threads and loader workers outnumber the CPUs."""

import numpy as np

from tb_itt_plugin.analysis.advice.cores import SLACK, Cores, shared_out
from tb_itt_plugin.analysis.advice.profile import TUNE, Finding, StepProfile, rule
from tb_itt_plugin.model.machine.load import LONGEST_FAULT_S
from tb_itt_plugin.model.recording import CPU_NS
from tb_itt_plugin.model.text.quantities import counted, quantity
from tb_itt_plugin.runs.calls.samples import sample_totals

_LEAST_SAMPLES = 50


@rule
def check(profile: StepProfile) -> Finding | None:
    threads, workers, cpus = profile.threads, profile.workers, profile.cpus
    wait_s = profile.mean("core_wait_s")
    if not (threads + workers > cpus and wait_s > 0.2 * profile.step_s):
        return None
    # Only threads are taken away: a worker that is not needed sleeps, and one that is would be missed.
    cores = Cores(profile)
    fewer = int(max(np.fmin(cpus - cores.workers_use + SLACK, profile.physical_cores), 1))
    if cores.has_neighbour or fewer >= threads:
        return None
    sampled = sample_totals(profile.selection)
    is_sampled = sampled.samples.get(CPU_NS, 0) >= _LEAST_SAMPLES
    if is_sampled:
        # Times on the clock hold the waiting, so this starts from the CPU time that did some work. The kernel's
        # is taken for switching threads, unless page faults explain it.
        switching_s = max(profile.mean("kernel_s") - profile.mean("page_faults") * LONGEST_FAULT_S, 0)
        work_s = profile.cpu_s * (1 - sampled.spin_ns / sampled.weights[CPU_NS]) - switching_s
        busy_s = work_s * shared_out(fewer) + profile.between_s
        saving_s = profile.iteration_s - cores.iteration_s(busy_s, fewer, workers)
    else:
        saving_s = min(wait_s, profile.step_s - profile.wait_s)
    return Finding(
        "More threads and workers than cores",
        saving_s,
        f"{counted(threads, 'intra-op thread')} and {counted(workers, 'loader worker')} share "
        f"{counted(cpus, 'CPU')}, and threads wait {quantity(wait_s, 's')} a step for a core.",
        f"Call `torch.set_num_threads({fewer})`. {TUNE}",
        {"view": "ops", "by": "step", "sort": "-metric:core_wait_s"},
        {"threads": fewer},
        is_ceiling=not is_sampled,
    )
