"""What is known of a metric that has a stable key."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tb_itt_plugin.model.metrics.column import MetricSource, Unit


class Ratio(NamedTuple):
    numerator: str
    denominator: str
    scale: float = 1.0


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    unit: Unit
    help: str
    # How rows that share no time make one. A "share" is of the CPU's time, so it is weighted by cycles or CPU
    # time, which makes it a ratio of sums too. None: they cannot.
    combine: Literal["sum", "share"] | Ratio | None = None
    # A value is flagged above its threshold, and only if its parent is flagged or was not measured.
    threshold: float | None = None
    parent: str | None = None
    # What a flag means for the author of a model.
    advice: str = ""
    # Where it comes from, unless VTune gave it.
    source: MetricSource | None = None
