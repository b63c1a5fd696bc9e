"""Spends trials to find the fastest set-up, and then fresh ones to confirm it.

The set-up that is believed best is the base, and the candidates come from its own evidence. Each trial goes where
most is to gain for its time: to a candidate on top of the base, or to a set-up whose rank is still in doubt.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import median_low

from tb_itt_plugin.tune.beliefs import Beliefs, Move
from tb_itt_plugin.tune.bench import Bench, OutOfTimeError, Trial
from tb_itt_plugin.tune.changes import BASELINE, Candidate, Change, Setup, as_it_was
from tb_itt_plugin.tune.statistics import WORTHWHILE, Noise, interval, margin, paired_interval, speedup

_LEAST_WORTH = 0.002  # Of a step. A trial that is expected to gain less is not repeated.
_COMPILING = 5  # Its first trial is taken to cost as much as this many others.
_LEAST_PAIRS, _PAIRS, _MOST_PAIRS = 2, 3, 8
_PAIRED_FROM = 4  # With fewer pairs, the freedom that pairing costs outweighs the drift that it removes.
_MOST_KEPT = 0.6  # Of the budget, for more than the least pairs.
_SLOWING = 1.25  # The machine may be slower by then.
_SPARE = 1.5  # A gain of this many margins is beyond luck.


class Search:
    """All that it has learnt is in its fields, whenever it is interrupted."""

    def __init__(self, bench: Bench, propose: Callable[[Setup], Sequence[Candidate]]) -> None:
        """`propose` is asked about the baseline, and about set-ups that have been timed."""
        self._bench, self._propose, self._budget_s = bench, propose, bench.left_s
        self.trials: list[Trial] = []
        self.fresh: list[Trial] = []
        self.best = BASELINE
        self.untried = list(propose(BASELINE))
        self.is_cut_short = False
        self._moves: dict[Setup, Move] = {}  # The way to each set-up that was tried.

    def run(self) -> None:
        try:
            self.trials.append(self._bench.run(BASELINE, None, "trying"))
            while self._try_another():
                pass
        except OutOfTimeError:
            self.is_cut_short = True
        with suppress(OutOfTimeError):
            if not self.best.changes:
                self._repeat_baseline()
            while self.best.changes and not self._confirm():
                # It does not work every time, so the next best has its turn.
                if (next_best := Beliefs(self._moves, self.trials).best_of(self._working)) == BASELINE:
                    break
                self.best = next_best

    def times_s(self, setup: Setup, trials: Sequence[Trial] | None = None) -> list[float]:
        chosen = self.trials if trials is None else trials
        return [trial.step_s for trial in chosen if trial.setup == setup and trial.step_s is not None]

    def confirmation(self) -> tuple[float, tuple[float, float]] | None:
        """From the fresh trials alone: those of the search made it the winner partly by luck."""
        before, after = self.times_s(BASELINE, self.fresh), self.times_s(self.best, self.fresh)
        if (pairs := min(len(before), len(after))) < _LEAST_PAIRS:
            return None
        if pairs >= _PAIRED_FROM:
            before, after = before[:pairs], after[:pairs]
            return speedup(before, after), paired_interval(before, after)
        bounds = interval(before, after, Noise().with_groups([before, after]))
        return bounds and (speedup(before, after), bounds)

    @property
    def _failed(self) -> set[Setup]:
        return {trial.setup for trial in (*self.trials, *self.fresh) if trial.step_s is None}

    @property
    def _working(self) -> list[Setup]:
        failed = self._failed
        return [BASELINE, *(setup for setup in self._moves if setup not in failed)]

    def _try_another(self) -> bool:
        failed, working = self._failed, self._working
        known = Beliefs(self._moves, self.trials)
        self.best = known.best_of(working)
        offers = self._offers(known, failed)
        beliefs = Beliefs(self._moves | offers, self.trials)
        options = [setup for setup in (*offers, *working) if setup not in failed]
        worths = {setup: beliefs.worth(setup, working) for setup in options}
        if worthy := [setup for setup in options if worths[setup] > _LEAST_WORTH]:
            setup = max(worthy, key=lambda own: worths[own] / self._cost_s(own))
        elif offers := self._long_shots(known, failed):
            setup = next(iter(offers))
        else:
            return False
        pair_s = _SLOWING * (self._cost_s(BASELINE) + self._cost_s(self.best)) if self.best.changes else 0
        # A small gain is not worth the time to confirm it, if that would cost a larger one.
        pairs = _LEAST_PAIRS if worths.get(setup, 0) > known.gain(self.best) else self._pairs(known, pair_s)
        if self._bench.left_s < pairs * pair_s + self._cost_s(self.best):
            raise OutOfTimeError
        rival = self.best if setup in offers else None
        self.trials.append(self._bench.run(setup, rival, "trying", _LEAST_PAIRS * pair_s / _SLOWING))
        if setup in offers:
            self._moves[setup] = offers[setup]
            self.untried = [own for own in self.untried if own != offers[setup].candidate]
        return True

    def _offers(self, beliefs: Beliefs, failed: set[Setup]) -> dict[Setup, Move]:
        """The candidates for the best set-up that may be tried now. It also notes which have never been."""
        latest = {move.candidate: setup for setup, move in self._moves.items()}
        proposed = self._propose(self.best)
        latest |= {own: setup for own in proposed if (setup := own.on(self.best)) in self._moves}

        def is_ruled_out(candidate: Candidate | None) -> bool:
            if candidate is None:
                return False
            if (setup := latest.get(candidate)) is None:
                return is_ruled_out(candidate.after)
            return setup in failed or beliefs.is_slower(setup, self._moves[setup].base)

        open_ = [own for own in proposed if latest.get(own) not in failed and not is_ruled_out(own.after)]
        self.untried = [own for own in open_ if own not in latest and self._new_moves([own])]
        return self._new_moves([own for own in open_ if own.after not in self.untried])

    def _long_shots(self, beliefs: Beliefs, failed: set[Setup]) -> dict[Setup, Move]:
        """What the evidence gives no hope for: a change may be needless by now, and some help only together."""
        proposed = self._propose(self.best)
        harmless = [
            move.candidate
            for setup, move in self._moves.items()
            if move.candidate in proposed and not (setup in failed or beliefs.is_slower(setup, move.base))
        ]
        together: dict[str, Change] = {}
        for candidate in harmless:
            # Those that share the cores out are each other's rivals.
            is_rival = candidate.shares_cores and any(own.shares_cores for own in together.values())
            if not (is_rival or any(self.best.of(own.knob) for own in candidate.changes)):
                together = {own.knob: own for own in candidate.changes} | together
        dropping = [self._undoing(own, beliefs) for own in self.best.changes]
        return self._new_moves([*self.untried, *dropping, Candidate(tuple(together.values()), 0)])

    def _undoing(self, change: Change, beliefs: Beliefs) -> Candidate:
        """It is expected to lose what the change brought."""
        setup = self.best
        while change in (base := self._moves[setup].base).changes:
            setup = base
        return Candidate((as_it_was(change.knob),), min(1 - math.exp(beliefs.gain(setup, base)), 0))

    def _new_moves(self, candidates: Sequence[Candidate]) -> dict[Setup, Move]:
        moves = {candidate.on(self.best): Move(self.best, candidate) for candidate in candidates}
        return {setup: move for setup, move in moves.items() if setup.changes and setup not in self._moves}

    def _cost_s(self, setup: Setup) -> float:
        """Of two trials the shorter, since a first may fill a cache."""
        if own_s := [trial.cost_s for trial in (*self.trials, *self.fresh) if trial.setup == setup]:
            return median_low(own_s)
        return self._cost_s(self.best) * (_COMPILING if setup.compiles and not self.best.compiles else 1)

    def _pairs(self, beliefs: Beliefs, pair_s: float) -> int:
        """As many as should confirm the best set-up. Its gain may be half of what it seems."""
        pairs, gain = _LEAST_PAIRS, beliefs.gain(self.best) - math.log(WORTHWHILE)
        while pairs < _MOST_PAIRS and (pairs + 1) * pair_s <= _MOST_KEPT * self._budget_s:
            if pairs >= _PAIRS and gain > 2 * margin(beliefs.noise, pairs):
                break
            pairs += 1
        return pairs

    def _confirm(self) -> bool:
        """Tells whether the best set-up worked every time."""
        # Each goes first in turn, so that a drift favours neither.
        for count, setup in enumerate((self.best, BASELINE, BASELINE, self.best) * (_MOST_PAIRS // 2), 1):
            if self._bench.left_s < self._cost_s(setup):
                break
            self.fresh.append(self._bench.run(setup, None, "confirming"))
            if self.best in self._failed:
                return False
            if count >= 2 * _PAIRS and count % 2 == 0 and (found := self.confirmation()):
                gain, (low, _) = found
                # Each look is another chance for luck, so stopping early takes half an interval to spare.
                if gain / WORTHWHILE > (gain / low) ** _SPARE or gain <= WORTHWHILE:
                    break
        return True

    def _repeat_baseline(self) -> None:
        """The candidates' intervals need it."""
        for _ in range(_PAIRS - len(self.times_s(BASELINE)) if self._moves else 0):
            if self._bench.left_s < self._cost_s(BASELINE):
                return
            self.trials.append(self._bench.run(BASELINE, None, "trying"))
