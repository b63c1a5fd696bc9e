"""What a change of the arithmetic does to the loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.tune.bench import Trial
from tb_itt_plugin.tune.changes import BASELINE, Setup


@dataclass(frozen=True)
class LossEffect:
    """The shares are of the mean size of the loss without the change."""

    passes: int
    apart: float  # The mean distance, pass by pass.
    at_end: float  # Over the last quarter. Positive if the loss is higher.
    baseline_apart: float | None  # Between two trials of the baseline.


def loss_effect(setup: Setup, trials: Sequence[Trial]) -> LossEffect | None:
    """Against a set-up with the same loaders if there is one, since workers draw other random numbers."""
    known = [trial for trial in trials if trial.losses and trial.step_s is not None]
    own = [trial for trial in known if trial.setup == setup]
    baselines = [trial for trial in known if trial.setup == BASELINE]
    alike = [
        trial
        for trial in known
        if not trial.setup.is_numeric and trial.setup.of("loader") == setup.of("loader")
    ]
    if not (own and baselines):
        return None
    shares = _differences((alike or baselines)[0].losses, own[0].losses)
    spreads = [np.abs(_differences(baselines[0].losses, other.losses)).mean() for other in baselines[1:]]
    return LossEffect(
        len(shares),
        float(np.abs(shares).mean()),
        float(shares[-max(len(shares) // 4, 1) :].mean()),
        float(np.mean(spreads)) if spreads else None,
    )


def _differences(before: Sequence[float], after: Sequence[float]) -> np.ndarray:
    count = min(len(before), len(after))
    first, second = np.array(before[:count]), np.array(after[:count])
    with np.errstate(all="ignore"):
        return np.asarray((second - first) / (np.abs(first).mean() or 1))
