"""Which hardware figures are past their thresholds, which are in doubt, and how rows make a whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.model.metrics.catalogue import FASTEST_CLOCK_GHZ, METRICS, TOP_DOWN_KEYS, WIDTH_KEYS
from tb_itt_plugin.model.metrics.metric import Ratio

Figures = Mapping[str, float]

# With fewer, a share of one half has a standard error of more than nine points.
FEWEST_SAMPLES = 30
# Reports do not say how often VTune sampled. Its longest default interval is 10 ms, or about 3e7 cycles.
_LONGEST_INTERVAL = {"cpu_s": 0.01, "cycles": 3e7}
_ROUNDING_PCT = 0.5
_LEAST_SCALAR_PCT = 10
_FROM_CPU_TIME = ("frequency_ghz", "useful_cores", "cores_used", "cpu_utilization_pct")

_TOP_LEVEL = tuple(key for key in TOP_DOWN_KEYS if METRICS[key].parent is None)
_MEMORY_LEVELS = tuple(key for key in TOP_DOWN_KEYS if METRICS[key].parent == "memory_bound_pct")
_PARTS_OF_A_WHOLE = {
    "The four top-level shares": _TOP_LEVEL,
    "Memory Bound and Core Bound": ("memory_bound_pct", "core_bound_pct"),
    "The memory levels": _MEMORY_LEVELS,
    "The vector widths": WIDTH_KEYS,
}


@dataclass(frozen=True)
class Doubt:
    keys: tuple[str, ...]
    text: str


def figures_of(metrics: Mapping[str, float | str | None]) -> dict[str, float]:
    return {key: value for key, value in metrics.items() if isinstance(value, (int, float))}


def flags_of(figures: Figures) -> list[str]:
    def counts(key: str | None) -> bool:
        """Whether neither it nor any measured ancestor is within its threshold."""
        if key is None:
            return True
        metric = METRICS[key]
        past = key not in figures or (metric.threshold is not None and figures[key] > metric.threshold)
        return past and counts(metric.parent)

    return [key for key in METRICS if key in figures and counts(key)]


def is_poorly_vectorised(figures: Figures) -> bool:
    """By VTune's counts of floating-point operations, where there are enough of them to matter."""
    scalar, *vectors = (figures.get(key, 0) for key in WIDTH_KEYS)
    is_counted = "samples" not in figures and any(key in figures for key in WIDTH_KEYS[1:])
    return is_counted and scalar > max(_LEAST_SCALAR_PCT, sum(vectors))


def doubts_of(figures: Figures, undercounted: bool) -> list[Doubt]:
    """`undercounted` says that other rows of the table cast doubt on its CPU times."""
    doubts = []
    for what, keys in _PARTS_OF_A_WHOLE.items():
        total = sum([figures[key] for key in keys if key in figures])
        if total > 100 + _ROUNDING_PCT:
            text = (
                f"{what} add up to {total:.0f}%, because their counters took turns or overlap. Read them as "
                "rough sizes, not as parts of a whole."
            )
            doubts.append(Doubt(tuple(key for key in keys if key in figures), text))
    from_cpu_time = tuple(key for key in _FROM_CPU_TIME if key in figures)
    if figures.get("frequency_ghz", 0) > FASTEST_CLOCK_GHZ:
        text = (
            f"VTune undercounted CPU time: it implies a {figures['frequency_ghz']:.0f} GHz clock. The cores "
            "were busier than they seem."
        )
        doubts.append(Doubt(from_cpu_time, text))
    elif undercounted and from_cpu_time:
        text = "VTune may have undercounted CPU time, and then the cores were busier than they seem."
        doubts.append(Doubt(from_cpu_time, text))
    return doubts


def sample_counts(rows: Sequence[Row]) -> list[float | None]:
    """Counted, or else estimated from the smallest step that the rows' cycles or CPU times take."""
    amounts = [
        figures_of(
            {"samples": row.metrics.get("samples"), "cycles": row.metrics.get("cycles"), "cpu_s": row.cpu_s}
        )
        for row in rows
    ]
    intervals = {
        key: min(longest, min((figures[key] for figures in amounts if figures.get(key)), default=longest))
        for key, longest in _LONGEST_INTERVAL.items()
    }

    def count(figures: Figures) -> float | None:
        if "samples" in figures:
            return figures["samples"]
        return next((figures[key] / intervals[key] for key in intervals if key in figures), None)

    return [count(figures) for figures in amounts]


def combined(rows: Sequence[Row]) -> dict[str, float]:
    """The figures of rows that share no time, such as threads or functions. Never tasks, which nest."""
    members = [figures_of({**row.metrics, "cpu_s": row.cpu_s}) for row in rows]
    weight = "cycles" if any("cycles" in figures for figures in members) else "cpu_s"
    whole = {}
    for key, metric in METRICS.items():
        having = [figures for figures in members if key in figures]
        value = None
        if metric.combine == "sum" and having:
            value = sum(figures[key] for figures in having)
        elif metric.combine == "share":
            value = _weighted_mean(having, key, weight)
        elif isinstance(metric.combine, Ratio):
            value = _ratio_of_sums(members, metric.combine)
            if value is None:  # The numerator was not exported, but the ratio and its denominator give it.
                value = _weighted_mean(having, key, metric.combine.denominator)
        if value is not None:
            whole[key] = value
    return whole


def _weighted_mean(members: Sequence[Figures], key: str, weight: str) -> float | None:
    total = sum(figures.get(weight, 0) for figures in members)
    return sum(figures[key] * figures.get(weight, 0) for figures in members) / total if total else None


def _ratio_of_sums(members: Sequence[Figures], ratio: Ratio) -> float | None:
    having = [figures for figures in members if ratio.numerator in figures and ratio.denominator in figures]
    below = sum(figures[ratio.denominator] for figures in having)
    return ratio.scale * sum(figures[ratio.numerator] for figures in having) / below if below else None
