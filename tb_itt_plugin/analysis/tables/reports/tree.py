"""Call trees from VTune's top-down and callstacks reports. Their times are CPU time."""

from collections.abc import Iterator, Sequence

from tb_itt_plugin.analysis.tables.rows import TreeNode, with_totals
from tb_itt_plugin.model.recording import Report, ReportRow


def report_tree(reports: Sequence[Report]) -> list[TreeNode]:
    """Empty unless a report has callers and CPU time."""
    for grouping, build in (("call tree", _from_top_down), ("call stack", _from_stacks)):
        for report in reports:
            if report.grouping == grouping and any(row.cpu_s for row in report.rows):
                return with_totals(build(report.rows))
    return []


def _node(name: str, parent: int, self_s: float | None = 0.0) -> TreeNode:
    return TreeNode(name, None, None, parent, None, 0.0, self_s)


def _from_top_down(rows: list[ReportRow]) -> list[TreeNode]:
    nodes: list[TreeNode] = []
    path: list[int] = []
    for row in rows:
        del path[row.depth :]
        nodes.append(_node(row.name, path[-1] if path else -1, row.cpu_s))
        path.append(len(nodes) - 1)
    return nodes


def _from_stacks(rows: list[ReportRow]) -> list[TreeNode]:
    nodes = [_node("Total", -1)]
    children: dict[tuple[int, str], int] = {}
    for frames, cpu_s in _stacks(rows):
        at = 0
        for name in reversed(frames):
            parent, at = at, children.setdefault((at, name), len(nodes))
            if at == len(nodes):
                nodes.append(_node(name, parent))
        nodes[at].self_s = (nodes[at].self_s or 0) + cpu_s
    return nodes


def _stacks(rows: list[ReportRow]) -> Iterator[tuple[list[str], float]]:
    """Each stack, innermost frame first, with its time."""
    starts = [at for at, row in enumerate(rows) if row.depth == 0]
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
        function = rows[start]
        stacks: list[tuple[list[str], float]] = []
        for row in rows[start + 1 : stop]:
            if row.depth == 1:
                cpu_s = row.metrics.get("CPU Time")
                stacks.append(([function.name], cpu_s if isinstance(cpu_s, float) else 0))
            stacks[-1][0].append(row.name)
        yield from stacks or [([function.name], function.cpu_s or 0)]
