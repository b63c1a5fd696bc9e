"""Spends trials to find the fastest set-up, and then fresh ones to confirm it.

It climbs: each candidate is tried once on top of the best set-up so far, and a clear gain is kept at once. Close
calls get more trials. Whatever a new best may have changed the worth of is tried again, in another round. What did
no harm is then tried all at once, since one trial hides a small gain, and some changes help only together.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from tb_itt_plugin.tune.changes import BASELINE, Change, Setup
from tb_itt_plugin.tune.statistics import Noise, interval, speedup

# A smaller gain is not worth a change, and the whole interval of a confirmed one lies above it.
WORTHWHILE = 1.02
# It steers the search until trials have been repeated. No reported interval rests on it.
_EXPECTED_NOISE = Noise(2 * 0.04**2, 2)
_ROUNDS = 4
_MOST_REPEATS = 3
_STALE_AFTER = 4  # Trials of others, after which the machine may have changed.
_PAIRS, _LEAST_PAIRS, _MOST_PAIRS = 3, 2, 8
_MAGNIFYING = 1.5  # After this speed-up, what else there is to gain is a larger share.


@dataclass(frozen=True)
class Candidate:
    changes: tuple[Change, ...]
    promise: float  # The share of a step that it might save. It only sets the order.
    after: "Candidate | None" = None  # A smaller move the same way. If that was slower, this is not tried.
    suits: Callable[[Setup], bool] = lambda setup: True  # Whether it can do anything for that one.
    resets: str | None = None  # A knob that it puts back as the program has it.

    def on(self, setup: Setup) -> Setup:
        return Setup(tuple(own for own in setup.changes if own.knob != self.resets)).plus(self.changes)


@dataclass
class Trial:
    setup: Setup
    step_s: float | None  # None if it failed.
    wall_s: float
    failure: str | None = None
    losses: list[float] = field(default_factory=list)
    compile_s: float = 0
    other_cores: float | None = None  # Those that were not the program's to use.


class OutOfTimeError(Exception):
    pass


class Bench(Protocol):
    @property
    def left_s(self) -> float: ...

    def run(self, setup: Setup, rival: Setup | None, stage: str) -> Trial:
        """It is cut off if it is far slower than its rival. Raises OutOfTimeError at the budget's end."""


@dataclass(frozen=True)
class _Look:
    """A candidate's latest result."""

    on: Setup
    gain: float | None
    is_slower: bool


