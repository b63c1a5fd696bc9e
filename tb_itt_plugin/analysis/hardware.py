"""What the hardware was doing, for a whole selection and for each row of a table, whoever measured it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tb_itt_plugin.analysis.hardware_checks import (
    FEWEST_SAMPLES,
    Doubt,
    doubts_of,
    figures_of,
    flags_of,
    sample_counts,
)
from tb_itt_plugin.analysis.rows import Row, Table
from tb_itt_plugin.model.metrics import METRICS, TOP_DOWN_KEYS, WIDTH_KEYS, Column, MetricSource, describe
from tb_itt_plugin.model.notices import Notice

MOST_ROWS = 300
MOST_TREND_ROWS = 100
_CACHE_LINE_BYTES = 64

Cost = Literal["total_s", "cpu_s", "cycles"]

# The view's sections, with their metrics and how to get them.
_SECTIONS = {
    "top_down": (
        TOP_DOWN_KEYS,
        "For the top-down breakdown, add the task report of VTune's `uarch-exploration` analysis to the run.",
    ),
    "vectors": (
        WIDTH_KEYS,
        "For vector widths, add the task report of VTune's `uarch-exploration` analysis to the run.",
    ),
    "cores": (
        ("cores_used", "cpu_utilization_pct", "spin_pct", "cpi", "gflop_per_s", "vectorization_pct"),
        "For CPU utilisation and spin time, add the result directory or the summary of VTune's `hotspots` "
        "analysis.",
    ),
    "memory": (
        (
            *("l1_misses", "l1_miss_pct", "llc_misses", "llc_miss_pct", "llc_mpki", "load_latency_cycles"),
            *("llc_miss_gb_per_s", "dram_gb_per_s", "dram_peak_gb_per_s", "dram_limit_gb_per_s"),
        ),
        "For cache misses and bandwidth, add the result directory or the reports of VTune's "
        "`memory-access` analysis.",
    ),
}
_NOT_HARDWARE = ("elapsed_s", "cpu_s", "logical_cpus")


@dataclass(frozen=True)
class Gauge(Column):
    """A column, with what it takes to flag it."""

    section: str | None
    threshold: float | None
    parent: str | None
    advice: str


@dataclass
class Subject:
    """The whole selection, or one row."""

    id: str  # Unique among the rows, and the same from one epoch to the next.
    name: str
    domain: str | None
    role: str | None
    count: int | None
    total_s: float | None
    cpu_s: float | None
    metrics: dict[str, float]
    flags: list[str]  # The keys of metrics that are past their thresholds.
    doubts: list[Doubt]
    few_samples: bool  # Then every figure is in doubt, and none is flagged.


@dataclass
class Hardware:
    by: str
    gauges: list[Gauge]
    whole: Subject | None
    rows: list[Subject]
    rows_left_out: int
    cost: Cost  # What the rows are ranked by.
    missing: list[Notice]
    notices: list[Notice]


@dataclass
class Trend:
    """For each subject's id and each metric, a value an epoch. The whole selection's id is empty."""

    epochs: list[int]
    series: dict[str, dict[str, list[float | None]]] = field(default_factory=dict)
    # For each subject, the positions in `epochs` at which it has too few samples.
    unreliable: dict[str, list[int]] = field(default_factory=dict)


def hardware(table: Table, by: str, whole: Mapping[str, float], whole_source: MetricSource) -> Hardware:
    cost = _cost_of(table.rows)
    rows = _subjects(table, cost)
    if not any(key != "samples" for row in rows for key in row.metrics):
        rows = []
    run = _whole_subject(whole)
    keys = {key for subject in (*rows, *filter(None, [run])) for key in subject.metrics}
    described = {column.key: column for column in table.columns}
    in_order = [key for key in dict.fromkeys([*METRICS, *described]) if key in keys]
    gauges = [_gauge(described.get(key) or describe(key, whole_source)) for key in in_order]
    missing = [
        Notice(section, how, "info")
        for section, (wanted, how) in _SECTIONS.items()
        if keys.isdisjoint(wanted)
    ]
    if rows and run is None:
        text = "For the whole run's figures, add the summary report: tasks nest, so they cannot be added up."
        missing.append(Notice("whole", text, "info"))
    left_out = max(len(rows) - MOST_ROWS, 0)
    return Hardware(by, gauges, run, rows[:MOST_ROWS], left_out, cost, missing, table.notices)


def trend(overall: Table, epochs: Mapping[int, tuple[Table, Mapping[str, float]]]) -> Trend:
    """Each epoch's figures come from its own sums."""
    cost = _cost_of(overall.rows)
    wanted = {"", *(subject.id for subject in _subjects(overall, cost)[:MOST_TREND_ROWS])}
    result = Trend(list(epochs))
    for position, (table, whole) in enumerate(epochs.values()):
        for subject in (*_subjects(table, cost), *filter(None, [_whole_subject(whole)])):
            if subject.id not in wanted:
                continue
            series = result.series.setdefault(subject.id, {})
            for key, value in subject.metrics.items():
                series.setdefault(key, [None] * len(epochs))[position] = value
            if subject.few_samples:
                result.unreliable.setdefault(subject.id, []).append(position)
    return result


