"""What the hardware was doing, for a whole selection and for each row of a table, whoever measured it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, cast

from tb_itt_plugin.analysis.hardware.checks import (
    FEWEST_SAMPLES,
    Doubt,
    combined,
    doubts_of,
    figures_of,
    flags_of,
    is_poorly_vectorised,
    sample_counts,
)
from tb_itt_plugin.analysis.hardware.limits import LIMITS, Limit
from tb_itt_plugin.analysis.hardware.wrappers import stand_ins
from tb_itt_plugin.analysis.tables import reports
from tb_itt_plugin.analysis.tables import table as tables
from tb_itt_plugin.analysis.tables.bounds import Bound
from tb_itt_plugin.analysis.tables.reports.cores import by_core_kind, without_aliases
from tb_itt_plugin.analysis.tables.rows import CallerRow, Row, Table
from tb_itt_plugin.model.labels import Named
from tb_itt_plugin.model.metrics.catalogue import METRICS, with_ratios
from tb_itt_plugin.model.metrics.descriptions import describe
from tb_itt_plugin.model.metrics.metric import Column, Metric, Section
from tb_itt_plugin.model.notices import NO_COUNTERS, Notice
from tb_itt_plugin.model.recording import Roofs
from tb_itt_plugin.model.text.quantities import counted
from tb_itt_plugin.runs.calls.work import op_nestings
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store.remembering import RESULTS

MOST_ROWS = 300

Cost = Literal["total_s", "cpu_s", "cycles"]

_HOW_TO_GET: dict[Section, str] = {
    "top_down": "For the top-down breakdown, add the task report of VTune's `uarch-exploration` analysis to the "
    "run.",
    "vectors": "For vector widths, record with sampling on, or add the task report of VTune's "
    "`uarch-exploration` analysis.",
    "cores": "For CPU utilisation and spin time, record with sampling on, or add the result directory or the "
    "summary of VTune's `hotspots` analysis.",
    "memory": "For cache misses, record on a machine with hardware counters, or add the result directory or "
    "the reports of VTune's `memory-access` analysis.",
}
_NOT_HARDWARE = ("elapsed_s", "steps_s", "paused_s", "cpu_s", "logical_cpus")
_FROM_SHAPES = ("gflop_per_s", "flop_per_byte", "gb_per_s", "roof_pct", "flops", "allocated_bytes")
_UNDERCOUNT_NOTICES = ("implausible-cpu-time", "low-cpu-time")


@dataclass(frozen=True)
class HardwareMetric(Column):
    """A column, with what it takes to flag it."""

    section: Section | None
    threshold: float | None
    parent: str | None
    """The key of the level above it in the top-down tree."""
    advice: str
    """What a flag means for the author of a model."""


@dataclass
class HardwareRow(Named):
    """The whole selection, or one row."""

    id: str
    """Unique among the rows, and the same from one epoch to the next. The whole's is empty."""
    count: int | None
    total_s: float | None
    cpu_s: float | None
    metrics: dict[str, float]
    """What was not measured is absent."""
    flags: list[str]
    """The keys of metrics that are past their thresholds."""
    doubts: list[Doubt]
    few_samples: bool
    """Then every sampled figure is in doubt, and none is flagged."""
    bound: Bound | None
    """What its rates or samples show to limit it. Null if they do not tell."""
    same_as: str | None = None
    """The id of the row that stands for it, where both are in a chain of ops that only call one another."""


@dataclass
class Hardware:
    gauges: list[HardwareMetric]
    whole: HardwareRow | None
    rows: list[HardwareRow]
    """By `cost`, greatest first."""
    rows_left_out: int
    cost: Cost
    missing: list[Notice]
    """How to get each section that has no data; `code` is the section, or "whole"."""
    notices: list[Notice]
    roofs: Roofs | None
    vector_extensions: str | None
    """Those that the CPU offers."""
    core_kinds: list[HardwareRow]
    """On a hybrid CPU, the whole run on each kind of core, the busiest first."""
    core_gauges: list[HardwareMetric]
    limits: list[Limit]
    """What the rows' bounds mean."""


