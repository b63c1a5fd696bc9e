"""What ops and modules were doing: arithmetic, traffic, call sites, reorders and backward time."""

from typing import Any

from tb_itt_plugin.analysis.tables.call_rows import RowKey, key_of
from tb_itt_plugin.analysis.tables.groupings import CALL_GROUPINGS, KEY
from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.model.labels import BACKWARD_NODE
from tb_itt_plugin.model.recording import Roofs
from tb_itt_plugin.runs.selection import SELECTED, Selection

# About what Python, the dispatcher and autograd take for one op.
_DISPATCH_S = 4e-6


def add_work(selection: Selection, by: str, rows: dict[RowKey, Row]) -> None:
    grouping = CALL_GROUPINGS[by]
    has_cost = f"{grouping.outermost} AND bytes NOT NULL"
    # A described step is slower, so its times serve only where no other step has these shapes.
    sums = ", ".join(
        f"sum({amount} * {count}) FILTER ({has_cost}) AS {kind}_{amount}"
        for kind, count in (("timed", "timed_count"), ("all", "count"))
        for amount in ("flops", "bytes", "kernels")
    )
    records = selection.records(
        f"""SELECT {grouping.key}, {sums},
            sum(timed_ns) FILTER ({has_cost}) AS timed_ns, sum(total_ns) FILTER ({has_cost}) AS all_ns,
            sum(allocated_bytes * count) FILTER ({grouping.outermost}) AS allocated_bytes,
            bool_and(facts <> '{{}}') AS is_whole,
            arg_max(source, (total_ns, source)) FILTER (source NOT NULL) AS source,
            arg_max(implementation, (total_ns, implementation)) FILTER (implementation NOT NULL) AS implementation
        FROM {selection.rollup}_calls WHERE {grouping.where} AND {SELECTED}
        GROUP BY {KEY} HAVING bool_or(facts <> '{{}}')"""
    )
    for record in records:
        metrics = _rates(record, selection.run.roofs)
        # A sum over some of the calls would pass for that of all.
        if record["is_whole"]:
            metrics |= {"flops": record["all_flops"] or None, "allocated_bytes": record["allocated_bytes"]}
        if by in ("op", "shape"):
            metrics |= {key: record[key] for key in ("source", "implementation")}
        rows[key_of(record)].metrics |= {key: value for key, value in metrics.items() if value is not None}
    _add_primitives(selection, by, rows)
    if by == "module":
        _add_backward(selection, rows)


def _rates(record: dict[str, Any], roofs: Roofs | None) -> dict[str, Any]:
    kind = "timed" if record["timed_ns"] else "all"
    flops, moved_bytes, kernels, time_ns = (
        record[f"{kind}_{key}"] for key in ("flops", "bytes", "kernels", "ns")
    )
    if not time_ns:
        return {}
    rates: dict[str, Any] = {"gb_per_s": moved_bytes / time_ns}
    if flops:
        rates |= {"gflop_per_s": flops / time_ns, "flop_per_byte": flops / moved_bytes}
    return rates | {"bound": bound_of(flops, moved_bytes, kernels, roofs)}


def bound_of(flops: float | None, moved_bytes: float, kernels: float, roofs: Roofs | None) -> str | None:
    if roofs is None or flops is None:
        return None
    compute_s, memory_s = flops / roofs.flop_per_s, moved_bytes / roofs.bytes_per_s
    if max(compute_s, memory_s) < kernels * _DISPATCH_S:
        return "overhead"
    return "compute" if compute_s >= memory_s else "memory"


def _add_primitives(selection: Selection, by: str, rows: dict[RowKey, Row]) -> None:
    grouping = CALL_GROUPINGS[by]
    records = selection.records(
        f"""WITH own AS (
            SELECT node, sum(total_ns) FILTER (name = 'reorder' AND domain LIKE '%execute') AS reorder_ns,
                   sum(count) FILTER (domain LIKE '%create') AS creations
            FROM {selection.rollup}_calls
            WHERE role = 'primitive' AND outermost AND NOT echoes AND {SELECTED} GROUP BY node
        )
        SELECT {grouping.key}, coalesce(sum(reorder_ns), 0) / 1e9 AS reorder_s,
               coalesce(sum(creations), 0)::BIGINT AS primitives_created
        FROM (SELECT *, false AS echoes FROM own JOIN lineage USING (node) JOIN paths ON paths.node = ancestor)
        WHERE outermost AND role <> 'primitive' AND {grouping.where} GROUP BY {KEY}"""
    )
    for record in records:
        if row := rows.get(key_of(record)):
            row.metrics |= {key: record[key] for key in ("reorder_s", "primitives_created")}


def _add_backward(selection: Selection, rows: dict[RowKey, Row]) -> None:
    """A module's backward time includes that of the modules that it calls."""
    times_s = dict(
        selection.rows(
            f"""WITH own AS (
                SELECT module, sum(total_ns) AS total_ns FROM {selection.rollup}_calls
                WHERE starts_with(name, $node) AND starts_backward AND {SELECTED} GROUP BY module
            ), within AS (
                SELECT DISTINCT called.name AS module, caller.name AS caller
                FROM lineage JOIN paths called USING (node) JOIN paths caller ON caller.node = ancestor
                WHERE called.role = 'module' AND caller.role = 'module'
            )
            SELECT caller, sum(total_ns) / 1e9 FROM own JOIN within USING (module) GROUP BY caller""",
            node=BACKWARD_NODE,
        )
    )
    for row in rows.values():
        if row.name in times_s:
            row.metrics["backward_s"] = times_s[row.name]
