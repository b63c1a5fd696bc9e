"""The extra threads mostly busy-wait."""

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, rule
from tb_itt_plugin.model.recording import CPU_NS
from tb_itt_plugin.runs.samples import sample_totals


@rule
def check(profile: StepProfile) -> Finding | None:
    whole, threads = sample_totals(profile.selection), profile.threads
    if whole.samples[CPU_NS] < 100 or not 1 < threads <= profile.cpus:
        return None
    share = whole.spin_ns / whole.weights[CPU_NS]
    # Threads spin while the loader runs too, and the loader has a rule of its own.
    if share < 0.7 * (1 - 1 / threads) or profile.wait_s > 0.25 * profile.step_s:
        return None
    return Finding(
        "Threads spin instead of working",
        share * profile.cpu_s / threads,
        f"{share:.0%} of the CPU time of {threads:.0f} threads is busy-waiting in the threading runtime.",
        "The work is too small or too serial for this many threads. Use larger batches, or fewer threads and more "
        "ranks; `OMP_WAIT_POLICY=PASSIVE` frees the cores for others.",
        {"view": "hardware", "hw_metric": "spin_pct"},
    )
