"""CPU time, kinds of instruction and hardware events for tables' rows, from samples."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from tb_itt_plugin.analysis.tables.call_rows import RowKey, key_of
from tb_itt_plugin.analysis.tables.groupings import CALL_GROUPINGS, KEY
from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.model.metrics import WIDTH_KEYS, metrics_from_events
from tb_itt_plugin.model.recording import CPU_NS, KERNEL_WORK
from tb_itt_plugin.runs.selection import SELECTED, Selection

_SUMS = "event, spin, work, sum(samples)::BIGINT AS samples, sum(weight) AS weight"
_WIDTHS = dict(zip(("scalar", "128", "256", "512", "amx"), WIDTH_KEYS, strict=True))
# With fewer, a share of one half has a standard error of more than eleven points.
_LEAST_SAMPLES = 20


@dataclass
class Sampled:
    """The samples of one row."""

    weights: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    samples: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    spin_ns: float = 0
    # Outside spinning.
    work_ns: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, record: dict[str, Any]) -> None:
        self.weights[record["event"]] += record["weight"]
        self.samples[record["event"]] += record["samples"]
        if record["event"] == CPU_NS and record["spin"]:
            self.spin_ns += record["weight"]
        elif record["event"] == CPU_NS and record["work"]:
            self.work_ns[record["work"]] += record["weight"]

    def fill(self, row: Row, wall_s: float | None) -> None:
        row.metrics["samples"] = self.samples.get(CPU_NS) or max(self.samples.values())
        if cpu_ns := self.weights.get(CPU_NS):
            row.cpu_s = cpu_ns / 1e9
            row.metrics["spin_pct"] = 100 * self.spin_ns / cpu_ns
            if wall_s:
                row.metrics["cores_used"] = row.cpu_s / wall_s
        row.metrics |= metrics_from_events(
            {event: count for event, count in self.weights.items() if event != CPU_NS}
        )


class Sampler:
    """Fills rows. From our own sampler, whose rate is known, it withholds what rests on too few samples."""

    def __init__(self, selection: Selection) -> None:
        self.whole = Sampled()
        for record in selection.records(
            f"SELECT {_SUMS} FROM {selection.rollup}_samples WHERE {SELECTED} GROUP BY ALL"
        ):
            self.whole.add(record)
        infos = selection.run.shown.infos
        self._events = {event for info in infos for event in info.sampled_events}
        cpus = [info.setup.get("Usable CPUs") for info in infos]
        self._most_cores = max((count for count in cpus if isinstance(count, int)), default=math.inf)
        self._interval_s = None
        if any(info.sample_period_ns for info in infos) and self.whole.samples.get(CPU_NS):
            self._interval_s = self.whole.weights[CPU_NS] / self.whole.samples[CPU_NS] / 1e9

    def fill(self, row: Row, sampled: Sampled | None, wall_s: float | None) -> None:
        """`wall_s` is the time in which the row could have been sampled, where it has one."""
        if self._interval_s is None:
            if sampled:
                sampled.fill(row, wall_s)
            return
        count = sampled.samples[CPU_NS] if sampled else 0
        if sampled and count >= _LEAST_SAMPLES:
            sampled.weights |= {event: 0 for event in self._events if event not in sampled.weights}
            sampled.fill(row, wall_s)
            row.metrics |= _work_shares(sampled, self._interval_s)
            # By chance a row can draw more samples than the machine had time for.
            if wall_s and row.cpu_s and row.cpu_s > wall_s * self._most_cores:
                row.cpu_s, row.metrics["cores_used"] = wall_s * self._most_cores, float(self._most_cores)
            return
        cpu_s = sampled.weights[CPU_NS] / 1e9 if sampled else 0
        # Few samples in a long time are a measurement too: the cores were idle.
        if wall_s and wall_s >= _LEAST_SAMPLES * self._interval_s:
            row.cpu_s, row.metrics["cores_used"] = cpu_s, cpu_s / wall_s
        elif row.total_s is None and count:
            row.cpu_s = cpu_s
        if count or row.cpu_s is not None:
            row.metrics["samples"] = count


def _work_shares(sampled: Sampled, interval_s: float) -> dict[str, float]:
    if not sampled.work_ns:
        return {}
    decoded = {work: time_ns for work, time_ns in sampled.work_ns.items() if work != KERNEL_WORK}
    shares = {"kernel_pct": 100 * sampled.work_ns.get(KERNEL_WORK, 0) / sampled.weights[CPU_NS]}
    decoded_ns = sum(decoded.values())
    if decoded_ns < _LEAST_SAMPLES * interval_s * 1e9:
        return shares
    shares |= dict.fromkeys(
        (*WIDTH_KEYS, "vector_arithmetic_pct", "vector_move_pct", "scalar_arithmetic_pct"), 0.0
    )
    for work, time_ns in decoded.items():
        width, _, kind = work.partition(" ")
        for key in (_WIDTHS.get(width), f"{'scalar' if width == 'scalar' else 'vector'}_{kind}_pct"):
            if key in shares:
                shares[key] += 100 * time_ns / decoded_ns
    return shares


def sampled_calls(selection: Selection, by: str) -> dict[RowKey, Sampled]:
    """A task's samples include those of the tasks inside it, once each."""
    grouping = CALL_GROUPINGS[by]
    if by == "thread":
        return _gather(
            selection,
            f"SELECT {grouping.key}, {_SUMS} FROM {selection.rollup}_samples WHERE {SELECTED} GROUP BY ALL",
        )
    # Call paths do not tell epochs apart.
    of_epochs = f"""UNION ALL
        SELECT name, domain, role, facts, false, sums.* EXCLUDE (epoch)
        FROM (SELECT epoch, {_SUMS} FROM named_samples WHERE {SELECTED} GROUP BY ALL) sums
        JOIN (SELECT DISTINCT * EXCLUDE (label, notes) FROM labels WHERE role = 'epoch') ON number = epoch"""
    return _gather(
        selection,
        f"""
        WITH own AS (SELECT node, {_SUMS} FROM {selection.rollup}_samples WHERE {SELECTED} GROUP BY ALL),
        -- Under TensorFlow, a pool's threads run primitives that are not inside the step's task.
        charged AS (
            FROM own UNION ALL
            SELECT own_node, {_SUMS} FROM {selection.rollup}_samples
            WHERE own_node >= 0 AND NOT echoes AND {SELECTED} GROUP BY ALL
        ),
        inherited AS (
            SELECT name, domain, role, facts, false AS echoes, charged.* EXCLUDE (node)
            FROM charged JOIN lineage USING (node) JOIN paths ON paths.node = ancestor
            WHERE outermost AND role <> 'epoch'
            {of_epochs if by == "task" else ""}
        )
        SELECT {grouping.key}, {_SUMS} FROM inherited WHERE {grouping.where} GROUP BY ALL
        """,
    )


