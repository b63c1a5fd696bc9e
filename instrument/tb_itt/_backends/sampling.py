"""Starts the collector's sampler, with as many of the wanted counters as this machine has."""

import ctypes
import errno
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from tb_itt._backends import library
from tb_itt._capture.options import AUTO, Options

_HARDWARE, _SOFTWARE, _CACHE, _RAW = 0, 1, 3, 4
# Few enough to be counted at once on Intel's and AMD's cores, beside the kernel's watchdog.
DEFAULT_EVENTS = ("cycles", "instructions", "L1-dcache-load-misses", "cache-misses", "branch-misses")
MOST_HZ = 20_000
# With every="auto": the share of a thread's time for which samples may interrupt it, and the rates to choose from.
_INTERRUPTED_SHARE = 0.001
_RATES_HZ = (20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, MOST_HZ)
_PMUS = Path("/sys/bus/event_source/devices")

# In the order of their numbers in the kernel's ABI. Other spellings follow a slash.
_NAMED = {
    _HARDWARE: "cycles/cpu-cycles instructions cache-references cache-misses branches/branch-instructions "
    "branch-misses bus-cycles stalled-cycles-frontend stalled-cycles-backend ref-cycles",
    _SOFTWARE: "cpu-clock task-clock page-faults/faults context-switches/cs cpu-migrations/migrations minor-faults "
    "major-faults alignment-faults emulation-faults",
}
_CACHES = ("l1-dcache", "l1-icache", "llc", "dtlb", "itlb", "branch", "node")
_ACCESSES = (("loads", "load-misses"), ("stores", "store-misses"), ("prefetches", "prefetch-misses"))
# They happen in the kernel, so in user mode they would always read 0.
_KERNEL_ONLY = ((_SOFTWARE, 3), (_SOFTWARE, 4))

_EVENTS = {
    name: (kind, config)
    for kind, names in _NAMED.items()
    for config, spellings in enumerate(names.split())
    for name in spellings.split("/")
} | {
    f"{cache}-{name}": (_CACHE, which | access << 8 | misses << 16)
    for which, cache in enumerate(_CACHES)
    for access, names in enumerate(_ACCESSES)
    for misses, name in enumerate(names)
}


@dataclass
class Sampling:
    period_ns: int = 0  # 0 if nothing is sampled.
    events: list[str] = field(default_factory=list)
    # A code, a text and a severity.
    notices: list[tuple[str, str, str]] = field(default_factory=list)


def event_kind(name: str) -> tuple[int, int] | None:
    """The type and config of an event that `perf list` names without knowing the CPU, or of a raw one."""
    name = name.lower().removesuffix(":u")
    return (_RAW, int(name[1:], 16)) if re.fullmatch(r"r[0-9a-f]{1,16}", name) else _EVENTS.get(name)


def with_affordable_rate(options: Options) -> Options:
    """A sample costs several times as much in a virtual machine as on bare metal."""
    if (
        options.every != AUTO
        or not options.sample_hz
        or not (cost_ns := library.load().tbitt_sample_cost_ns())
    ):
        return options
    affordable = (rate for rate in _RATES_HZ if rate * cost_ns <= _INTERRUPTED_SHARE * 1e9)
    return replace(options, sample_hz=min(options.sample_hz, max(affordable, default=_RATES_HZ[0])))


def start_sampling(options: Options) -> Sampling:
    sampling, collector = Sampling(), library.load()
    if not options.sample_hz:
        return sampling
    settings = library.PerfSettings(period_ns=10**9 // min(options.sample_hz, MOST_HZ))
    error = collector.tbitt_try_sampling(ctypes.byref(settings))
    if not error:
        _choose_events(options.events, settings, sampling)
        error = collector.tbitt_start_sampling(ctypes.byref(settings))
    if error:
        return Sampling(notices=[("no-sampling", _refusal(error), "warning")])
    if options.sample_hz > MOST_HZ:
        sampling.notices.append(
            ("sample-rate-capped", f"Threads were sampled at {MOST_HZ:,} Hz, the most.", "info")
        )
    sampling.period_ns = settings.period_ns
    return sampling


def _choose_events(
    wanted: tuple[str, ...] | None, settings: library.PerfSettings, sampling: Sampling
) -> None:
    reasons, obstacle = {}, _hybrid_obstacle()
    for name in dict.fromkeys(DEFAULT_EVENTS if wanted is None else filter(None, wanted)):
        if reason := _add_event(name, settings, obstacle):
            reasons[name] = reason
        else:
            sampling.events.append(name)
    if wanted is None and obstacle:
        sampling.notices.append(("no-pmu", f"CPI and cache misses are not measured: {obstacle}.", "info"))
    elif wanted is None and not sampling.events:
        text = (
            "This machine gives no hardware counters, so CPI and cache misses are not measured. They need bare "
            "metal, or a virtual machine with a PMU."
        )
        sampling.notices.append(("no-pmu", text, "info"))
    elif reasons:
        text = "These events are not counted: " + "; ".join(
            f"{name} ({why})" for name, why in reasons.items()
        )
        sampling.notices.append(("events-left-out", f"{text}.", "info" if wanted is None else "warning"))


def _hybrid_obstacle() -> str | None:
    """A group of events runs only on the cores that have all of them, and its clock would stop on the others."""
    if not (_PMUS / "cpu_atom").exists():
        return None
    listed = (_PMUS / "cpu_core" / "cpus").read_text().strip()
    ranges = [[int(end) for end in part.split("-")] for part in listed.split(",") if part]
    if all(any(ends[0] <= cpu <= ends[-1] for ends in ranges) for cpu in os.sched_getaffinity(0)):
        return None
    return f"this CPU's E-cores lack the P-cores' counters, so run the program under `taskset -c {listed}`"


def _add_event(name: str, settings: library.PerfSettings, hardware_obstacle: str | None) -> str | None:
    """Gives the reason if it cannot be added."""
    kind = event_kind(name)
    if kind is None:
        return "not one of perf's generic names; give a CPU's own event by its raw code, such as r01d1"
    if kind in _KERNEL_ONLY:
        return "it happens in the kernel; each step has its context switches anyway"
    if hardware_obstacle and kind[0] != _SOFTWARE:
        return hardware_obstacle
    if settings.counters == len(settings.kinds):
        return f"at most {len(settings.kinds)} are counted"
    settings.kinds[settings.counters][:] = kind
    settings.counters += 1
    error = library.load().tbitt_try_sampling(ctypes.byref(settings))
    if not error:
        return None
    settings.counters -= 1
    if error in (errno.ENOENT, errno.EOPNOTSUPP, errno.ENODEV):
        return "this machine has no such counter"
    return "no counter is free for it" if error in (errno.EINVAL, errno.EBUSY) else os.strerror(error)


def _refusal(error: int) -> str:
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    level = int(setting.read_text()) if setting.exists() else None
    if level is not None and level > 2:
        remedy = f"kernel.perf_event_paranoid is {level}: `sysctl kernel.perf_event_paranoid=2` allows it."
    elif error == errno.ENOMEM:
        remedy = "Raise kernel.perf_event_mlock_kb or `ulimit -l`."
    else:
        remedy = (
            "In a container, allow perf_event_open, as with Docker's `--cap-add PERFMON`, and keep "
            "kernel.perf_event_paranoid at 2 or less on the host."
        )
    return (
        f"The kernel refused sampling ({os.strerror(error)}), so ops have no CPU time, functions or vector widths. "
        f"Steps have their CPU time from the thread clocks. {remedy}"
    )