class Search:
    """All that it has learnt is in its fields, whenever it is interrupted."""

    def __init__(self, bench: Bench, candidates: Sequence[Candidate]) -> None:
        self._bench = bench
        self.candidates = sorted(candidates, key=lambda candidate: -candidate.promise)
        self.trials: list[Trial] = []
        self.fresh: list[Trial] = []
        self.best = BASELINE
        self.is_cut_short = False
        self._looks: dict[Candidate, _Look] = {}
        self._pairs = _LEAST_PAIRS

    def run(self) -> None:
        try:
            self.trials.append(self._bench.run(BASELINE, None, "trying"))
            # As many trials again are wanted for the search.
            if self._bench.left_s > 4 * _PAIRS * self._cost_s(BASELINE):
                self._pairs = _PAIRS
            self._climb()
        except OutOfTimeError:
            self.is_cut_short = True
        with suppress(OutOfTimeError):
            self._confirm() if self.best.changes else self._repeat_baseline()

    def times_s(self, setup: Setup, trials: Sequence[Trial] | None = None) -> list[float]:
        chosen = self.trials if trials is None else trials
        return [trial.step_s for trial in chosen if trial.setup == setup and trial.step_s is not None]

    @property
    def untried(self) -> list[Candidate]:
        return [own for own in self.candidates if own not in self._looks and self._is_worth_a_look(own)]

    def confirmation(self) -> tuple[float, tuple[float, float]] | None:
        """From the fresh trials alone: those of the search made it the winner partly by luck."""
        before, after = self.times_s(BASELINE, self.fresh), self.times_s(self.best, self.fresh)
        if min(len(before), len(after)) < _LEAST_PAIRS:
            return None
        bounds = interval(before, after, Noise().with_groups([before, after]))
        return bounds and (speedup(before, after), bounds)

    def _climb(self) -> None:
        for _ in range(_ROUNDS):
            before = self.best
            for candidate in self.candidates:
                if self._is_worth_a_look(candidate):
                    self._look_at(candidate, repeats=1)
            close = [(look.gain, own) for own, look in self._looks.items() if look.gain]
            for gain, candidate in sorted(close, key=lambda pair: -pair[0]):
                if gain > WORTHWHILE and self._is_new(candidate):
                    self._look_at(candidate, _MOST_REPEATS)
            if self.best == before:
                break
        self._drop_needless([own for own in self.best.changes if own.shares_cores])
        if leftovers := self._leftovers():
            self._look_at(Candidate(leftovers, 0), _MOST_REPEATS, least=_LEAST_PAIRS)
            self._drop_needless([own for own in leftovers if own in self.best.changes])

    def _leftovers(self) -> tuple[Change, ...]:
        """The changes that were neither kept nor slower, as far as they go together. The likeliest come first."""
        harmless = [(look.gain, own) for own, look in self._looks.items() if look.gain and not look.is_slower]
        changes: list[Change] = []
        for _, candidate in sorted(harmless, key=lambda pair: -pair[0]):
            setup = self.best.plus(changes)
            is_free = not (candidate.resets or any(setup.of(own.knob) for own in candidate.changes))
            if is_free and candidate.suits(setup):
                changes += candidate.changes
        return tuple(changes)

    def _is_new(self, candidate: Candidate) -> bool:
        return candidate.on(self.best) != self.best and candidate.suits(self.best)

    def _is_ruled_out(self, candidate: Candidate) -> bool:
        if (smaller := candidate.after) is None:
            return False
        return self._is_ruled_out(smaller) or (smaller in self._looks and self._looks[smaller].is_slower)

    def _is_worth_a_look(self, candidate: Candidate) -> bool:
        if not self._is_new(candidate) or self._is_ruled_out(candidate):
            return False
        if (look := self._looks.get(candidate)) is None:
            return True
        knobs = {change.knob for change in candidate.changes}
        since = {own for own in set(look.on.changes) ^ set(self.best.changes) if own.knob not in knobs}
        if look.gain is None or not since:
            return False
        if any(own.shares_cores for own in candidate.changes) and any(own.shares_cores for own in since):
            return True
        return not look.is_slower and speedup(self.times_s(look.on), self.times_s(self.best)) > _MAGNIFYING

    def _look_at(self, candidate: Candidate, repeats: int, least: int = 1) -> None:
        setup = candidate.on(self.best)
        for count in range(1, repeats + 1):
            if not self._measure(setup, count):
                self._looks[candidate] = _Look(self.best, None, is_slower=True)
                return
            gain, doubt = self._gain(setup)
            self._looks[candidate] = _Look(self.best, gain, is_slower=gain * doubt < 1)
            if gain <= WORTHWHILE and (count >= least or gain * doubt < 1):
                return
            if gain > doubt**2 or (count == _MOST_REPEATS and gain > doubt):
                self.best = setup
                return

    def _drop_needless(self, rivals: Sequence[Change]) -> None:
        """Such as a remedy for too many threads, once there are fewer. The last of them stays."""
        for change in rivals:
            if sum(own in self.best.changes for own in rivals) > 1:
                simpler = self.best.minus(change)
                counts = range(1, _MOST_REPEATS)
                if all(self._measure(simpler, n) and self._gain(simpler)[0] * WORTHWHILE > 1 for n in counts):
                    self.best = simpler

    def _gain(self, setup: Setup) -> tuple[float, float]:
        """Over the best so far, and its standard error as a factor."""
        before, after = self.times_s(self.best), self.times_s(setup)
        noise = _EXPECTED_NOISE.with_groups([before, after])
        return speedup(before, after), math.exp(noise.error(before, after))

    def _measure(self, setup: Setup, count: int) -> bool:
        """Sees that it and the best so far have each had that many trials, in turn. Tells whether it works."""

        def has_failed() -> bool:
            return any(trial.setup == setup and trial.step_s is None for trial in self.trials)

        if len(self.times_s(setup)) < count and not has_failed():
            is_stale = all(trial.setup != self.best for trial in self.trials[-_STALE_AFTER:])
            if is_stale or len(self.times_s(self.best)) < count:
                self._try(self.best)
            self._try(setup)
        return not has_failed()

    def _try(self, setup: Setup) -> None:
        # A winner's trials may be far shorter than the baseline's, so none are reckoned with until there is one.
        kept_s = self._pairs * sum(map(self._cost_s, {BASELINE, self.best}))
        if self._bench.left_s < kept_s + self._cost_s(setup):
            raise OutOfTimeError
        self.trials.append(self._bench.run(setup, None if setup == self.best else self.best, "trying"))

    def _cost_s(self, setup: Setup) -> float:
        """The least, since a first trial may fill a cache."""
        own_s = [trial.wall_s for trial in self.trials if trial.setup == setup]
        return min(own_s or [trial.wall_s for trial in self.trials if trial.setup == self.best], default=0)

    def _confirm(self) -> None:
        for pair in range(_MOST_PAIRS):
            if self._bench.left_s < self._cost_s(BASELINE) + self._cost_s(self.best):
                return
            # Each goes first in turn, so that a drift favours neither.
            for setup in (self.best, BASELINE)[:: -1 if pair % 2 else 1]:
                self.fresh.append(self._bench.run(setup, None, "confirming"))
                if self.fresh[-1].step_s is None:
                    return
            if pair + 1 >= _PAIRS and (found := self.confirmation()):
                gain, (low, _) = found
                # Each look is another chance for luck, so stopping early takes half an interval to spare.
                if low > WORTHWHILE * math.sqrt(gain / low) or gain <= WORTHWHILE:
                    return

    def _repeat_baseline(self) -> None:
        """The candidates' intervals need it."""
        while 0 < len(self.times_s(BASELINE)) < _MOST_REPEATS and len(self.trials) > 1:
            if self._bench.left_s < self._cost_s(BASELINE):
                return
            self.trials.append(self._bench.run(BASELINE, None, "trying"))
