"""What the search needs of whatever runs its trials."""

from dataclasses import dataclass, field
from typing import Protocol

from tb_itt_plugin.tune.changes import Setup


@dataclass
class Trial:
    setup: Setup
    step_s: float | None  # None if it failed.
    cost_s: float  # What another like it should take.
    ended_s: float  # Since the tuning began.
    failure: str | None = None
    losses: list[float] = field(default_factory=list)
    compile_s: float = 0
    other_cores: float | None = None  # Those that were not the program's to use.


class OutOfTimeError(Exception):
    pass


class Bench(Protocol):
    @property
    def left_s(self) -> float: ...

    def run(self, setup: Setup, rival: Setup | None, stage: str, kept_s: float = 0) -> Trial:
        """It is cut off if it is far slower than its rival. Raises OutOfTimeError once only `kept_s` is left."""
