"""Gives modules to the backward passes of steps that no description fits as a whole.

A pass is known by the order of its nodes. That holds whatever the shapes, and however many passes a step has.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.importers.capture.descriptions.described_step import Described, is_counted
from tb_itt_plugin.importers.capture.descriptions.placing import PLACE_FACTS, is_node
from tb_itt_plugin.model.labels import MODULE_DOMAIN, Label
from tb_itt_plugin.model.recording import Ids, Ints, Mask


class _Pass(NamedTuple):
    span: slice  # Of the step's edges.
    outline: Ints  # Where its nodes and recomputed modules begin.
    # The modules that were called last before it, and how many passes have run since.
    context: tuple[bytes, int]


class _Template(NamedTuple):
    owners: frozenset[int]  # The labels of its modules.
    context: tuple[bytes, int]
    outline: bytes  # Its labels with their modules.
    # The ops of checkpointed functions, and their namesakes in the pass.
    ops: Ids
    placed_ops: Ids


class BackwardPasses:
    def __init__(self, numbers: dict[Label, int]) -> None:
        """`numbers` holds the recording's labels, and gains those with modules."""
        self._numbers, labels = numbers, list(numbers)
        # The last two entries are for CUT and END.
        self._is_counted = np.array([*map(is_counted, labels), False, False])
        self._is_node = self._is_counted & np.array([*map(is_node, labels), False, False])
        self._is_module = np.array([*(label.domain == MODULE_DOMAIN for label in labels), False, False])
        self._modules = {label.name: numbers[label] for label in labels if label.domain == MODULE_DOMAIN}
        self._labels = labels
        self._templates: dict[bytes, list[_Template]] = defaultdict(list)

    def learn(self, label: Ids, step: Described) -> None:
        """Takes a described step's edges, without void ones."""
        placed, owners = label.copy(), np.full(len(label), -1)
        counted = np.flatnonzero(self._is_counted[label])
        first = counted[np.unique(step.own, return_index=True)[1]]
        kinds, kinds_owners = label[first], owners[first]
        for kind, own in enumerate(step.labels[: len(kinds)]):
            if facts := tuple(fact for fact in own.facts if fact[0] in PLACE_FACTS):
                with_place = replace(self._labels[kinds[kind]], facts=facts)
                kinds[kind] = self._numbers.setdefault(with_place, len(self._numbers))
                kinds_owners[kind] = self._modules.get(str(dict(facts).get("module", "")), -1)
        placed[counted], owners[counted] = kinds[step.own], kinds_owners[step.own]
        for span, outline, context in self._passes(label):
            plain = label[span]
            is_op = (placed[span] != plain) & ~(self._is_node | self._is_module)[plain]
            ops = np.isin(plain, plain[is_op])
            own_owners = frozenset(owners[span].tolist()) - {-1}
            self._templates[label[outline].tobytes()].append(
                _Template(own_owners, context, placed[outline].tobytes(), plain[ops], placed[span][ops])
            )

    def place(self, label: Ids, kept: Mask) -> bool:
        """Changes the labels of a step's edges. Tells whether all of its passes were known."""
        own, is_whole = label[kept], True
        called = set(own[self._is_module[own]].tolist())
        for span, outline, context in list(self._passes(own)):
            # Two models of one kind, or two of a model's layers, have the same nodes.
            fitting = [
                each for each in self._templates.get(own[outline].tobytes(), ()) if each.owners <= called
            ]
            if len({each.outline for each in fitting}) > 1:
                fitting = [each for each in fitting if each.context == context]
            if len({each.outline for each in fitting}) != 1:
                is_whole = False
                continue
            own[outline] = np.frombuffer(fitting[0].outline, own.dtype)
            for each in (each for each in fitting if len(each.ops)):
                ops = np.isin(own[span], each.ops)
                if np.array_equal(own[span][ops], each.ops):
                    own[span][ops] = each.placed_ops
                    break
        label[kept] = own
        return is_whole

    def _passes(self, label: Ids) -> Iterator[_Pass]:
        """Each is a row of nodes with no other op or module between them."""
        is_node, is_module = self._is_node[label], self._is_module[label]
        nodes = np.flatnonzero(is_node)
        depth = np.cumsum(np.where(label >= 0, 1, -1))
        others = np.flatnonzero(self._is_counted[label] & ~is_node)
        stop, context = 0, (b"", 0)
        while len(nodes := nodes[np.searchsorted(nodes, stop) :]):
            start = int(nodes[0])
            modules = label[stop:start][is_module[stop:start]].tobytes()
            context = (modules, 0) if modules else (context[0], context[1] + 1)
            others = others[np.searchsorted(others, start) :]
            stop = int(others[depth[others] <= depth[start]].min(initial=len(label)))
            span = slice(start, stop)
            yield _Pass(span, start + np.flatnonzero(is_node[span] | is_module[span]), context)
