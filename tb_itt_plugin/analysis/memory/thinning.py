"""Few enough points for a chart, without losing a peak."""

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, first_maximum
from tb_itt_plugin.model.recording import Ints


def telling_moments(time_ns: Ints, sizes: Array, stretches: int) -> Ints:
    """The positions of the fullest moment of each even stretch of time, and of its last, which holds from then on."""
    starts = np.unique(
        np.searchsorted(time_ns, np.linspace(time_ns[0], time_ns[-1], stretches, endpoint=False))
    )
    moments: Ints = np.unique(
        np.concatenate([[0], first_maximum(sizes, starts), starts[1:] - 1, [len(sizes) - 1]])
    )
    return moments
