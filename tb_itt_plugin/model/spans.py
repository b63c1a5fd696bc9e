"""Places on a run's timeline. Times count from the run's start."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    start_ns: int
    end_ns: int


@dataclass(frozen=True)
class SliceRef(Span):
    track: int
    depth: int
