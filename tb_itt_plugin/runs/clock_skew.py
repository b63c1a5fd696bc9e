"""Aligns ranks whose hosts' clocks differ, by the ends of their collective operations."""

from dataclasses import replace

import numpy as np

from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.store.placement import Placement

_LEAST_COLLECTIVES = 3


def aligned(placements: list[Placement]) -> tuple[list[Placement], list[Notice]]:
    """Within each launch, other hosts are moved onto the clock of the lowest rank's."""
    shifts_ns: dict[tuple[str | None, str | None], int] = {}
    unaligned = False
    for own in placements:
        launch, clock = own.launch, own.entry.info.clock
        first = min((other for other in placements if other.launch == launch), key=lambda other: other.rank)
        if not launch or clock == first.entry.info.clock or (launch, clock) in shifts_ns:
            continue
        theirs, ours = (np.array(each.entry.info.collectives_ns) + each.offset_ns for each in (first, own))
        count = min(len(theirs), len(ours))
        if count >= _LEAST_COLLECTIVES:
            shifts_ns[launch, clock] = int(np.median(theirs[:count] - ours[:count]))
        else:
            unaligned = True
    notices = []
    if shifts_ns:
        most_s = max(map(abs, shifts_ns.values())) / 1e9
        text = f"Hosts' clocks were aligned by the ends of collective operations, by up to {quantity(most_s, 's')}."
        notices.append(Notice("clocks-aligned", text, "info"))
    if unaligned:
        text = "Some hosts recorded no collective operations, so their lanes are placed by their own wall clocks."
        notices.append(Notice("clocks-not-aligned", text, "info"))
    offsets_ns = [
        each.offset_ns + shifts_ns.get((each.launch, each.entry.info.clock), 0) for each in placements
    ]
    earliest_ns = min(offsets_ns) if shifts_ns else 0
    return [
        replace(each, offset_ns=at_ns - earliest_ns)
        for each, at_ns in zip(placements, offsets_ns, strict=True)
    ], notices