@RESULTS
def hardware(selection: Selection, by: str) -> Hardware:
    table = tables.table(selection, by)
    notices = list(table.notices)
    undercounted = any(notice.code in _UNDERCOUNT_NOTICES for notice in notices)
    cost = _cost_of(table.rows)
    measured, keys = _measured_rows(table, cost)
    rows = _hardware_rows(measured, keys, undercounted)
    if rows and by in ("task", "op") and selection.run.machines:
        _join_wrappers(selection, rows)
    whole = _whole_row(selection, figures_of(without_aliases(table.summary)), undercounted, notices)

    keys |= whole.metrics.keys() if whole else set()
    described = {column.key: column for column in table.columns}
    source = selection.run.metric_source
    in_order = [key for key in dict.fromkeys([*METRICS, *described]) if key in keys]
    gauges = [_hardware_metric(described.get(key) or describe(key, source)) for key in in_order]
    kinds = _core_kind_rows(selection, table)
    core_keys = [key for key in METRICS if any(key in kind.metrics for kind in kinds)]
    core_gauges = [_hardware_metric(describe(key, "vtune")) for key in core_keys]
    shown = {gauge.section for gauge in gauges + core_gauges}
    missing = [Notice(section, how, "info") for section, how in _HOW_TO_GET.items() if section not in shown]
    if (
        whole and "decoded_pct" in whole.metrics
    ):  # Sampling was on, and a notice says why there are no widths.
        missing = [notice for notice in missing if notice.code != "vectors"]
    # The recorder knows why this machine has no counters.
    told = [own for info in selection.run.shown.infos for own in info.notices if own.code == NO_COUNTERS]
    missing = [
        Notice("memory", f"{told[0].text} {own.text}", "info") if told and own.code == "memory" else own
        for own in missing
    ]
    notices += _roof_notices(selection.roofs)
    if rows and whole is None:
        text = "For the whole run's figures, add the summary report: tasks nest, so they cannot be added up."
        missing.append(Notice("whole", text, "info"))
    if selection.run.reports and not selection.is_whole_run:
        text = "VTune's reports have no timestamps, so their figures show only for the whole run."
        notices.append(Notice("reports-left-out", text, "info"))
    left_out = len(measured) - len(rows)
    offered = dict.fromkeys(
        ", ".join(own.vector_extensions) for own in selection.machines if own.vector_extensions
    )
    machine = selection.roofs, "; ".join(offered) or None, kinds, core_gauges
    bounds = {row.metrics.get("bound") for row in measured}
    limits = [limit for limit in LIMITS.values() if limit.bound in bounds]
    return Hardware(gauges, whole, rows, left_out, cost, missing, notices, *machine, limits)


def _join_wrappers(selection: Selection, rows: list[HardwareRow]) -> None:
    ops = {(row.name, row.domain or ""): row for row in rows}
    totals_s = {op: row.total_s or 0 for op, row in ops.items()}
    for op, shown in stand_ins(totals_s, op_nestings(selection)).items():
        ops[op].same_as = ops[shown].id


def _roof_notices(roofs: Roofs | None) -> list[Notice]:
    if roofs is None or roofs.is_exact:
        return []
    text = (
        "The machine was busy while its roofs were measured, so they are rough. A later recording measures them again."
        if roofs.was_busy
        else "This recording has a roof for main memory and none for the caches, so only ops on large tensors can be "
        "shown to be bound by memory. Record it again for the others."
    )
    return [Notice("rough-roofs", text, "info")]


def _cost_of(rows: Sequence[Row]) -> Cost:
    if any(row.total_s for row in rows):
        return "total_s"
    return "cycles" if not any(row.cpu_s for row in rows) and any(_cycles(row) for row in rows) else "cpu_s"


def _cycles(row: Row) -> float | None:
    return figures_of(row.metrics).get("cycles")


def _measured_rows(table: Table, cost: Cost) -> tuple[list[Row], set[str]]:
    """Costliest first, with the keys of their hardware figures; none unless some row has one."""
    if not any(row.total_s or row.cpu_s or not METRICS.keys().isdisjoint(row.metrics) for row in table.rows):
        return [], set()  # Such as a timeline report's bins, which are shown as counters.
    numeric = {column.key for column in table.columns if column.unit != "text"} - {
        "device_s",
        "forward_backward_s",
    }
    rows = [row for row in table.rows if not isinstance(row, CallerRow)]
    keys = {key for row in rows if row.metrics for key in _figures(row, numeric)}
    if not keys - {"samples"}:
        return [], set()
    return sorted(
        rows, key=lambda row: -((_cycles(row) if cost == "cycles" else getattr(row, cost)) or 0)
    ), keys


def _figures(row: Row, keys: set[str]) -> dict[str, float]:
    figures = {
        key: value for key, value in row.metrics.items() if key in keys and isinstance(value, (int, float))
    }
    if "samples" in figures and "llc_misses" in figures:
        traffic = with_ratios({"llc_misses": figures["llc_misses"], "total_s": row.total_s})
        return figures_of({"llc_miss_gb_per_s": traffic["llc_miss_gb_per_s"]}) | figures
    return figures


