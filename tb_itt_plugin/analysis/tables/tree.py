"""The top-down tree of calls, under the threads that made them."""

from tb_itt_plugin.analysis.tables.report_tree import report_tree
from tb_itt_plugin.analysis.tables.rows import TreeNode, with_totals
from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.runs.calls import PathTimes, path_times
from tb_itt_plugin.runs.selection import Selection


def call_tree(selection: Selection) -> list[TreeNode]:
    records = path_times(selection)
    if not records:
        return report_tree(selection.run.reports) if selection.is_whole_run else []
    builder = _Builder(selection)
    for record in records:
        builder.add(record)
    return with_totals(builder.nodes)


class _Builder:
    """Merges call paths that differ only in shapes or in the thread's number."""

    def __init__(self, selection: Selection) -> None:
        self._paths = selection.run.paths
        self._several_ranks = len(selection.run.ranks) > 1
        self.nodes: list[TreeNode] = []
        self._by_name: dict[tuple[int, str, str | None], int] = {}
        self._by_path: dict[tuple[int, int], int] = {}

    def add(self, record: PathTimes) -> None:
        thread = f"rank {record.rank}: {record.thread}" if self._several_ranks else record.thread
        node = self.nodes[self._place(self._child(-1, thread, record.process, None), record.stem)]
        node.count = (node.count or 0) + record.count
        if record.self_s is None:
            node.total_s += record.total_s
        else:
            node.self_s = (node.self_s or 0) + record.self_s
        candidates = [call for call in (node.slowest, record.slowest) if call]
        node.slowest = max(candidates, key=lambda call: call.end_ns - call.start_ns, default=None)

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

    def _child(self, parent: int, name: str, domain: str | None, role: Role | None) -> int:
        if (parent, name, domain) not in self._by_name:
            self._by_name[parent, name, domain] = len(self.nodes)
            self.nodes.append(TreeNode(name, domain, role, parent, None, 0, None))
        return self._by_name[parent, name, domain]
