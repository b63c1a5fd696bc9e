"""The top-down tree of calls, under the threads that made them."""

from typing import Any

from tb_itt_plugin.analysis.tables import reports
from tb_itt_plugin.analysis.tables.call_rows import TOTALS, slowest_of
from tb_itt_plugin.analysis.tables.rows import TreeNode
from tb_itt_plugin.runs.selection import SELECTED, Selection


def call_tree(selection: Selection) -> list[TreeNode]:
    records = selection.records(
        f"""SELECT track, rank, process, thread, stem, {TOTALS}, sum(total_ns) AS total_ns
        FROM {selection.rollup}_calls WHERE {SELECTED} GROUP BY ALL ORDER BY track, stem"""
    )
    if not records:
        return reports.report_tree(selection.run.reports) if selection.is_whole_run else []
    builder = _Builder(selection)
    for record in records:
        builder.add(record)
    return builder.finished()


class _Builder:
    """Merges call paths that differ only in shapes or in the thread's number."""

    def __init__(self, selection: Selection) -> None:
        self._paths = selection.run.paths
        self._several_ranks = len(selection.run.ranks) > 1
        self._nodes: list[TreeNode] = []
        self._by_name: dict[tuple[int, str, str | None], int] = {}
        self._by_path: dict[tuple[int, int], int] = {}

    def add(self, record: dict[str, Any]) -> None:
        thread = f"rank {record['rank']}: {record['thread']}" if self._several_ranks else record["thread"]
        node = self._nodes[self._place(self._child(-1, thread, record["process"], None), record["stem"])]
        node.count = (node.count or 0) + record["count"]
        if record["self_ns"] is None:
            node.total_s += record["total_ns"] / 1e9
        else:
            node.self_s = (node.self_s or 0) + record["self_ns"] / 1e9
        candidates = [call for call in (node.slowest, slowest_of(record)) if call]
        node.slowest = max(candidates, key=lambda call: call.end_ns - call.start_ns, default=None)

    def finished(self) -> list[TreeNode]:
        """Totals are built from self times, so they hold where only a part of a call is selected."""
        for node in reversed(self._nodes):
            node.total_s += node.self_s or 0
            if node.parent >= 0:
                self._nodes[node.parent].total_s += node.total_s
        return self._nodes

    def _place(self, root: int, path: int) -> int:
        paths, unplaced = self._paths, []
        while path >= 0 and (root, path) not in self._by_path:
            unplaced.append(path)
            path = int(paths["parent"][path])
        index = self._by_path.get((root, path), root)
        for path in reversed(unplaced):
            index = self._child(
                index, paths["name"][path], paths["domain"][path] or None, paths["role"][path]
            )
            self._by_path[root, path] = index
        return index

    def _child(self, parent: int, name: str, domain: str | None, role: str | None) -> int:
        if (parent, name, domain) not in self._by_name:
            self._by_name[parent, name, domain] = len(self._nodes)
            self._nodes.append(TreeNode(name, domain, role, parent, None, 0, None))
        return self._by_name[parent, name, domain]
