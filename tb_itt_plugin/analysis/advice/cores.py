"""Rules about how the cores are used."""

import numpy as np

from tb_itt_plugin.analysis.advice.case import Case, Finding, total_s
from tb_itt_plugin.analysis.tables.sampled import Sampler
from tb_itt_plugin.model.quantities import quantity
from tb_itt_plugin.model.recording import CPU_NS
from tb_itt_plugin.runs.selection import SELECTED

_THREADS = "Intra-op threads"
# A shorter op gains little from more threads, and a longer one about this share of the ideal.
_PARALLEL_OP_S = 3e-4
_SCALING = 0.7
_STEP_TABLE: dict[str, str | int] = {"view": "ops", "by": "step"}


def _cpus(case: Case) -> float:
    """Each rank's share of its host."""
    infos, ranks = case.selection.run.shown.infos, case.selection.run.shown.ranks
    neighbours = {rank for info, rank in zip(infos, ranks, strict=False) if info.clock == infos[0].clock}
    return float(np.fmin(case.setting("Usable CPUs"), case.setting("CPU quota"))) / len(neighbours)


def _workers(case: Case) -> int:
    [(workers,)] = case.selection.rows(
        f"""SELECT coalesce(max(workers), 0) FROM (
            SELECT count(DISTINCT pid) AS workers FROM named_calls
            WHERE starts_with(process, 'Worker') AND epoch NOT NULL AND {SELECTED} GROUP BY rank, epoch
        )"""
    )
    return int(workers)


def idle(case: Case) -> Finding | None:
    threads, cores = (
        case.setting(_THREADS),
        np.fmin(_cpus(case) - _workers(case), case.setting("Physical cores")),
    )
    if not threads <= cores / 2 or case.mean("core_wait_s") > 0.1 * case.step_s:
        return None
    large_s = total_s([op for op in case.ops if op["time_s"] / op["calls"] >= _PARALLEL_OP_S])
    if large_s < 0.5 * case.step_s:
        return None
    return Finding(
        "idle-cores",
        "Cores are left idle",
        _SCALING * large_s * (1 - threads / cores),
        f"Ops that are large enough to share out take {case.share(large_s)}, on {threads:.0f} of {cores:.0f} cores.",
        f"Call `torch.set_num_threads({cores:.0f})`, and check that OMP_NUM_THREADS is not set lower.",
        {"view": "hardware", "hw_metric": "cores_used"},
    )


def blocked(case: Case) -> Finding | None:
    excused_s = case.wait_s + case.mean("blocked_ns") / 1e9 + np.nan_to_num(case.mean("core_wait_s"))
    idle_s = case.step_s - excused_s - case.cpu_s
    is_on_host = all(notice.code != "host-side-times" for notice in case.selection.run.notices)
    if not (idle_s > 0.3 * case.step_s and is_on_host):
        return None
    return Finding(
        "blocked",
        "The step is blocked, with every core idle",
        idle_s,
        f"For at least {case.share(idle_s)} no thread runs, and none is waiting for data or for a core.",
        "Look for a scope or module with few cores used: writing logs, saving files, a lock or a network call. Do it "
        "less often, or on another thread.",
        case.step_link(case.steps["total_ns"]),
    )


def spinning(case: Case) -> Finding | None:
    whole, threads = Sampler(case.selection).whole, case.setting(_THREADS)
    if whole.samples[CPU_NS] < 100 or not 1 < threads <= _cpus(case):
        return None
    share = whole.spin_ns / whole.weights[CPU_NS]
    # Threads spin while the loader runs too, and the loader has a rule of its own.
    if share < 0.7 * (1 - 1 / threads) or case.wait_s > 0.25 * case.step_s:
        return None
    return Finding(
        "spinning",
        "Threads spin instead of working",
        share * case.cpu_s / threads,
        f"{share:.0%} of the CPU time of {threads:.0f} threads is busy-waiting in the threading runtime.",
        "The work is too small or too serial for this many threads. Use larger batches, or fewer threads and more "
        "ranks; `OMP_WAIT_POLICY=PASSIVE` frees the cores for others.",
        {"view": "hardware", "hw_metric": "spin_pct"},
    )


def oversubscribed(case: Case) -> Finding | None:
    threads, workers, cpus, wait_s = (
        case.setting(_THREADS),
        _workers(case),
        _cpus(case),
        case.mean("core_wait_s"),
    )
    if not (threads + workers > cpus and wait_s > 0.2 * case.step_s):
        return None
    return Finding(
        "oversubscribed",
        "More threads and workers than cores",
        wait_s / threads * (1 - cpus / (threads + workers)),
        f"{threads:.0f} intra-op threads and {workers} loader workers share {cpus:.3g} CPUs, and threads wait "
        f"{quantity(wait_s, 's')} a step for one.",
        "Lower `torch.set_num_threads` or `num_workers` until together they are no more than the CPUs.",
        _STEP_TABLE | {"sort": "-metric:core_wait_s"},
    )


def page_faults(case: Case) -> Finding | None:
    faults, kernel_s = case.mean("page_faults"), case.mean("kernel_s")
    # Time in the kernel has other causes too, and a fault takes a few microseconds at most.
    fault_s = min(kernel_s, faults * 5e-6)
    if not (faults > 100 and fault_s > 0.15 * case.cpu_s):
        return None
    return Finding(
        "page-faults",
        "Allocation causes page faults",
        fault_s / max(case.cpu_s / (case.step_s - case.wait_s), 1),
        f"Each step takes {quantity(round(faults), 'count')} page faults, and {kernel_s / case.cpu_s:.0%} of its "
        "CPU time is in the kernel.",
        "The allocator gives large tensors back to the system and maps them again. Preload jemalloc or tcmalloc, set "
        "`MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=4000000000`, or reuse buffers with `out=`.",
        {"view": "ops", "by": "op", "sort": "-metric:kernel_pct"},
    )
