"""Steps through the slices whose names match a text."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.model.arrays.columns import length, take
from tb_itt_plugin.model.recording import Mask
from tb_itt_plugin.model.spans import SliceRef
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.timeline.slices import SliceFilter, Slices, slice_at

# Matches are in the order of start, track and depth.
Place = tuple[int, int, int]

_BEFORE_ALL: Place = (-1, -1, -1)
_AFTER_ALL: Place = (2**62, -1, -1)


@dataclass
class Search:
    total: int
    position: int | None = None
    """Counts from 1, in the order of start, track and depth."""
    match: SliceRef | None = None


def search(selection: Selection, text: str, place: Place, forwards: bool) -> Search:
    """The match after or before a place, wrapping around. Text in double quotes is a whole name."""
    quoted = len(text) > 1 and text[0] == text[-1] == '"'
    matches = SliceFilter(selection, text[1:-1] if quoted else text, whole_name=quoted)
    if not matches.count:
        return Search(0)
    match = _neighbour(matches, place, forwards) or _neighbour(
        matches, _BEFORE_ALL if forwards else _AFTER_ALL, forwards
    )
    assert match
    return Search(matches.count, _count_before(matches, _place_of(match)) + 1, match)


def _neighbour(matches: SliceFilter, place: Place, forwards: bool) -> SliceRef | None:
    best = None
    for chunk in sorted(matches.chunks, key=lambda chunk: chunk.start_ns if forwards else -chunk.end_ns):
        low_ns, high_ns = (place[0], best.start_ns if best else _AFTER_ALL[0])
        if not forwards:
            low_ns, high_ns = (best.start_ns if best else _BEFORE_ALL[0], place[0])
        if chunk.end_ns < low_ns or chunk.start_ns > high_ns:
            continue
        slices = matches.read(chunk.chunk)
        slices = take(
            slices, ~_before(slices, (*place[:2], place[2] + 1)) if forwards else _before(slices, place)
        )
        if length(slices):
            row = np.lexsort((slices["depth"], slices["track"], slices["start_ns"]))[0 if forwards else -1]
            found = slice_at(slices, row)
            best = (min if forwards else max)(found, best or found, key=_place_of)
    return best


def _count_before(matches: SliceFilter, place: Place) -> int:
    count = 0
    for chunk in matches.chunks:
        if chunk.end_ns < place[0]:
            count += chunk.count
        elif chunk.start_ns <= place[0]:
            count += int(_before(matches.read(chunk.chunk), place).sum())
    return count


def _before(slices: Slices, place: Place) -> Mask:
    start_ns, track, depth = place
    above = (slices["track"] < track) | ((slices["track"] == track) & (slices["depth"] < depth))
    before: Mask = (slices["start_ns"] < start_ns) | ((slices["start_ns"] == start_ns) & above)
    return before


def _place_of(match: SliceRef) -> Place:
    return match.start_ns, match.track, match.depth
