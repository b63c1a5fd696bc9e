"""Picks the steps that should have ops: one in N, or as many as their measured cost allows."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, field

# Of the steps' time. The rest of the 1% is for the samplers and for what every step costs.
_SHARE = 0.002
_SLOW_SHARE = 0.0005  # Of that, at most this goes to steps after a slow one.
# These are described, and show early what ops cost. They are not charged.
_FIRST_STEPS = frozenset((0, 1, 2, 5, 10, 20, 40))
# What ops add to a step is guessed until it is known. A smaller figure may be noise.
_GUESSED_EXCESS, _LEAST_EXCESS = 0.5, 0.05
_LEAST_KNOWN, _MOST_KNOWN = 3, 15
# Short epochs may borrow this much time, or what so many steps with ops cost.
_MOST_DEBT_NS, _MOST_DEBT_STEPS = 250_000_000, 10
_SLOW = 1.25
_AFTER_SLOW = 3
# One slow step may be noise, so it must not use up what a lasting slowdown needs.
_LASTING, _RESERVE = 3, 2 * _AFTER_SLOW
_SETTLING_STEPS = 8
_GOLDEN = (math.sqrt(5) - 1) / 2


class Every:
    has_skipped_an_epoch = False

    def __init__(self, every: int) -> None:
        self._every = every

    def start_epoch(self) -> None:
        pass

    def is_due(self, phase: str, number: int, ahead: int = 0) -> bool:
        """For the phase's next step, which has that number, or for one `ahead` of it if none till then is slow."""
        return (number + ahead) % self._every == 0

    def took(self, phase: str, time_ns: int, has_ops: bool) -> None:
        """Hears of a step, with its wait and all that the recorder did for it."""

    def took_plain(self, phase: str, steps: int, time_ns: int, slow_steps: int) -> None:
        """Hears of several. The last `slow_steps` of them were slow."""

    def slowness(self, phase: str) -> tuple[float, float]:
        """The nanoseconds from which a step is slow, and how many such in a row must be heard of at once."""
        return math.inf, math.inf


@dataclass
class _Pace:
    plain_ns: float = 0
    excesses: deque[float] = field(default_factory=lambda: deque(maxlen=_MOST_KNOWN))
    excess: float = _GUESSED_EXCESS
    cost_ns: float = 0  # Of the last step with ops.
    with_ops: int = 0
    epoch_steps: int = 0
    # An epoch's first step is often unlike the rest, so it is passed over if it can be.
    wait_in_epoch: int = 0
    epoch_has_ops: bool = False
    slow_steps: int = 0
    slow_credit: float = 0  # In steps with ops.
    owed: int = 0  # To a slow step.


class Auto(Every):
    """Steps are picked by the fraction of their number times the golden ratio. That falls in with no rhythm of the
    program's, and ranks pick the same steps, even where their costs differ.
    """

    def __init__(self) -> None:
        self._paces: dict[str, _Pace] = {}
        self._debt_ns = 0.0

    def start_epoch(self) -> None:
        for pace in self._paces.values():
            if pace.epoch_steps:
                self.has_skipped_an_epoch |= not pace.epoch_has_ops
                pace.wait_in_epoch = int(pace.epoch_steps > 2)
            pace.epoch_steps, pace.epoch_has_ops = 0, False

    def is_due(self, phase: str, number: int, ahead: int = 0) -> bool:
        pace, number = self._paces.get(phase), number + ahead
        if pace is None or number in _FIRST_STEPS or pace.owed:
            return True
        if not pace.epoch_has_ops and self._can_borrow(pace):
            return pace.epoch_steps + ahead >= pace.wait_in_epoch
        return self._debt_ns <= 0 and number * _GOLDEN % 1 < _SHARE / pace.excess

    def took(self, phase: str, time_ns: int, has_ops: bool) -> None:
        pace = self._paces.setdefault(phase, _Pace())
        if not has_ops:
            is_slow = time_ns > self.slowness(phase)[0]
            return self.took_plain(phase, 1, time_ns, int(is_slow))
        pace.cost_ns, pace.with_ops = pace.excess * (pace.plain_ns or time_ns), pace.with_ops + 1
        if (pace.owed or not pace.epoch_has_ops) and pace.with_ops > _LEAST_KNOWN:
            self._debt_ns += pace.cost_ns
        if pace.owed:
            pace.owed -= 1
        elif pace.plain_ns:
            pace.excesses.append(time_ns / pace.plain_ns - 1)
            if len(pace.excesses) >= _LEAST_KNOWN:
                pace.excess = max(statistics.median(pace.excesses), _LEAST_EXCESS)
        pace.epoch_steps += 1
        pace.epoch_has_ops = True

    def took_plain(self, phase: str, steps: int, time_ns: int, slow_steps: int) -> None:
        pace = self._paces.setdefault(phase, _Pace())
        pace.epoch_steps += steps
        self._debt_ns = max(self._debt_ns - _SHARE * time_ns, 0)
        pace.slow_credit = min(pace.slow_credit + steps * _SLOW_SHARE / pace.excess, 0)
        pace.slow_steps = slow_steps + (pace.slow_steps if slow_steps >= steps else 0)
        if pace.slow_steps >= self._slow_steps_needed(pace):
            pace.owed, pace.slow_credit, pace.slow_steps = _AFTER_SLOW, pace.slow_credit - _AFTER_SLOW, 0
        usual_ns = pace.plain_ns or time_ns / steps
        mean_ns = min(time_ns / steps, 4 * usual_ns)
        pace.plain_ns = usual_ns + (mean_ns - usual_ns) * min(steps / _SETTLING_STEPS, 1)

    def slowness(self, phase: str) -> tuple[float, float]:
        pace = self._paces.setdefault(phase, _Pace())
        return _SLOW * pace.plain_ns or math.inf, max(self._slow_steps_needed(pace) - pace.slow_steps, 1)

    def _slow_steps_needed(self, pace: _Pace) -> float:
        return 1 if pace.slow_credit >= 0 else _LASTING if pace.slow_credit >= -_RESERVE else math.inf

    def _can_borrow(self, pace: _Pace) -> bool:
        return self._debt_ns < max(_MOST_DEBT_NS, _MOST_DEBT_STEPS * pace.cost_ns)
