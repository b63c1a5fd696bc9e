"""What the second pass asks of every slice, as arrays that grow with the call tree."""

import numpy as np

from tb_itt_plugin.ingest.call_tree import COLLECTIVES, CallTree, Part
from tb_itt_plugin.model.labels import Role

_KIND = np.dtype([("part", "i1"), ("is_op", "?"), ("is_epoch", "?"), ("is_collective", "?")])


class NodeKinds:
    """Indexed by node. The last entry is for the node -1."""

    def __init__(self, tree: CallTree, epoch_certainty: object) -> None:
        self._tree, self._epoch_certainty = tree, epoch_certainty
        self._kinds = np.array([(Part.NONE, False, False, False)], _KIND)

    def __getitem__(self, field: str) -> np.ndarray:
        tree, fresh = self._tree, []
        for node in tree.nodes[len(self._kinds) - 1 :]:
            meaning = tree.meanings[node.label]
            is_epoch = meaning.role is Role.EPOCH and meaning.certainty == self._epoch_certainty
            is_collective = tree.labels[node.label].name.startswith(COLLECTIVES)
            fresh.append((node.part, meaning.role in (Role.OP, Role.PRIMITIVE), is_epoch, is_collective))
        if fresh:
            self._kinds = np.insert(self._kinds, -1, np.array(fresh, _KIND))
        return np.ascontiguousarray(self._kinds[field])
