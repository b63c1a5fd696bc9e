"""All that the Memory view shows."""

from dataclasses import dataclass, field, replace

import numpy as np

from tb_itt_plugin.analysis.memory import wording
from tb_itt_plugin.analysis.memory.growth import Growth, growth
from tb_itt_plugin.analysis.memory.resident import Resident, peak_rss_bytes, residents
from tb_itt_plugin.analysis.memory.tensors import TensorPeak, tensor_peak
from tb_itt_plugin.analysis.memory.thinning import telling_moments
from tb_itt_plugin.analysis.memory.trend import LEAST_STEPS
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import EpochSpan, epoch_spans, selected_span

_STRETCHES = 300
_MOST_EPOCHS = 60
_LAST_NS = 10 * 10**9
# The more certain first.
_ENDINGS = ("killed-for-memory", "process-killed-for-memory", "killed")


@dataclass(frozen=True)
class MemoryLayer:
    name: str
    is_workers: bool
    size_bytes: list[int]


@dataclass(frozen=True)
class MemorySeries:
    """Thinned, with every peak kept. Each size holds until the next."""

    times_ns: list[int]
    layers: list[MemoryLayer]
    peak_bytes: list[int]
    """Their sum, or more if the process was larger between two readings."""


@dataclass(frozen=True)
class LeakText:
    title: str
    evidence: str
    remedy: str
    bytes_per_step: float
    span: Span


@dataclass(frozen=True)
class Ending:
    """Of a run that was killed."""

    is_for_memory: bool
    """False where nothing tells."""
    text: str
    series: MemorySeries


@dataclass
class MemoryReport:
    tensors: TensorPeak | None
    peak_bytes: int | None = None
    limit_bytes: int | None = None
    is_container_limit: bool = False
    series: MemorySeries | None = None
    epochs: list[EpochSpan] = field(default_factory=list)
    growth_bytes_per_step: float | None = None
    growth_text: str = ""
    leaks: list[LeakText] = field(default_factory=list)
    ending: Ending | None = None
    notices: list[Notice] = field(default_factory=list)


def memory_report(selection: Selection) -> MemoryReport:
    report = MemoryReport(tensor_peak(selection))
    if not (found := residents(selection)):
        return report
    fullest, has_ranks = found[0], len(selection.run.ranks) > 1
    report.peak_bytes, report.limit_bytes = peak_rss_bytes(selection), fullest.limit_bytes
    report.is_container_limit = bool(fullest.families[0].watcher.limit_group)
    report.series = _series(fullest, selected_span(selection), has_ranks)
    epochs = epoch_spans(selection) if selection.epoch is None else []
    report.epochs = epochs if len(epochs) <= _MOST_EPOCHS else []
    trend = growth(selection)
    report.growth_text = _growth_text(trend)
    if trend:
        report.growth_bytes_per_step, report.leaks = trend.bytes_per_step, leak_texts(trend, has_ranks)
    report.ending = _ending(selection, fullest, has_ranks)
    report.notices = memory_notices(found)
    return report


def leak_texts(trend: Growth, has_ranks: bool) -> list[LeakText]:
    return [
        LeakText(
            wording.title(leak),
            wording.evidence(leak, trend.phase, has_ranks),
            wording.remedy(leak),
            leak.bytes_per_step,
            Span(leak.start_ns, leak.end_ns),
        )
        for leak in trend.leaks
    ]


def memory_notices(found: list[Resident]) -> list[Notice]:
    notices = []
    if not all(family.counts_workers for each in found for family in each.families):
        text = (
            "The memory of worker processes, if there were any, is not counted in full. That takes tb-itt's "
            "collector, Linux 4.14 or later, and a run that lasts a moment."
        )
        notices.append(Notice("workers-uncounted", text, "info"))
    if len(found) > 1:
        text = f"This is the fullest of {len(found)} machines or containers. Select a rank to see another."
        notices.append(Notice("several-machines", text, "info"))
    return notices


def _growth_text(trend: Growth | None) -> str:
    if trend is None:
        return f"It takes at least {LEAST_STEPS} steps to tell whether memory grows."
    if trend.shape == "flat":
        return f"Memory does not grow over the {trend.phase} steps, once the first quarter of them is past."
    if trend.shape == "levels off":
        return (
            "Memory rose, but in jumps, ever more slowly or only in the heap's free space, as when an allocator "
            "warms up or a cache fills."
        )
    return wording.outlook(trend)


def _series(resident: Resident, span: Span, has_ranks: bool) -> MemorySeries:
    first = max(int(np.searchsorted(resident.time_ns, span.start_ns, side="right")) - 1, 0)
    rows = slice(first, int(np.searchsorted(resident.time_ns, span.end_ns)) + 1)
    time_ns = resident.time_ns[rows]
    shown = telling_moments(time_ns, resident.peak_bytes[rows], _STRETCHES) + first
    layers = []
    for layer in resident.layers:
        name = f"Rank {layer.rank}" if has_ranks else "Main process"
        name = (f"{name}'s workers" if has_ranks else "Workers") if layer.is_workers else name
        layers.append(MemoryLayer(name, layer.is_workers, layer.size_bytes[shown].astype(int).tolist()))
    return MemorySeries(
        resident.time_ns[shown].tolist(), layers, resident.peak_bytes[shown].astype(int).tolist()
    )


def _ending(selection: Selection, resident: Resident, has_ranks: bool) -> Ending | None:
    told = {notice.code: notice for notice in selection.run.notices}
    code = next((own for own in _ENDINGS if own in told), None)
    if code is None or not replace(selection, rank=None, phase=None).is_whole_run:
        return None
    end_ns, last_bytes, limit_bytes = (
        int(resident.time_ns[-1]),
        resident.total_bytes[-1],
        resident.limit_bytes,
    )
    share = f", or {last_bytes / limit_bytes:.0%} of the limit" if limit_bytes else ""
    cause = (
        "The run was killed, and nothing tells whether for memory." if code == "killed" else told[code].text
    )
    text = f"{cause} At the last reading it held {quantity(last_bytes, 'bytes')}{share}."
    return Ending(code != "killed", text, _series(resident, Span(end_ns - _LAST_NS, end_ns), has_ranks))
