"""Percentiles as `np.nanpercentile` gives them, in a fraction of its time. A long run needs thousands."""

from collections.abc import Sequence

import numpy as np

from tb_itt_plugin.model.recording import Floats


def percentiles(values: Floats, percents: Sequence[float]) -> Floats:
    """Takes a row for each series, with at least one column. Gives a row for each percent."""
    ordered, series = np.sort(values), np.arange(len(values))
    last = np.maximum((ordered == ordered).sum(axis=1) - 1, 0)
    places = np.multiply.outer(np.divide(percents, 100), last)
    below = places.astype(np.int64)
    low, high = ordered[series, below], ordered[series, np.minimum(below + 1, last)]
    found: Floats = low + (high - low) * (places - below)
    return found
