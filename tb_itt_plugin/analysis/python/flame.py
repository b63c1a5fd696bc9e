"""The tree of Python stacks, under the threads that were sampled."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from tb_itt_plugin.analysis.python.frames import Frames, source
from tb_itt_plugin.analysis.python.threads import BLOCKS, leading_threads, thread_title
from tb_itt_plugin.analysis.tables.python_functions import lack_of_stacks
from tb_itt_plugin.analysis.tables.rows import TreeNode
from tb_itt_plugin.model.arrays.columns import column
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.stacks import Origin, Place
from tb_itt_plugin.runs import stacks
from tb_itt_plugin.runs.selection import Selection

_MOST_NODES = 5000
# A loader starts new ones for each epoch.
_MOST_LISTED_WORKERS = 8


@dataclass
class PythonNode(TreeNode):
    """`domain` is a function's file and line."""

    origin: Origin | None = None
    """Null for a root."""
    place: Place | None = None
    """Of a root."""
    file: str | None = None
    samples: int = 0
    running_s: float = 0
    blocked_s: dict[str, float] = field(default_factory=dict)
    """By what it waited for. With `running_s` it makes `total_s`, as far as the thread's state is known."""


@dataclass
class PythonFlame:
    nodes: list[PythonNode]
    """The first root is the training thread. A rank's workers have one together, and one each if they are few."""
    notices: list[Notice]


def python_flame(selection: Selection, folded: bool) -> PythonFlame:
    if not stacks.has_stacks(selection.run):
        return PythonFlame([], lack_of_stacks(selection.run))
    frames, times = Frames(selection.run), stacks.stack_times(selection, by="python_thread")
    nodes, roots_of = _roots(selection, set(times["key"].tolist()))
    children: dict[tuple[int, int], int] = {}

    def child(parent: int, function: int) -> int:
        if (index := children.setdefault((parent, function), len(nodes))) == len(nodes):
            own = frames.functions[function]
            nodes.append(
                PythonNode(own.name, source(own), None, parent, None, 0, 0, origin=own.origin, file=own.file)
            )
        return index

    for row, (thread, stack) in enumerate(zip(times["key"].tolist(), times["stack"].tolist(), strict=True)):
        path = frames.path(stack, folded)
        for index in roots_of[thread]:
            for function in path:
                index = child(index, function)
            wall_s = int(times["wall_ns"][row]) / 1e9
            nodes[index].self_s = (nodes[index].self_s or 0) + wall_s
            blocked_s = {label: int(column(times, name)[row]) / 1e9 for name, label in BLOCKS.items()}
            _add(
                nodes[index],
                wall_s,
                int(times["samples"][row]),
                int(times["running_ns"][row]) / 1e9,
                blocked_s,
            )
    for node in reversed(nodes):
        if node.parent >= 0:
            _add(nodes[node.parent], node.total_s, node.samples, node.running_s, node.blocked_s)
    return _longest(nodes)


def _add(
    node: PythonNode, wall_s: float, samples: int, running_s: float, blocked_s: dict[str, float]
) -> None:
    node.total_s += wall_s
    node.samples += samples
    node.running_s += running_s
    for label, time_s in blocked_s.items():
        if time_s:
            node.blocked_s[label] = node.blocked_s.get(label, 0) + time_s


def _roots(selection: Selection, sampled: set[int]) -> tuple[list[PythonNode], dict[int, list[int]]]:
    """Gives the roots, and for each thread those that it counts in."""
    run = selection.run
    threads = [own for own in stacks.python_threads(run) if own.python_thread in sampled]
    leading = leading_threads(run)
    list_workers = 1 < len({own.pid for own in threads if own.place == "worker"}) <= _MOST_LISTED_WORKERS
    members: dict[tuple[int, int, str, Place], list[int]] = defaultdict(list)
    for own in threads:
        if own.place == "worker":
            titles = [(1, "Workers together"), *([(3, f"Worker {own.pid}")] if list_workers else [])]
        else:
            titles = [(0 if own.python_thread in leading else 2, thread_title(own))]
        for order, title in titles:
            members[order, own.rank, title, own.place].append(own.python_thread)
    roots: list[PythonNode] = []
    roots_of = defaultdict(list)
    for (_, rank, title, place), together in sorted(members.items()):
        for thread in together:
            roots_of[thread].append(len(roots))
        name = f"rank {rank}: {title}" if len(run.ranks) > 1 else title
        roots.append(PythonNode(name, None, None, -1, None, 0, None, place=place))
    return roots, roots_of


def _longest(nodes: list[PythonNode]) -> PythonFlame:
    if len(nodes) <= _MOST_NODES:
        return PythonFlame(nodes, [])
    least_s = sorted(node.total_s for node in nodes)[-_MOST_NODES]
    # No callee is longer than its caller, so none is kept without it.
    kept = [index for index, node in enumerate(nodes) if node.parent < 0 or node.total_s > least_s]
    moved = {index: new for new, index in enumerate(kept)} | {-1: -1}
    text = f"The {len(nodes) - len(kept):,} narrowest frames are not drawn. Select less to see them."
    return PythonFlame(
        [replace(nodes[index], parent=moved[nodes[index].parent]) for index in kept],
        [Notice("flame-thinned", text, "info")],
    )
