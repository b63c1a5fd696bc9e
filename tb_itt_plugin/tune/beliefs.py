"""What the trials so far say of each set-up, and what one more would be worth. It steers, and is never reported.

All is in logarithms, and Gaussian. A set-up's gain is the sum of the moves that led to it from the baseline. A trial
shows that gain, the machine's speed at the time, and some luck of its own.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.model.recording import Floats
from tb_itt_plugin.tune.bench import Trial
from tb_itt_plugin.tune.changes import BASELINE, Candidate, Setup
from tb_itt_plugin.tune.statistics import WORTHWHILE

_USUAL_NOISE = 0.1  # Until trials have been repeated.
_DRIFTING, _DRIFT_S = 0.75, 15  # The share of the noise that trials have in common, and for about how long.
# How far a move may be from any promise. One that shares the cores out anew may also do harm.
_DOUBT, _DOUBT_OF_CORES = 0.04, 0.15
_FORGETTING = 1.5  # What a move did on a base twice as slow counts 2 ** -1.5.
_UNKNOWN = 100  # The variance of the baseline's time.
_OUTCOMES = np.array([NormalDist().inv_cdf((number + 0.5) / 200) for number in range(200)])


class Move(NamedTuple):
    base: Setup
    candidate: Candidate


class Beliefs:
    def __init__(self, moves: Mapping[Setup, Move], trials: Sequence[Trial]) -> None:
        """`moves` has the way to each set-up, after that to its base. Each base must have been timed."""
        self._rows = {setup: row for row, setup in enumerate([BASELINE, *moves])}
        paths = np.eye(len(self._rows))[:, 1:]
        for row, move in enumerate(moves.values(), 1):
            paths[row] += paths[self._rows[move.base]]
        seen = [self._rows[trial.setup] for trial in trials if trial.step_s]
        speeds = -np.log([trial.step_s for trial in trials if trial.step_s])
        ended_s = np.array([trial.ended_s for trial in trials if trial.step_s])
        means, doubts = np.array([_expected(move.candidate) for move in moves.values()]).reshape(-1, 2).T
        levels = [speeds[np.equal(seen, self._rows[move.base])].mean() for move in moves.values()]
        alike = _likeness([*moves.values()], np.array(levels))
        shared = _drift(ended_s[:, None] - ended_s) + (1 - _DRIFTING) * np.eye(len(seen))
        taken = paths[seen]
        surprises = speeds - speeds[0] - taken @ means

        # A move can be far from its promise, so each one's spread is fitted along with the noise. They start wide,
        # or a large surprise would be put down to the machine.
        spreads, self.noise = np.where(taken.any(axis=0), 1, doubts), _USUAL_NOISE
        for _ in range(6):
            prior = alike * np.outer(spreads, spreads)
            inverse = np.linalg.inv(taken @ prior @ taken.T + _UNKNOWN + self.noise**2 * shared)
            weights, reach = inverse @ surprises, prior @ taken.T
            learnt = (reach @ inverse * reach).sum(axis=1) / spreads**2
            spreads = np.sqrt((2 * doubts**2 + (reach @ weights) ** 2) / (2 + learnt))
            squares, freedom = (
                self.noise**4 * weights @ shared @ weights,
                self.noise**2 * np.vdot(inverse, shared),
            )
            noise, self.noise = self.noise, math.sqrt((_USUAL_NOISE**2 + squares) / (1 + freedom))

        self._gains = paths @ (means + reach @ weights)
        # A change has to earn its place, by more where luck could have given it one.
        price = max(math.log(WORTHWHILE), noise / 5)
        self._scores = self._gains - price * np.array([len(own.changes) for own in self._rows])
        between = paths @ prior @ paths.T
        self._covariance = between - between[:, seen] @ inverse @ between[seen]
        # A column for each set-up, were it the next to be tried.
        now_s = trials[-1].ended_s + trials[-1].cost_s
        with_next = between[seen] + _UNKNOWN + noise**2 * _drift(now_s - ended_s)[:, None]
        variances = between.diagonal() + _UNKNOWN + noise**2 - (inverse @ with_next * with_next).sum(axis=0)
        self._shifts = (between - between[:, seen] @ inverse @ with_next) / np.sqrt(variances)

    def gain(self, setup: Setup, over: Setup = BASELINE) -> float:
        return float(self._gains[self._rows[setup]] - self._gains[self._rows[over]])

    def is_slower(self, setup: Setup, than: Setup) -> bool:
        """By more than a standard error."""
        own, other, covariance = self._rows[setup], self._rows[than], self._covariance
        gain = self.gain(setup, than)
        return (
            gain < 0
            and gain**2 > covariance[own, own] + covariance[other, other] - 2 * covariance[own, other]
        )

    def best_of(self, setups: Sequence[Setup]) -> Setup:
        return max(setups, key=lambda setup: self._scores[self._rows[setup]])

    def worth(self, setup: Setup, rivals: Sequence[Setup]) -> float:
        """How much better the best of it and its rivals is expected to be after a trial of it than theirs is now."""
        row, rows = self._rows[setup], [self._rows[own] for own in rivals]
        after = self._scores[[row, *rows], None] + self._shifts[[row, *rows], row, None] * _OUTCOMES
        return float(after.max(axis=0).mean() - self._scores[rows].max())


def _expected(candidate: Candidate) -> tuple[float, float]:
    """The mean and the spread of its gain. It may give nothing or its whole promise, and a small one is not trusted."""
    half = -math.log(1 - min(candidate.promise, 0.9)) / 2
    if half < 0:
        return 2 * half, _DOUBT - half
    if candidate.shares_cores:
        return half - _DOUBT, half + _DOUBT_OF_CORES
    return max(half - _DOUBT, 0), half + _DOUBT


def _likeness(moves: Sequence[Move], levels: Floats) -> Floats:
    """The correlation of a candidate's gains on two bases. A slow base may hide a cost that a fast one shows."""

    def same(keys: Sequence[object]) -> Floats:
        numbers: dict[object, int] = {}
        own = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        return np.asarray(own[:, None] == own, float)

    cores = [
        candidate.shares_cores and tuple(own for own in base.changes if own.shares_cores)
        for base, candidate in moves
    ]
    alike = same([move.candidate for move in moves]) * np.exp(-_FORGETTING * abs(levels[:, None] - levels))
    return np.asarray(0.9 * alike * (0.5 + 0.5 * same(cores)) + 0.1 * np.eye(len(moves)))


def _drift(apart_s: Floats) -> Floats:
    return np.asarray(_DRIFTING * np.exp(-abs(apart_s) / _DRIFT_S))
