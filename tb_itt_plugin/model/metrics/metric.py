"""What is known of a metric that has a stable key."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

# "text" is not a number; "" is a number without a unit.
Unit = Literal["s", "%", "count", "bytes", "GB/s", "GFLOP/s", "Hz", "cores", "text", ""]
MetricSource = Literal["vtune", "counters", "sampling", "clocks", "framework", "estimated"]
# Of the Hardware view.
Section = Literal["top_down", "vectors", "cores", "memory"]


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    unit: Unit
    help: str
    source: MetricSource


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
    section: Section | None = None
    # For what is read after each step: how the readings of one step combine.
    per_step: Literal["sum", "max"] | None = None
