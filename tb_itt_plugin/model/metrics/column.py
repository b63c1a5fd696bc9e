"""A metric as a table shows it."""

from dataclasses import dataclass
from typing import Literal

# "text" is not a number; "" is a number without a unit.
Unit = Literal["s", "%", "count", "bytes", "GB/s", "GFLOP/s", "Hz", "cores", "text", ""]
MetricSource = Literal["vtune", "counters", "sampling", "clocks", "framework", "estimated"]


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    unit: Unit
    help: str
    source: MetricSource
