"""Speed-ups and their intervals. A trial is one observation, since a process's steps share its luck."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

Times = Sequence[float]

# A smaller gain is not worth a change, and the whole interval of a confirmed one lies above it.
WORTHWHILE = 1.02
# Student's t for an interval of 95%, from one degree of freedom on.
_T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)


@dataclass(frozen=True)
class Noise:
    """Of the logarithm of a trial's time, between trials of the same set-up."""

    squares: float = 0
    freedom: int = 0

    def with_groups(self, groups: Iterable[Times]) -> "Noise":
        logs = [[math.log(time_s) for time_s in group] for group in groups if group]
        return Noise(
            self.squares + sum((value - fmean(own)) ** 2 for own in logs for value in own),
            self.freedom + sum(len(own) - 1 for own in logs),
        )

    def error(self, before: Times, after: Times) -> float:
        """The standard error of the logarithm of a speed-up."""
        return math.sqrt(self.squares / self.freedom * (1 / len(before) + 1 / len(after)))


def typical(times_s: Times) -> float:
    return math.exp(fmean(map(math.log, times_s)))


def speedup(before: Times, after: Times) -> float:
    return typical(before) / typical(after)


def interval(before: Times, after: Times, noise: Noise) -> tuple[float, float] | None:
    """Of 95%. There is none until some set-up has run twice."""
    if not noise.freedom:
        return None
    factor = math.exp(_t(noise.freedom) * noise.error(before, after))
    return speedup(before, after) / factor, speedup(before, after) * factor


def paired_interval(before: Times, after: Times) -> tuple[float, float]:
    """Of 95%, for trials that ran two by two. What the machine did to both of a pair drops out."""
    logs = [math.log(one / other) for one, other in zip(before, after, strict=True)]
    factor = math.exp(_t(len(logs) - 1) * stdev(logs) / math.sqrt(len(logs)))
    return speedup(before, after) / factor, speedup(before, after) * factor


def margin(spread: float, pairs: int) -> float:
    """Half of the interval that so many pairs should give, as a logarithm."""
    return _t(2 * pairs - 2) * spread * math.sqrt(2 / pairs)


def _t(freedom: int) -> float:
    return _T[freedom - 1] if freedom <= len(_T) else 1.96 + 2.6 / freedom
