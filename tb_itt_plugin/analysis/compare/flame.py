"""The call trees of two selections as one, for a differential flame graph."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.analysis.compare.keys import GAP, has_modules, loop_nodes
from tb_itt_plugin.analysis.compare.steps import Pair, iterations, pair_phases, sampled
from tb_itt_plugin.analysis.tables.rows import TreeNode
from tb_itt_plugin.analysis.tables.tree import PathTree, call_tree
from tb_itt_plugin.model.arrays.columns import length
from tb_itt_plugin.model.labels import Named
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import Steps
from tb_itt_plugin.runs.steps.calls import in_steps


@dataclass
class ChangedFrame(Named):
    parent: int
    """An earlier index, or -1 for a root."""
    before_s: float = 0
    after_s: float = 0
    total_s: float = 0
    """Its width: at each leaf the larger of the two, so that what is gone shows as well as what is new."""


def flame_frames(before: Selection, after: Selection) -> list[ChangedFrame]:
    """Per step, under a root for each phase. Without steps, totals under one root."""
    with_modules = has_modules(before.run) == has_modules(after.run)
    trees = [
        (f"{phase.name} step", side, _step_tree(selection, phase.pairs[0][side], with_modules))
        for phase in pair_phases(before, after, Pair(iterations(before), iterations(after)), [])
        for side, selection in enumerate((before, after))
    ]
    # Threads have other numbers in another run.
    frames = _merged(trees or [("All threads", 0, call_tree(before)), ("All threads", 1, call_tree(after))])
    for frame in frames:
        frame.total_s = max(frame.before_s, frame.after_s)
    for frame in reversed(frames):
        if frame.parent >= 0:
            parent = frames[frame.parent]
            parent.before_s += frame.before_s
            parent.after_s += frame.after_s
            parent.total_s += frame.total_s
    return frames


def _step_tree(selection: Selection, steps: Steps, with_modules: bool) -> list[TreeNode]:
    """With the self times of a mean step, and its gap."""
    run = selection.run
    steps, calls = in_steps(selection, sampled(steps))
    skipped = loop_nodes(run) | ((run.paths["role"] == "module") & (not with_modules))
    tree, root = PathTree(run, set(np.flatnonzero(skipped).tolist())), Named("", None, None)
    tree.place(root, -1)
    paths, path = np.unique(calls["node"], return_inverse=True)
    for own, self_s in zip(paths.tolist(), np.bincount(path, calls["self_s"]).tolist(), strict=True):
        node = tree.place(root, own)
        node.self_s = (node.self_s or 0) + self_s / length(steps)
    if gap_s := float(steps["between_s"].mean()):
        return [
            *tree.nodes,
            TreeNode(GAP.name, None, None, parent=0, count=None, total_s=gap_s, self_s=gap_s),
        ]
    return tree.nodes


def _merged(trees: list[tuple[str, int, list[TreeNode]]]) -> list[ChangedFrame]:
    """Takes trees, each with a name for its roots and its side. The frames hold self times."""
    frames: dict[tuple[int, str], tuple[int, ChangedFrame]] = {}
    for root, side, nodes in trees:
        places: list[int] = []
        for node in nodes:
            key = (places[node.parent], node.name) if node.parent >= 0 else (-1, root)
            if key not in frames:
                kind = (node.domain, node.role) if node.parent >= 0 else (None, None)
                frames[key] = len(frames), ChangedFrame(key[1], *kind, key[0])
            place, frame = frames[key]
            places.append(place)
            frame.before_s += 0 if side else node.self_s or 0
            frame.after_s += (node.self_s or 0) if side else 0
    return [frame for _, frame in frames.values()]
