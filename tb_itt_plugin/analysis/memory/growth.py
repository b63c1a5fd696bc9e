"""Which processes keep growing, how fast, and where."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tb_itt_plugin.analysis.memory.places import Keeper, Place, keepers, places
from tb_itt_plugin.analysis.memory.resident import Family, Resident, own_bytes_after, residents, steps_of
from tb_itt_plugin.analysis.memory.trend import Shape, trend
from tb_itt_plugin.analysis.memory.workers import growing_workers
from tb_itt_plugin.model.arrays.columns import take
from tb_itt_plugin.model.recording import Ints
from tb_itt_plugin.runs.memory import HeapReadings, MemorySteps, heap_readings, memory_steps
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import step_counts

# Of the process's size. Less is not worth a reader's attention, and any Python worker copies a few MB.
_LEAST_GROWTH = 0.02
_LEAST_IN_WORKERS = 0.04


@dataclass
class Leak:
    rank: int
    pid: int
    """Of the process that runs the steps."""
    workers: int
    """How many of its workers grow together, or 0 if it grows itself."""
    bytes_per_step: float
    start_ns: int
    """Of the steps in which that was measured."""
    end_ns: int
    kind: Literal["graphs", "container", "copies", "unknown"] = "unknown"
    restarts: bool = False
    """Whether the workers are made anew, and give it all back."""
    ceiling_bytes: float | None = None
    """How much more it can grow, where that is bounded."""
    keepers: tuple[Keeper, ...] = ()
    places: tuple[Place, ...] = ()


@dataclass
class Growth:
    phase: str
    shape: Shape
    leaks: list[Leak]
    """The fastest first."""
    bytes_per_step: float
    """For each step of the main phase, whichever phase it grows in."""
    limit_bytes: int | None
    steps_to_limit: float | None = None
    """At the latest, since other programs take memory too. Null if growth is bounded, or the limit unknown."""
    seconds_to_limit: float | None = None


def rss_growth_bytes_per_step(selection: Selection) -> float | None:
    """Of the main phase's steps. 0 if nothing grows steadily; None if unmeasured, or the steps are too few."""
    found = growth(selection)
    return found.bytes_per_step if found else None


def growth(selection: Selection) -> Growth | None:
    """On the machine where it is fastest."""
    if (phase := selection.main_phase) is None:
        return None
    found = residents(selection)
    main = _in_phase(selection, phase, found)
    if main is None or main.shape != "levels off":
        return main
    # What grows in evaluation shows in training as a few jumps.
    for other in (own for own in selection.run.phases if own != phase):
        if (own := _in_phase(selection, other, found)) and own.leaks:
            counts = [step_counts(replace(selection, phase=each))[0] for each in (other, phase)]
            return replace(own, bytes_per_step=own.bytes_per_step * counts[0] / counts[1])
    return main


def _in_phase(selection: Selection, phase: str, found: list[Resident]) -> Growth | None:
    selection = replace(selection, phase=phase)
    steps = memory_steps(selection)
    tested = [own for each in found if (own := _growth(selection, phase, each, steps))]
    return max(tested, key=lambda own: own.bytes_per_step, default=None)


def _growth(selection: Selection, phase: str, resident: Resident, all_steps: MemorySteps) -> Growth | None:
    shapes, leaks, step_s = set[Shape](), list[Leak](), 0.0
    # A rank that was started again has several families, one after another.
    latest = {
        family.watcher.rank: family for family in resident.families if steps_of(family, all_steps).any()
    }
    for family in latest.values():
        steps = take(all_steps, steps_of(family, all_steps))
        whole, end_ns = own_bytes_after(family, steps), steps["end_ns"]
        # The pages of a mapped file can be dropped at any time, and those in swap are still held.
        sizes = whole - family.own_at("file_bytes", end_ns) + family.own_at("swapped_bytes", end_ns)
        least_bytes = _LEAST_GROWTH * whole.min()
        if (own := trend(sizes, least_bytes)) is None:
            continue
        shapes.add("flat" if own.shape == "flat" else "levels off")
        if own.shape == "steady":
            tested = take(steps, slice(own.first_step, None))
            leak = _own_leak(selection, family, tested, own.bytes_per_step)
            heap = heap_readings(selection.run, leak.rank)
            if leak.keepers or not is_only_gaps(heap, tested["end_ns"], own.bytes_per_step, least_bytes):
                leaks.append(leak)
        leaks += [
            Leak(family.watcher.rank, family.watcher.pid, **vars(each))
            for each in growing_workers(family.workers, end_ns, _LEAST_IN_WORKERS * float(np.median(whole)))
        ]
        step_s = float(np.diff(end_ns[len(end_ns) // 2 :]).mean()) / 1e9
    if not shapes:
        return None
    leaks.sort(key=lambda leak: -leak.bytes_per_step)
    shape: Shape = "steady" if leaks else "levels off" if "levels off" in shapes else "flat"
    result = Growth(phase, shape, leaks, sum(leak.bytes_per_step for leak in leaks), resident.limit_bytes)
    if resident.limit_bytes:
        room_bytes = max(resident.limit_bytes - resident.peak_bytes[resident.during(selection)].max(), 0)
        lasting = [leak for leak in leaks if leak.ceiling_bytes is None or leak.ceiling_bytes > room_bytes]
        if lasting:
            result.steps_to_limit = float(room_bytes / sum(leak.bytes_per_step for leak in lasting))
            result.seconds_to_limit = result.steps_to_limit * step_s
    return result


def is_only_gaps(heap: HeapReadings, step_ends_ns: Ints, bytes_per_step: float, least_bytes: float) -> bool:
    """Small blocks that come to lie between large ones keep those from being used again, so a heap may spread for
    hundreds of steps before it settles. That is harmless until the gaps outweigh what is in use."""
    heap = take(heap, (step_ends_ns[0] <= heap["end_ns"]) & (heap["end_ns"] <= step_ends_ns[-1]))
    if len(heap["end_ns"]) < 2:
        return False
    used, free = heap["used_bytes"], heap["free_bytes"]
    steps = np.searchsorted(step_ends_ns, heap["end_ns"])
    if 2 * np.ptp(steps) < len(step_ends_ns):
        return False
    # By the lowest early and the highest late, since the heap's top is given back and taken again.
    early, late = slice((len(free) + 1) // 2), slice(len(free) // 2, None)
    gaps_bytes = free[late].max() - free[early].min()
    is_spreading = used[-1] - used[0] < least_bytes and 2 * gaps_bytes > bytes_per_step * np.ptp(steps)
    return bool(is_spreading and free[-1] < used[-1])


def _own_leak(selection: Selection, family: Family, steps: MemorySteps, bytes_per_step: float) -> Leak:
    span = int(steps["start_ns"][0]), int(steps["end_ns"][-1])
    leak = Leak(family.watcher.rank, family.watcher.pid, 0, bytes_per_step, *span)
    leak.keepers = keepers(selection, family, steps, bytes_per_step)
    leak.places = places(selection, family, steps)
    if leak.keepers:
        leak.kind = "container" if leak.keepers[0].kind == "items" else "graphs"
    return leak
