"""What the second pass asks of every slice, as arrays that grow with the call tree."""

import numpy as np

from tb_itt_plugin.ingest.call_tree import COLLECTIVES, CallTree, Part
from tb_itt_plugin.model.arrays.columns import Columns
from tb_itt_plugin.model.labels import CHECKPOINT_DOMAIN, COMPILE_TASK, Label, Role
from tb_itt_plugin.model.tables import Aside

_KIND = np.dtype([("part", "i1"), ("is_op", "?"), ("is_epoch", "?"), ("is_collective", "?"), ("aside", "i1")])


class NodeKinds:
    def __init__(self, tree: CallTree, epoch_certainty: object) -> None:
        self._tree, self._epoch_certainty = tree, epoch_certainty
        self._kinds = np.array([(Part.NONE, False, False, False, Aside.NONE)], _KIND)
        self._asides = list[Aside]()

    def so_far(self) -> Columns:
        """Indexed by node. The last entry is for the node -1."""
        tree, fresh = self._tree, []
        for node in tree.nodes[len(self._asides) :]:
            meaning = tree.meanings[node.label]
            is_epoch = meaning.role is Role.EPOCH and meaning.certainty == self._epoch_certainty
            is_collective = tree.labels[node.label].name.startswith(COLLECTIVES)
            is_op = meaning.role in (Role.OP, Role.PRIMITIVE)
            above = self._asides[node.parent] if node.parent >= 0 else Aside.NONE
            self._asides.append(_aside(tree.labels[node.label], meaning.role, above))
            fresh.append((node.part, is_op, is_epoch, is_collective, self._asides[-1]))
        if fresh:
            self._kinds = np.insert(self._kinds, -1, np.array(fresh, _KIND))
        return {field: self._kinds[field].copy() for field in _KIND.names or ()}


def _aside(label: Label, role: Role, above: Aside) -> Aside:
    if role is Role.STEP:
        return Aside.NONE
    if role is Role.OVERHEAD:
        return Aside.COMPILE if label.name == COMPILE_TASK else Aside.RECORDER
    # What a dataset or the compiler saves is a cache, and no checkpoint.
    if above is not Aside.NONE:
        return above
    if role is Role.WAIT:
        return Aside.WAIT
    return Aside.CHECKPOINT if label.domain == CHECKPOINT_DOMAIN else Aside.NONE
