"""How hardware figures move over the epochs. Each epoch's come from its own samples."""

from dataclasses import dataclass, field, replace

import numpy as np

from tb_itt_plugin.analysis.hardware.figures import hardware
from tb_itt_plugin.model.arrays.columns import evenly_spread
from tb_itt_plugin.runs.selection import Selection

MOST_EPOCHS = 30


@dataclass
class HardwareTrend:
    epochs: list[int]
    epochs_left_out: int
    series: dict[str, dict[str, list[float | None]]] = field(default_factory=dict)
    """By row id, then by metric: a value for each of `epochs`."""
    unreliable: dict[str, list[int]] = field(default_factory=dict)
    """By row id: the positions in `epochs` that have too few samples."""


def trend(selection: Selection, by: str) -> HardwareTrend:
    """Over all of the run's epochs, or evenly spread ones, whichever epoch is selected."""
    epochs = evenly_spread(np.array(selection.run.epochs, int), MOST_EPOCHS).tolist()
    result = HardwareTrend(epochs, len(selection.run.epochs) - len(epochs))
    for position, epoch in enumerate(result.epochs):
        found = hardware(replace(selection, epoch=epoch, step=None), by)
        for row in filter(None, [found.whole, *found.rows]):
            for key, value in row.metrics.items():
                series = result.series.setdefault(row.id, {})
                series.setdefault(key, [None] * len(epochs))[position] = value
            if row.few_samples:
                result.unreliable.setdefault(row.id, []).append(position)
    return result