def sampled_wall_s(selection: Selection, by: str) -> dict[RowKey, float]:
    """Each row's time in the processes that were sampled, which loader workers are not."""
    grouping = CALL_GROUPINGS[by]
    records = selection.records(
        f"""SELECT {grouping.key}, sum(total_ns) / 1e9 AS wall_s FROM {selection.rollup}_calls
        WHERE is_sampled AND kind = 'thread' AND {grouping.outermost} AND {grouping.where} AND {SELECTED}
        GROUP BY {KEY}"""
    )
    return {key_of(record): record["wall_s"] for record in records}


def sampled_functions(selection: Selection, task: str | None = None) -> dict[RowKey, Sampled]:
    """Of everything, or inside the tasks of one name."""
    inside = """node IN (FROM inside) OR own_node IN (FROM inside)"""
    return _gather(
        selection,
        f"""WITH inside AS (SELECT lineage.node FROM lineage JOIN paths ON paths.node = ancestor WHERE name = $task)
        SELECT function AS row_name, library AS row_domain, '' AS row_variant, {_SUMS}
        FROM {selection.rollup}_samples WHERE {SELECTED} AND ($task::TEXT IS NULL OR {inside}) GROUP BY ALL""",
        task=task,
    )


def hottest_functions(selection: Selection, by: str) -> dict[RowKey, str]:
    """For each row, the function that most of its CPU time outside spinning and the kernel is in."""
    grouping = CALL_GROUPINGS[by]
    records = selection.records(
        f"""WITH own AS (
            SELECT node, function, sum(weight) AS weight FROM {selection.rollup}_samples
            WHERE event = '{CPU_NS}' AND NOT spin AND work IS DISTINCT FROM '{KERNEL_WORK}' AND {SELECTED} GROUP BY ALL
        ), by_row AS (
            SELECT {grouping.key}, function, sum(weight) AS weight
            FROM (SELECT *, false AS echoes FROM own JOIN lineage USING (node) JOIN paths ON paths.node = ancestor)
            WHERE outermost AND {grouping.where} GROUP BY ALL
        )
        SELECT {KEY}, arg_max(function, (weight, function)) AS function FROM by_row GROUP BY ALL"""
    )
    return {key_of(record): record["function"] for record in records}


def main_callers(selection: Selection) -> dict[tuple[str, str], str]:
    """For each function and library, the innermost task that most of its CPU time is in."""
    rows = selection.rows(
        f"""SELECT function, library, arg_max(name, (weight, name)) FROM (
            SELECT function, library, name, sum(weight) AS weight
            FROM {selection.rollup}_samples JOIN paths USING (node)
            WHERE event = '{CPU_NS}' AND {SELECTED} GROUP BY ALL
        ) GROUP BY ALL"""
    )
    return {(function, library): name for function, library, name in rows}


def sampled_steps(selection: Selection) -> dict[int, Sampled]:
    steps: dict[int, Sampled] = defaultdict(Sampled)
    query = f"""SELECT step, {_SUMS} FROM (SELECT *, NULL AS work FROM sample_steps) JOIN named_steps USING (step)
        WHERE {SELECTED} GROUP BY ALL"""
    for record in selection.records(query):
        steps[record["step"]].add(record)
    return dict(steps)


def sampled_epochs(selection: Selection) -> dict[int, Sampled]:
    epochs: dict[int, Sampled] = defaultdict(Sampled)
    for record in selection.records(
        f"SELECT epoch, {_SUMS} FROM named_samples WHERE {SELECTED} GROUP BY ALL"
    ):
        epochs[record["epoch"]].add(record)
    return dict(epochs)


def _gather(selection: Selection, query: str, **parameters: Any) -> dict[RowKey, Sampled]:
    rows: dict[RowKey, Sampled] = defaultdict(Sampled)
    for record in selection.records(query, **parameters):
        rows[key_of(record)].add(record)
    return dict(rows)
