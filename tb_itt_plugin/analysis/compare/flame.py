"""The call trees of two selections as one, for a differential flame graph."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.analysis.compare.keys import has_modules, loop_nodes
from tb_itt_plugin.analysis.compare.steps import pair_phases, sampled
from tb_itt_plugin.analysis.tables.tree import call_tree
from tb_itt_plugin.model.columns import Columns, length
from tb_itt_plugin.model.labels import Named, Role
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.step_calls import in_steps


@dataclass
class ChangedFrame(Named):
    parent: int
    """An earlier index, or -1 for a root."""
    before_s: float = 0
    after_s: float = 0
    total_s: float = 0
    """Its width: at each leaf the larger of the two, so that what is gone shows as well as what is new."""


class _Tree:
    """Until it is finished, the frames hold self times."""

    def __init__(self) -> None:
        self._frames: list[ChangedFrame] = []
        self._places: dict[tuple[int, str], int] = {}

    def child(self, parent: int, name: str, domain: str | None, role: Role | None) -> int:
        if (parent, name) not in self._places:
            self._places[parent, name] = len(self._frames)
            self._frames.append(ChangedFrame(name, domain, role, parent))
        return self._places[parent, name]

    def add(self, index: int, side: int, self_s: float) -> None:
        frame = self._frames[index]
        frame.before_s += 0 if side else self_s
        frame.after_s += self_s if side else 0

    def finished(self) -> list[ChangedFrame]:
        for frame in self._frames:
            frame.total_s = max(frame.before_s, frame.after_s)
        for frame in reversed(self._frames):
            if frame.parent >= 0:
                parent = self._frames[frame.parent]
                parent.before_s += frame.before_s
                parent.after_s += frame.after_s
                parent.total_s += frame.total_s
        return self._frames


def flame_frames(before: Selection, after: Selection) -> list[ChangedFrame]:
    """Per step, under a root for each phase. Without steps, totals under one root."""
    tree = _Tree()
    phases = pair_phases(before, after, [])
    with_modules = has_modules(before.run) == has_modules(after.run)
    for phase in phases:
        root, pair = tree.child(-1, f"{phase.name} step", None, None), phase.pairs[0]
        _add_steps(tree, root, 0, before.run, pair.before, with_modules)
        _add_steps(tree, root, 1, after.run, pair.after, with_modules)
    if not phases:
        _add_totals(tree, 0, before)
        _add_totals(tree, 1, after)
    return tree.finished()


def _add_steps(tree: _Tree, root: int, side: int, run: Run, steps: Columns, with_modules: bool) -> None:
    steps, calls = in_steps(run, sampled(steps))
    paths, is_loop = run.paths, loop_nodes(run)
    places = {-1: root}
    nodes, node = np.unique(calls["node"], return_inverse=True)
    for own, self_s in zip(nodes.tolist(), np.bincount(node, calls["self_s"]).tolist(), strict=True):
        unplaced = [own]
        while (parent := int(paths["parent"][unplaced[-1]])) not in places:
            unplaced.append(parent)
        for path in reversed(unplaced):
            above, role = places[int(paths["parent"][path])], paths["role"][path]
            skipped = is_loop[path] or (role == "module" and not with_modules)
            places[path] = (
                above
                if skipped
                else tree.child(above, paths["name"][path], paths["domain"][path] or None, role)
            )
        tree.add(places[own], side, self_s / length(steps))


def _add_totals(tree: _Tree, side: int, selection: Selection) -> None:
    places: list[int] = []
    for node in call_tree(selection):
        # Threads have other numbers in another run.
        if node.parent < 0:
            places.append(tree.child(-1, "All threads", None, None))
        else:
            places.append(
                tree.child(
                    places[node.parent], node.name, node.domain, Role(node.role) if node.role else None
                )
            )
        tree.add(places[-1], side, node.self_s or 0)
