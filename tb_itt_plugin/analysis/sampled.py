"""CPU time and hardware events for tables' rows, from samples."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from tb_itt_plugin.analysis.call_rows import RowKey, key_of
from tb_itt_plugin.analysis.groupings import CALL_GROUPINGS
from tb_itt_plugin.analysis.rows import Row
from tb_itt_plugin.analysis.selection import SELECTED, Selection
from tb_itt_plugin.model.metrics import metrics_from_events
from tb_itt_plugin.model.recording import CPU_NS

_SUMS = "event, spin, sum(samples)::BIGINT AS samples, sum(weight) AS weight"


@dataclass
class Sampled:
    """The samples of one row."""

    weights: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    samples: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    spin_ns: float = 0

    def add(self, record: dict[str, Any]) -> None:
        self.weights[record["event"]] += record["weight"]
        self.samples[record["event"]] += record["samples"]
        if record["spin"] and record["event"] == CPU_NS:
            self.spin_ns += record["weight"]

    def fill(self, row: Row) -> None:
        row.metrics["samples"] = self.samples.get(CPU_NS) or max(self.samples.values())
        if cpu_ns := self.weights.get(CPU_NS):
            row.cpu_s = cpu_ns / 1e9
            row.metrics["spin_pct"] = 100 * self.spin_ns / cpu_ns
            if row.total_s:
                row.metrics["cores_used"] = row.cpu_s / row.total_s
        row.metrics |= metrics_from_events(
            {event: count for event, count in self.weights.items() if event != CPU_NS}
        )


def sampled_calls(selection: Selection, by: str) -> dict[RowKey, Sampled]:
    """A task's samples include those of the tasks inside it, once each."""
    grouping = CALL_GROUPINGS[by]
    if by == "thread":
        return _gather(
            selection, f"SELECT {grouping.key}, {_SUMS} FROM named_samples WHERE {SELECTED} GROUP BY ALL"
        )
    return _gather(
        selection,
        f"""
        WITH own AS (SELECT node, epoch, {_SUMS} FROM named_samples WHERE {SELECTED} GROUP BY ALL),
        inherited AS (
            SELECT name, domain, role, facts, false AS echoes, own.* EXCLUDE (node)
            FROM own JOIN lineage USING (node) JOIN paths ON paths.node = ancestor WHERE outermost AND role <> 'epoch'
            UNION ALL
            -- Call paths do not tell epochs apart.
            SELECT name, domain, role, facts, false, own.* EXCLUDE (node)
            FROM own JOIN (SELECT DISTINCT * EXCLUDE (label, notes) FROM labels WHERE role = 'epoch') ON number = epoch
        )
        SELECT {grouping.key}, {_SUMS} FROM inherited WHERE {grouping.where} GROUP BY ALL
        """,
    )


def sampled_functions(selection: Selection) -> dict[RowKey, Sampled]:
    return _gather(
        selection,
        f"""SELECT function AS row_name, library AS row_domain, '' AS row_variant, {_SUMS}
        FROM named_samples WHERE {SELECTED} GROUP BY ALL""",
    )


def sampled_steps(selection: Selection) -> dict[int, Sampled]:
    steps: dict[int, Sampled] = defaultdict(Sampled)
    query = (
        f"SELECT step, {_SUMS} FROM sample_steps JOIN named_steps USING (step) WHERE {SELECTED} GROUP BY ALL"
    )
    for record in selection.records(query):
        steps[record["step"]].add(record)
    return steps


def sampled_whole(selection: Selection) -> Sampled | None:
    whole = Sampled()
    for record in selection.records(f"SELECT {_SUMS} FROM named_samples WHERE {SELECTED} GROUP BY ALL"):
        whole.add(record)
    return whole if whole.samples else None


def _gather(selection: Selection, query: str) -> dict[RowKey, Sampled]:
    rows: dict[RowKey, Sampled] = defaultdict(Sampled)
    for record in selection.records(query):
        rows[key_of(record)].add(record)
    return rows
