"""From readings of the machine to its load in stretches of time."""

from collections.abc import Sequence
from typing import TypedDict, cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tb_itt_plugin.model.recording import Floats, Ints

LONGEST_FAULT_S = 5e-6  # Of a page fault.
# The kernel counts in ticks of 10 ms, so a shorter stretch is widened to this. A rate needs readings for a part of it.
_LEAST_WINDOW_NS = 500_000_000
_LEAST_READ_NS = 200_000_000
# Now and then all passes of a probe are interrupted. Sharing a core does not slow it this much.
_MOST_PROBE_RATIO = 2.5
_PROBE_NEIGHBOURS = 4
_UNDISTURBED_SHARE = 0.05  # Not the very quickest, which a long run finds in a rare boost of the clock.


class Readings(TypedDict):
    """What one process read. NaN is not measured."""

    time_ns: Ints
    # These four only add up.
    own_s: Floats  # CPU time of the program.
    busy_s: Floats  # CPU time of all processes, on the usable CPUs.
    stolen_s: Floats
    throttled_s: Floats  # Summed over CPUs.
    # Of the probes since the reading before.
    probe_s: Floats
    quickest_probe_s: Floats


class Load(TypedDict):
    """One row for each stretch of time. What was not measured is NaN."""

    probe_s: Floats  # The mean time of a fixed piece of work, on a CPU that the program was using.
    undisturbed_probe_s: Floats  # What that takes at the machine's best, in the whole recording.
    stolen_share: Floats  # What the hypervisor took, of the time that the usable CPUs wanted to run.
    throttled_share: Floats  # Of wall time, in which the control group had used up its CPU quota.
    other_cores: Floats  # Usable CPUs that were kept busy by processes that are not the program's.
    own_cores: Floats  # CPUs that the program kept busy on this host: its threads, children and ranks.


def unknown_load(rows: int) -> Load:
    return cast(Load, {key: np.full(rows, np.nan) for key in Load.__annotations__})


def load_between(
    readings: Readings, program: Sequence[tuple[Readings, bool]], start_ns: Ints, end_ns: Ints
) -> Load:
    """`program` has the readings of each of its parts on this host, and whether it can run on the same CPUs."""
    time_ns = readings["time_ns"]
    probe_s = _mean_probe_s(readings, start_ns, end_ns)
    width_ns = np.maximum(end_ns - start_ns, _LEAST_WINDOW_NS)
    start_ns = (start_ns + end_ns - width_ns) // 2
    start_ns, end_ns = (np.clip(each, time_ns[0], time_ns[-1]) for each in (start_ns, start_ns + width_ns))

    def rate(time_ns: Ints, total_s: Floats) -> Floats:
        return _rate(time_ns, total_s, start_ns, end_ns)

    parts = [(rate(part["time_ns"], part["own_s"]), competes) for part, competes in program]
    own, competing = sum(cores for cores, _ in parts), sum(cores for cores, competes in parts if competes)
    busy = np.maximum(rate(time_ns, readings["busy_s"]), 0)
    stolen, throttled = rate(time_ns, readings["stolen_s"]), rate(time_ns, readings["throttled_s"])
    return Load(
        probe_s=probe_s,
        undisturbed_probe_s=np.full(len(start_ns), _undisturbed_probe_s(readings)),
        stolen_share=stolen / np.maximum(stolen + busy, 1e-9),
        # Each CPU counts the same pause, so it is divided among as many as wanted to run.
        throttled_share=throttled / np.maximum(throttled + own, 1),
        other_cores=np.maximum(busy - competing, 0),
        own_cores=np.asarray(own),
    )


def _rate(time_ns: Ints, total_s: Floats, start_ns: Ints, end_ns: Ints) -> Floats:
    """In seconds a second, over the part of each stretch that has readings."""
    is_known = ~np.isnan(total_s)
    if not is_known.any():
        return np.full(len(start_ns), np.nan)
    time_ns, total_s = time_ns[is_known], total_s[is_known]
    start_ns, end_ns = (np.clip(each, time_ns[0], time_ns[-1]) for each in (start_ns, end_ns))
    added_s = np.interp(end_ns, time_ns, total_s) - np.interp(start_ns, time_ns, total_s)
    return np.asarray(
        added_s * 1e9 / np.where(end_ns - start_ns >= _LEAST_READ_NS, end_ns - start_ns, np.nan)
    )


def _undisturbed_probe_s(readings: Readings) -> float:
    quickest_s = readings["quickest_probe_s"][~np.isnan(readings["quickest_probe_s"])]
    return float(np.quantile(quickest_s, _UNDISTURBED_SHARE)) if len(quickest_s) else np.nan


def _mean_probe_s(readings: Readings, start_ns: Ints, end_ns: Ints) -> Floats:
    """A core is shared or it is not, so a median would jump between two speeds where a step feels their mean."""
    is_known = ~np.isnan(readings["probe_s"])
    time_ns, probe_s = readings["time_ns"][is_known], readings["probe_s"][is_known]
    if not len(probe_s):
        return np.full(len(start_ns), np.nan)
    around = sliding_window_view(np.pad(probe_s, _PROBE_NEIGHBOURS, "reflect"), 2 * _PROBE_NEIGHBOURS + 1)
    usual_s = np.median(around, axis=1)
    probe_s = np.where(probe_s > usual_s * _MOST_PROBE_RATIO, usual_s, probe_s)
    sums_s = np.append(0, probe_s.cumsum())
    # A reading has the probes since the one before, so a stretch also takes the first reading after its end.
    first, last = (np.searchsorted(time_ns, each).clip(max=len(probe_s) - 1) for each in (start_ns, end_ns))
    return np.asarray((sums_s[last + 1] - sums_s[first]) / (last + 1 - first))