def _hardware_rows(rows: list[Row], keys: set[str], undercounted: bool) -> list[HardwareRow]:
    """Of those that are shown."""
    seen: Counter[str] = Counter()
    found = []
    for row, samples in zip(rows[:MOST_ROWS], sample_counts(rows), strict=False):
        identity = f"{row.domain or ''}/{row.name}"
        seen[identity] += 1
        found.append(
            _hardware_row(f"{seen[identity]}/{identity}", row, _figures(row, keys), samples, undercounted)
        )
    return found


def _whole_row(
    selection: Selection, summary: dict[str, float], undercounted: bool, notices: list[Notice]
) -> HardwareRow | None:
    def of_hardware(figures: dict[str, float]) -> dict[str, float]:
        return {key: value for key, value in figures.items() if key in METRICS and key not in _NOT_HARDWARE}

    figures = of_hardware(summary)
    row = Row("Whole run" if selection.is_whole_run else "Whole selection")
    row.total_s, row.cpu_s = summary.get("elapsed_s"), summary.get("cpu_s")
    if selection.is_whole_run and (found := reports.disjoint_rows(selection.run.reports)):
        grouping, parts = found
        sums = combined(parts)
        if added := of_hardware(sums).keys() - figures.keys():
            if not figures:  # The report may have been filtered, so this need not be the whole run.
                row = Row("All rows together", cpu_s=sums.get("cpu_s"))
            figures |= {key: sums[key] for key in added}
            text = (
                f"What no summary gives for “{row.name}” is combined from the {counted(len(parts), 'row')} "
                f"of the {grouping} report, as ratios of sums."
            )
            notices.append(Notice("rows-combined", text, "info"))
    if not figures.keys() - {"samples"}:
        return None
    return _hardware_row("", row, figures, figures.get("samples"), undercounted)


def _core_kind_rows(selection: Selection, table: Table) -> list[HardwareRow]:
    """From the summary or, for what that lacks, from a report's rows."""
    found = reports.disjoint_rows(selection.run.reports) if selection.is_whole_run else None
    parts = defaultdict(list)
    for row in found[1] if found else []:
        for kind, figures in by_core_kind(row.metrics).items():
            parts[kind].append(Row(row.name, cpu_s=row.cpu_s, metrics={**figures}))
    kinds = {kind: combined(own) for kind, own in parts.items()}
    for kind, figures in by_core_kind(table.summary).items():
        kinds[kind] = kinds.get(kind, {}) | figures
    cycles = {kind: figures.get("cycles", 0) for kind, figures in kinds.items()}
    rows = []
    for kind in sorted(kinds, key=lambda kind: -cycles[kind]):
        figures = {key: value for key, value in kinds[kind].items() if key not in _NOT_HARDWARE}
        share = f", {cycles[kind] / sum(cycles.values()):.0%} of the cycles" if cycles[kind] else ""
        if any(figures.values()):
            rows.append(_hardware_row(kind, Row(kind + share), figures, None, undercounted=False))
    return rows


def _hardware_row(
    id: str, row: Row, figures: dict[str, float], samples: float | None, undercounted: bool
) -> HardwareRow:
    few = samples is not None and round(samples) < FEWEST_SAMPLES
    limit = LIMITS.get(cast(Bound, row.metrics.get("bound")))
    if few:
        about = "" if "samples" in figures else "about "
        rest_on = f"{about}{counted(round(samples or 0), 'sample')}"
        text = f"These figures rest on {rest_on}, too few to trust. Profile for longer."
        sampled = tuple(key for key in figures if key not in _FROM_SHAPES or "flop_per_byte" not in figures)
        flags, doubts = [], [Doubt(sampled, text)]
    else:
        flags, doubts = flags_of(figures), doubts_of(figures, undercounted)
        faults = [limit.evidence] if limit and limit.is_fault else []
        faults += ["scalar_pct"] if is_poorly_vectorised(figures) else []
        flags += [key for key in figures if key in faults and key not in flags]
    bound = limit.bound if limit else None
    times = row.count, row.total_s, row.cpu_s
    return HardwareRow(row.name, row.domain, row.role, id, *times, figures, flags, doubts, few, bound)


@lru_cache(1000)
def _hardware_metric(column: Column) -> HardwareMetric:
    own = METRICS.get(column.key) or Metric(column.key, column.label, column.unit, column.help)
    return HardwareMetric(
        **vars(column), section=own.section, threshold=own.threshold, parent=own.parent, advice=own.advice
    )
