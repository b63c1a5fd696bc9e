"""How hardware figures move over the epochs. Each epoch's come from its own samples."""

from dataclasses import dataclass, field, replace

import numpy as np

from tb_itt_plugin.analysis.hardware.figures import hardware
from tb_itt_plugin.runs.selection import Selection

MOST_EPOCHS = 30


@dataclass
class Trend:
    epochs: list[int]
    epochs_left_out: int
    # For each subject's id and each metric, a value an epoch.
    series: dict[str, dict[str, list[float | None]]] = field(default_factory=dict)
    # For each subject's id, the positions in `epochs` at which it has too few samples.
    unreliable: dict[str, list[int]] = field(default_factory=dict)


def trend(selection: Selection, by: str) -> Trend:
    """Over all of the run's epochs, or evenly spread ones, whichever epoch is selected."""
    known = selection.run.epochs
    places = np.linspace(0, len(known) - 1, min(len(known), MOST_EPOCHS)).round().astype(int)
    result = Trend([known[place] for place in places], len(known) - len(places))
    for position, epoch in enumerate(result.epochs):
        found = hardware(replace(selection, epoch=epoch), by)
        for subject in filter(None, [found.whole, *found.rows]):
            for key, value in subject.metrics.items():
                series = result.series.setdefault(subject.id, {})
                series.setdefault(key, [None] * len(places))[position] = value
            if subject.few_samples:
                result.unreliable.setdefault(subject.id, []).append(position)
    return result