def _cost_of(rows: Sequence[Row]) -> Cost:
    if any(row.total_s for row in rows):
        return "total_s"
    return "cycles" if not any(row.cpu_s for row in rows) and any(_cycles(row) for row in rows) else "cpu_s"


def _cycles(row: Row) -> float | None:
    return figures_of(row.metrics).get("cycles")


def _subjects(table: Table, cost: Cost) -> list[Subject]:
    numeric = {column.key for column in table.columns if column.unit != "text"}
    # The callers in a callstacks report have no figures of their own.
    rows = [row for row in table.rows if "Stack of" not in row.metrics]
    rows.sort(key=lambda row: -((_cycles(row) if cost == "cycles" else getattr(row, cost)) or 0))
    seen: Counter[str] = Counter()
    subjects = []
    for row, samples in zip(rows, sample_counts(rows), strict=True):
        figures = {key: value for key, value in figures_of(row.metrics).items() if key in numeric}
        if "llc_misses" in figures and row.total_s:
            figures["llc_miss_gb_per_s"] = figures["llc_misses"] * _CACHE_LINE_BYTES / row.total_s / 1e9
        identity = f"{row.domain or ''}/{row.name}"
        seen[identity] += 1
        subjects.append(_subject(f"{seen[identity]}/{identity}", row, figures, samples))
    return subjects


def _whole_subject(whole: Mapping[str, float]) -> Subject | None:
    figures = {key: value for key, value in whole.items() if key in METRICS and key not in _NOT_HARDWARE}
    if not figures.keys() - {"samples"}:
        return None
    row = Row("Whole run", total_s=whole.get("elapsed_s"), cpu_s=whole.get("cpu_s"))
    return _subject("", row, figures, figures.get("samples"))


def _subject(id: str, row: Row, figures: dict[str, float], samples: float | None) -> Subject:
    few = samples is not None and round(samples) < FEWEST_SAMPLES
    flags, doubts = flags_of(figures), doubts_of(figures)
    if few:
        about = "" if "samples" in figures else "about "
        text = f"These figures rest on {about}{samples:.0f} sample(s), too few to trust. Profile for longer."
        flags, doubts = [], [Doubt(tuple(figures), text)]
    return Subject(
        id, row.name, row.domain, row.role, row.count, row.total_s, row.cpu_s, figures, flags, doubts, few
    )


def _gauge(column: Column) -> Gauge:
    section = next((name for name, (keys, _) in _SECTIONS.items() if column.key in keys), None)
    metric = METRICS.get(column.key)
    return Gauge(
        **vars(column),
        section=section,
        threshold=metric.threshold if metric else None,
        parent=metric.parent if metric else None,
        advice=metric.advice if metric else "",
    )
