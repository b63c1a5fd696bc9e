"""The shapes that tables and trees take, whatever they were computed from."""

from dataclasses import dataclass, field

from tb_itt_plugin.model.metrics import Column
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.spans import SliceRef

GROUPINGS = ("task", "op", "scope", "module", "shape", "function", "thread", "step")


@dataclass
class Row:
    name: str
    domain: str | None = None
    role: str | None = None
    count: int | None = None
    total_s: float | None = None
    self_s: float | None = None
    cpu_s: float | None = None
    mean_s: float | None = None
    p50_s: float | None = None
    p95_s: float | None = None
    max_s: float | None = None
    slowest: SliceRef | None = None
    metrics: dict[str, float | str | None] = field(default_factory=dict)


@dataclass
class Table:
    rows: list[Row]
    columns: list[Column] = field(default_factory=list)
    summary: dict[str, float | str | None] = field(default_factory=dict)
    steps: int = 0
    steps_with_ops: int = 0
    notices: list[Notice] = field(default_factory=list)


@dataclass
class TreeNode:
    name: str
    domain: str | None
    role: str | None
    parent: int  # An earlier index, or -1 for a root.
    count: int | None
    total_s: float
    self_s: float | None
    slowest: SliceRef | None = None


def seconds(time_ns: float | None) -> float | None:
    return None if time_ns is None else time_ns / 1e9
