"""Links what ran on a device to the op that launched it."""

import numpy as np

from tb_itt_plugin.importers.chrome.labels import LAUNCH_CATEGORIES, LabelTable
from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.importers.chrome.ranges import NO_SEQUENCE, NOT_INSIDE, Ranges, innermost, rows_by_track
from tb_itt_plugin.model.labels import TORCH_DOMAIN, Fact, Role


def name_launchers(ranges: Ranges, table: LabelTable, losses: Losses) -> None:
    """A kernel has the correlation of a call to the device's runtime, and that call lies inside the op."""
    kernels = table.rows_where(ranges, lambda label: label.role is Role.KERNEL)
    if not len(kernels):
        return
    calls = table.rows_where(ranges, lambda label: label.domain.lower() in LAUNCH_CATEGORIES)
    calls = calls[ranges.sequence[calls] != NO_SEQUENCE]
    # Outside any op, as with Triton, the user's range has to do.
    hosts = table.rows_where(ranges, lambda label: label.domain == TORCH_DOMAIN)
    launcher_of: dict[int, int] = {}
    for track, rows in rows_by_track(ranges.track[calls]).items():
        holders = innermost(ranges, hosts[ranges.track[hosts] == track], ranges.start_ns[calls[rows]])
        launcher_of.update(zip(ranges.sequence[calls[rows]].tolist(), holders.tolist(), strict=True))
    launchers = np.array([launcher_of.get(each, NOT_INSIDE) for each in ranges.sequence[kernels].tolist()])
    known = launchers != NOT_INSIDE
    losses.add(Loss.UNLINKED_KERNEL, int((~known).sum()))
    names: list[Fact] = [label.name for label in table.labels]
    table.add_fact(
        ranges, kernels[known], "launched_by", ranges.label[launchers[known]].astype(np.int64), names
    )
