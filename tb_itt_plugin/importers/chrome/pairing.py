"""Pairs begin and end events, which the format allows in any order."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.importers.chrome.labels import LabelTable
from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.importers.chrome.ranges import OPEN, Ranges, ranges_of

UNNAMED = "(unnamed)"
# How far down the open ranges an end looks for one of its own name.
_NAME_SEARCH_DEPTH = 64

Pair = tuple[int, int | None]
# Each begin with its end, and the ends that have no begin.
Paired = tuple[list[Pair], list[int]]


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
        times, begins, labels, tracks = (edges[column::4] for column in range(4))
        pairs, unmatched = _pair_group(times, begins, [self._table.labels[label].name for label in labels])
        if group.crosses_processes:
            for edge in unmatched + [begin for begin, end in pairs if end is None]:
                self._groups[Group(group.key, None)].extend(edges[4 * edge : 4 * edge + 4])
        else:
            self._losses.add(Loss.UNMATCHED_END, len(unmatched))
        # In the order of their begins, which makes the first of two equal ranges the parent.
        for begin, end in sorted(pairs):
            if end is not None:
                label = self._table.with_notes_of(labels[begin], labels[end])
                yield times[begin], times[end], label, tracks[begin]
            elif not group.crosses_processes:
                yield times[begin], OPEN, labels[begin], tracks[begin]


def _pair_group(times: "array[int]", begins: "array[int]", names: list[str]) -> Paired:
    # The file's order settles ties best. It also holds where each range was written whole, once it had ended.
    pairs, unmatched = _pair(list(range(len(times))), times, begins, names, ends_first=False)
    if all(map(int.__le__, times, times[1:])):
        return pairs, unmatched
    if not unmatched and all(
        end is not None and times[begin] <= times[end] and names[end] in (UNNAMED, names[begin])
        for begin, end in pairs
    ):
        return pairs, []
    return _pair(np.lexsort((begins, times)).tolist(), times, begins, names, ends_first=True)


def _pair(
    order: list[int], times: "array[int]", begins: "array[int]", names: list[str], ends_first: bool
) -> Paired:
    pairs: list[Pair] = []
    stack: list[int] = []
    # With ends sorted first, a range of no length ends before it begins.
    instants = {(times[edge], names[edge]) for edge in order if begins[edge]} if ends_first else set()
    early: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
    for edge in order:
        name = names[edge]
        if begins[edge]:
            if early and (ends := early.get((times[edge], name)) or early.get((times[edge], UNNAMED))):
                pairs.append((edge, ends.pop()))
            else:
                stack.append(edge)
        elif stack and name in (UNNAMED, names[stack[-1]]):
            pairs.append((stack.pop(), edge))
        elif namesakes := [i for i in range(len(stack))[-_NAME_SEARCH_DEPTH:] if names[stack[i]] == name]:
            pairs.append((stack.pop(namesakes[-1]), edge))
        elif stack and (times[edge], name) not in instants:
            pairs.append((stack.pop(), edge))  # The format does not ask an end to repeat the name.
        else:
            early[times[edge], name].append(edge)
    pairs += [(begin, None) for begin in stack]
    return pairs, [end for ends in early.values() for end in ends]
