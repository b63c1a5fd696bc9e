"""The top-down tree of calls, under the threads that made them."""

from collections.abc import Container

from tb_itt_plugin.analysis.tables.report_tree import report_tree
from tb_itt_plugin.analysis.tables.rows import TreeNode, with_totals
from tb_itt_plugin.model.labels import Named
from tb_itt_plugin.runs.calls import path_times
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection


def call_tree(selection: Selection) -> list[TreeNode]:
    records, run = path_times(selection), selection.run
    if not records:
        return report_tree(run.reports) if selection.is_whole_run else []
    tree = PathTree(run)
    for record in records:
        thread = f"rank {record.rank}: {record.thread}" if len(run.ranks) > 1 else record.thread
        node = tree.place(Named(thread, record.process, None), record.stem)
        node.count = (node.count or 0) + record.count
        if record.self_s is None:
            node.total_s += record.total_s
        else:
            node.self_s = (node.self_s or 0) + record.self_s
        candidates = [call for call in (node.slowest, record.slowest) if call]
        node.slowest = max(candidates, key=lambda call: call.end_ns - call.start_ns, default=None)
    return with_totals(tree.nodes)


class PathTree:
    """Merges call paths that differ only in shapes or in the thread's number, or in the paths that are `skipped`."""

    def __init__(self, run: Run, skipped: Container[int] = ()) -> None:
        self._run, self._skipped = run, skipped
        self.nodes: list[TreeNode] = []
        self._by_name: dict[tuple[int, str, str | None], int] = {}
        self._by_path: dict[tuple[int, int], int] = {}

    def place(self, thread: Named, path: int) -> TreeNode:
        root, unplaced = self._child(-1, thread), []
        while path >= 0 and (root, path) not in self._by_path:
            unplaced.append(path)
            path = int(self._run.paths["parent"][path])
        index = self._by_path.get((root, path), root)
        for path in reversed(unplaced):
            if path not in self._skipped:
                index = self._child(index, self._run.named(path))
            self._by_path[root, path] = index
        return self.nodes[index]

    def _child(self, parent: int, own: Named) -> int:
        index = self._by_name.setdefault((parent, own.name, own.domain), len(self.nodes))
        if index == len(self.nodes):
            self.nodes.append(TreeNode(own.name, own.domain, own.role, parent, None, 0, None))
        return index
