"""Rows of calls, totals and percentiles, from the rollups."""

from typing import Any

from tb_itt_plugin.analysis.tables.groupings import KEY, Grouping
from tb_itt_plugin.analysis.tables.rows import Row, seconds
from tb_itt_plugin.model.spans import SliceRef
from tb_itt_plugin.runs.selection import SELECTED, Selection

RowKey = tuple[str, str, str]

TOTALS = """
    sum(count)::BIGINT AS count, sum(self_ns) AS self_ns,
    arg_max({'start_ns': start_ns, 'end_ns': start_ns + max_ns, 'track': track, 'depth': depth}, (max_ns, -start_ns))
        FILTER (timed_count > 0) AS slowest
"""


def call_rows(selection: Selection, grouping: Grouping) -> dict[RowKey, Row]:
    records = selection.records(
        f"""
        SELECT {grouping.key}, min(role) AS role, {TOTALS},
               sum(total_ns) FILTER ({grouping.outermost}) AS total_ns,
               sum(timed_ns) / nullif(sum(timed_count), 0) AS mean_ns
        FROM {selection.rollup}_calls WHERE {grouping.where} AND {SELECTED} GROUP BY {KEY}
        """
    )
    rows = {key_of(record): _row(record) for record in records}
    for record in _percentiles(selection, grouping):
        row = rows[key_of(record)]
        row.p50_s, row.p95_s = seconds(record["p50_ns"]), seconds(record["p95_ns"])
    return rows


def key_of(record: dict[str, Any]) -> RowKey:
    return record["row_name"], record["row_domain"], record["row_variant"]


def slowest_of(record: dict[str, Any]) -> SliceRef | None:
    return SliceRef(**record["slowest"]) if record["slowest"] else None


def _row(record: dict[str, Any]) -> Row:
    slowest = slowest_of(record)
    return Row(
        name=record["row_name"],
        domain=record["row_domain"] or None,
        role=record["role"],
        count=record["count"],
        total_s=seconds(record["total_ns"]),
        self_s=seconds(record["self_ns"]),
        mean_s=seconds(record["mean_ns"]),
        max_s=seconds(slowest.end_ns - slowest.start_ns) if slowest else None,
        slowest=slowest,
    )


def _percentiles(selection: Selection, grouping: Grouping) -> list[dict[str, Any]]:
    """By nearest rank. Each is a real call's duration, at most 1% above the exact percentile."""
    return selection.records(
        f"""
        WITH chosen AS (
            SELECT label, track, bucket, sum(count) AS count, max(max_ns) AS max_ns
            FROM {selection.rollup}_durations WHERE {SELECTED} GROUP BY ALL
        ), buckets AS (
            SELECT {grouping.key}, bucket, sum(count) AS count, max(max_ns) AS max_ns
            FROM chosen JOIN labels USING (label) JOIN threads USING (track) WHERE {grouping.where} GROUP BY ALL
        ), ranked AS (
            SELECT *, sum(count) OVER (PARTITION BY {KEY} ORDER BY bucket) AS reached,
                   sum(count) OVER (PARTITION BY {KEY}) AS calls
            FROM buckets
        )
        SELECT {KEY}, min(max_ns) FILTER (reached * 100 >= calls * 50) AS p50_ns,
               min(max_ns) FILTER (reached * 100 >= calls * 95) AS p95_ns
        FROM ranked GROUP BY {KEY}
        """
    )
