"""What ops and modules were doing: arithmetic, traffic, call sites and reorders."""

from collections import defaultdict

from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.model.labels import TORCH_DOMAIN
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.runs.calls.groupings import RowKey
from tb_itt_plugin.runs.calls.primitives import primitive_overheads, primitive_requests
from tb_itt_plugin.runs.calls.work import Work, call_work, launched_kernels
from tb_itt_plugin.runs.lookups import has_role
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.settings import settings_of

_CACHE_SETTINGS = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "DNNL_PRIMITIVE_CACHE_CAPACITY")
_DEFAULT_CAPACITY = 1024


def add_work(selection: Selection, by: str, rows: dict[RowKey, Row]) -> None:
    for key, work in call_work(selection, by).items():
        metrics = _rates(work)
        if metrics and work.timed and work.unknown_timed_ns:
            metrics["rated_pct"] = 100 * work.timed.time_ns / (work.timed.time_ns + work.unknown_timed_ns)
        # A sum over some of the calls would pass for that of all.
        if work.is_whole:
            flops = work.overall.flops if work.overall else None
            metrics |= {"flops": flops or None, "allocated_bytes": work.allocated_bytes}
        if by in ("op", "shape"):
            metrics |= {"source": work.source, "implementation": work.implementation}
        rows[key].metrics |= {name: value for name, value in metrics.items() if value is not None}
        if work.overall and work.overall.flops:
            rows[key].metrics.setdefault("flops", None)
    overheads = {key: own for key, own in primitive_overheads(selection, by).items() if key in rows}
    # One step's calls do not show what earlier steps left in the cache.
    are_counted = overheads and selection.step is None and _cache_holds_all(selection)
    for key, overhead in overheads.items():
        created = overhead.primitives_created if are_counted else None
        rows[key].metrics |= {"reorder_s": overhead.reorder_s, "primitives_created": created}
    # An op's name does not tell which of its shapes launched a kernel.
    if by != "shape" and has_role(selection.run, "kernel").any():
        _link_kernels(selection, rows)


def _cache_capacity(selection: Selection) -> int:
    """How many primitives oneDNN keeps."""
    settings = settings_of(Selection(selection.run))
    given = (str(settings.get(name)) for name in _CACHE_SETTINGS)
    return next((int(text) for text in given if text.isdecimal()), _DEFAULT_CAPACITY)


def _cache_holds_all(selection: Selection) -> bool:
    requests = primitive_requests(selection.run)
    return requests.are_described and requests.distinct <= _cache_capacity(selection)


def creation_notices(selection: Selection) -> list[Notice]:
    distinct, capacity = primitive_requests(selection.run).distinct, _cache_capacity(selection)
    text = (
        f"The program asked oneDNN for {distinct:,} different primitives, and its cache holds {capacity:,}. Some may "
        "have been built again, so the number created is unknown. Use fewer different shapes, or raise "
        f"{_CACHE_SETTINGS[0]}."
    )
    return [Notice("primitive-cache-full", text, "info")] if distinct > capacity else []


def _link_kernels(selection: Selection, rows: dict[RowKey, Row]) -> None:
    launchers, device_s = defaultdict(list), defaultdict[RowKey, float](float)
    for kernel in launched_kernels(selection):
        launchers[RowKey(kernel.name, kernel.domain, "")].append(kernel.launched_by)
        device_s[RowKey(kernel.launched_by, TORCH_DOMAIN, "")] += kernel.total_s
    for key in launchers.keys() & rows.keys():
        rows[key].metrics["launched_by"] = ", ".join(launchers[key])
    for key in device_s.keys() & rows.keys():
        rows[key].metrics["device_s"] = device_s[key]


def _rates(work: Work) -> dict[str, float | str | None]:
    # A described step is slower, so its times serve only where no other step has these shapes.
    cost = next((cost for cost in (work.timed, work.overall) if cost and cost.time_ns), None)
    if cost is None:
        return {}
    rates: dict[str, float | str | None] = {"gb_per_s": cost.bytes / cost.time_ns}
    if cost.flops:
        rates |= {"gflop_per_s": cost.flops / cost.time_ns, "flop_per_byte": cost.flops / cost.bytes}
    return rates
