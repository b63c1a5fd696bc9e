"""Pairs begin and end events, which the format allows in any order."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.importers.chrome.labels import LabelTable
from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.importers.chrome.ranges import OPEN, Ranges, ranges_of

UNNAMED = "(unnamed)"
# How far down the open ranges an end looks for one of its own name.
_NAME_SEARCH_DEPTH = 64

_NO_END = -1


class Paired(NamedTuple):
    end_of: "array[int]"  # For each edge that is a begin.
    unmatched_ends: list[int]


class Group(NamedTuple):
    """Events pair within a group: a thread, or one id of async events."""

    key: Hashable
    pid: str | None
    # An async id may be global, but traces of several processes reuse ids. So events pair within their
    # process first, and what is left over pairs across processes.
    crosses_processes: bool = False


class Pairing:
    def __init__(self, table: LabelTable, losses: Losses) -> None:
        self._table = table
        self._losses = losses
        self._groups: defaultdict[Group, array[int]] = defaultdict(lambda: array("q"))

    def add(self, group: Group, time_ns: int, begins: bool, label: int, track: int) -> None:
        self._groups[group].extend((time_ns, begins, label, track))

    def ranges(self) -> Ranges:
        return ranges_of(self._rows())

    def _rows(self) -> Iterator[tuple[int, int, int, int]]:
        while groups := self._groups:
            self._groups = defaultdict(lambda: array("q"))
            for group in list(groups):
                yield from self._rows_of(group, groups.pop(group))

    def _rows_of(self, group: Group, edges: "array[int]") -> Iterator[tuple[int, int, int, int]]:
        times, begins, labels, tracks = (memoryview(edges)[column::4] for column in range(4))
        end_of, unmatched = _pair_group(times, begins, [self._table.labels[label].name for label in labels])
        if group.crosses_processes:
            for edge in unmatched + [begin for begin in _begins(begins) if end_of[begin] == _NO_END]:
                self._groups[Group(group.key, None)].extend(edges[4 * edge : 4 * edge + 4])
        else:
            self._losses.add(Loss.UNMATCHED_END, len(unmatched))
        # In the order of their begins, which makes the first of two equal ranges the parent.
        for begin in _begins(begins):
            if (end := end_of[begin]) != _NO_END:
                label = self._table.with_notes_of(labels[begin], labels[end])
                yield times[begin], times[end], label, tracks[begin]
            elif not group.crosses_processes:
                yield times[begin], OPEN, labels[begin], tracks[begin]


def _begins(begins: Sequence[int]) -> Iterator[int]:
    return compress(range(len(begins)), begins)


def _pair_group(times: Sequence[int], begins: Sequence[int], names: list[str]) -> Paired:
    # The file's order settles ties best. It also holds where each range was written whole, once it had ended.
    paired = _pair(range(len(times)), times, begins, names)
    if all(map(int.__le__, times, times[1:])):
        return paired
    if not paired.unmatched_ends and all(
        (end := paired.end_of[begin]) != _NO_END
        and times[begin] <= times[end]
        and names[end] in (UNNAMED, names[begin])
        for begin in _begins(begins)
    ):
        return paired
    return _pair(np.lexsort((begins, times)).data, times, begins, names)


def _pair(order: Sequence[int], times: Sequence[int], begins: Sequence[int], names: list[str]) -> Paired:
    end_of = array("q", [_NO_END]) * len(order)
    stack: list[int] = []
    # A range of no length may end before it begins: so written, or so sorted. Few traces need this set.
    begun = cache(lambda: {(times[edge], names[edge]) for edge in _begins(begins)})
    early: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
    for edge in order:
        name = names[edge]
        if begins[edge]:
            if early and (ends := early.get((times[edge], name)) or early.get((times[edge], UNNAMED))):
                end_of[edge] = ends.pop()
            else:
                stack.append(edge)
        elif stack and name in (UNNAMED, names[stack[-1]]):
            end_of[stack.pop()] = edge
        elif namesakes := [i for i in range(len(stack))[-_NAME_SEARCH_DEPTH:] if names[stack[i]] == name]:
            end_of[stack.pop(namesakes[-1])] = edge
        elif stack and (times[edge], name) not in begun():
            end_of[stack.pop()] = edge  # The format does not ask an end to repeat the name.
        else:
            early[times[edge], name].append(edge)
    return Paired(end_of, [end for ends in early.values() for end in ends])
