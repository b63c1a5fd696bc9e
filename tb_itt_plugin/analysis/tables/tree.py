"""The top-down tree of calls, under the threads that made them."""

from collections.abc import Container
from typing import Any

from tb_itt_plugin.analysis.tables.reports.tree import report_tree
from tb_itt_plugin.analysis.tables.rows import TreeNode, with_totals
from tb_itt_plugin.model.arrays.columns import column
from tb_itt_plugin.model.labels import Named, Role
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.calls import path_times
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.timeline.tracks import tracks_by_id
from tb_itt_plugin.store.remembering import TABLES


def call_tree(selection: Selection) -> list[TreeNode]:
    records, run = path_times(selection), selection.run
    if not records:
        return report_tree(run.reports) if selection.is_whole_run else []
    tree, threads = PathTree(run), {}
    for id, track in tracks_by_id(run).items():
        name = f"rank {track.rank}: {track.name}" if len(run.ranks) > 1 else track.name
        threads[id] = Named(name, track.process, None)
    for record in records:
        node = tree.place(threads[record.track], record.stem)
        node.count = (node.count or 0) + record.calls
        if record.self_s is None:
            node.total_s += record.total_s
        else:
            node.self_s = (node.self_s or 0) + record.self_s
        if (own := record.slowest) and (not node.slowest or _length_ns(own) > _length_ns(node.slowest)):
            node.slowest = own
    return with_totals(tree.nodes)


def _length_ns(span: Span) -> int:
    return span.end_ns - span.start_ns


@TABLES
def _paths(run: Run) -> list[list[Any]]:
    """Lists are read several times faster than arrays."""
    return [column(run.paths, name).tolist() for name in ("parent", "name", "domain", "role")]


class PathTree:
    """Merges call paths that differ only in shapes or in the thread's number, or in the paths that are `skipped`."""

    def __init__(self, run: Run, skipped: Container[int] = ()) -> None:
        (self._parents, self._names, self._domains, self._roles), self._skipped = _paths(run), skipped
        self.nodes: list[TreeNode] = []
        self._by_name: dict[tuple[int, str, str | None], int] = {}
        self._by_path: dict[tuple[int, int], int] = {}

    def place(self, thread: Named, path: int) -> TreeNode:
        root, unplaced = self._child(-1, thread.name, thread.domain, thread.role), []
        while path >= 0 and (root, path) not in self._by_path:
            unplaced.append(path)
            path = self._parents[path]
        index = self._by_path.get((root, path), root)
        for path in reversed(unplaced):
            if path not in self._skipped:
                index = self._child(index, self._names[path], self._domains[path], self._roles[path])
            self._by_path[root, path] = index
        return self.nodes[index]

    def _child(self, parent: int, name: str, domain: str | None, role: Role | None) -> int:
        index = self._by_name.setdefault((parent, name, domain), len(self.nodes))
        if index == len(self.nodes):
            self.nodes.append(TreeNode(name, domain, role, parent, None, 0, None))
        return index
