"""Decides which steps get op detail."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tb_itt._capture.options import AUTO
from tb_itt._core.pacing import Auto, Every

# Shares of `max_bytes`. The collector itself stops detail at 90%.
_THIN_FROM = 0.3
_DETAIL_UP_TO = 0.8
_PLAIN_STEP_BYTES = 160
# With room for k more steps after n, the next is 3n/k away. The room then lasts about k³/6 times as long as
# the run so far, which needs no knowledge of its length.
_STRETCH = 3
# After this much of light steps, the next is a usual one, so that listeners get their turn.
_MOST_LIGHT_STEPS, _MOST_LIGHT_NS = 1024, 1_000_000_000


class Allowance(NamedTuple):
    """For a run of light steps. It ends after either of the first two, or `slow_steps` slow ones in a row."""

    steps: int
    time_ns: int
    slow_ns: float
    slow_steps: float


@dataclass
class _Phase:
    steps: int = 0
    last_step: int = 0  # With detail.
    last_epoch: int = -1  # The same, counting from the profile's first.
    detail_bytes: int = 0  # What that step took.


class Schedule:
    """The steps that `every` picks in each phase, and fewer as the budget fills."""

    def __init__(self, every: int | Literal["auto"], max_bytes: int) -> None:
        self._every = every
        self.pacing = Auto() if every == AUTO else Every(every)
        self._max_bytes = max_bytes
        self._phases: dict[str, _Phase] = {}
        self._epoch = 0
        self._epochs_after: int | None = None
        self._steps_in_epoch = 0
        self._longest_epoch = 0
        self._plain_bytes = _PLAIN_STEP_BYTES
        self.thinned = False

    @property
    def between_steps(self) -> bool:
        """Whether ops outside any step are recorded."""
        return self._every == 1 and not self.thinned

    def start_epoch(self, epochs_after: int | None) -> None:
        self.pacing.start_epoch()
        self._epoch += 1
        self._epochs_after = epochs_after
        self._steps_in_epoch = 0

    def is_due(self, phase_name: str) -> bool:
        """Whether `every` picks the phase's next step."""
        phase = self._phases.get(phase_name)
        return phase is None or self.pacing.is_due(phase_name, phase.steps)

    def light_steps(self, phase_name: str, last_ns: int) -> Allowance | None:
        """How far they may go from here. Steps as long as the last may gain nothing by it."""
        number, most = self._phases[phase_name].steps, min(_MOST_LIGHT_NS // (last_ns + 1), _MOST_LIGHT_STEPS)
        steps = next((ahead for ahead in range(most) if self.pacing.is_due(phase_name, number, ahead)), most)
        return Allowance(steps, _MOST_LIGHT_NS, *self.pacing.slowness(phase_name)) if steps else None

    def wants_ops(self, phase_name: str, disk_bytes: int) -> bool:
        """For a step that is due. Asking changes nothing, since the data may turn out to be exhausted."""
        phase = self._phases.get(phase_name) or _Phase()
        room = self._max_bytes * _DETAIL_UP_TO - disk_bytes
        if room <= phase.detail_bytes:
            return False
        if not phase.steps or disk_bytes < self._max_bytes * _THIN_FROM:
            return True

        round_bytes = max(1, sum(each.detail_bytes for each in self._phases.values()))
        new_epoch = phase.last_epoch < self._epoch
        plain_bytes = (self._epochs_after or 0) * self._longest_epoch * self._plain_bytes
        # More epochs than could ever fit stand for "until it is stopped", as on a streaming dataset.
        if self._epochs_after is not None and plain_bytes < self._max_bytes:
            # Set aside what the remaining epochs need: their plain steps, and one detailed step a phase.
            room -= plain_bytes
            rounds = math.floor(room / round_bytes)
            # Counted from the end, so that the last epoch is among those chosen.
            stride = math.ceil((self._epochs_after + 1) / max(1, rounds))
            if new_epoch and self._epochs_after % stride == 0:
                return True
            room -= (self._epochs_after + 1) * round_bytes
        elif new_epoch and (self._epoch - phase.last_epoch) * room >= _STRETCH * self._epoch * round_bytes:
            return True
        return room > round_bytes and (
            (phase.steps - phase.last_step) * room >= _STRETCH * phase.steps * round_bytes
        )

    def start_step(self, phase_name: str, was_due: bool, has_ops: bool) -> None:
        phase = self._phases.get(phase_name) or self._phases.setdefault(phase_name, _Phase())
        if has_ops:
            phase.last_step, phase.last_epoch = phase.steps, self._epoch
        elif was_due:
            self.thinned = True
        self.count_steps(phase_name, 1)

    def count_steps(self, phase_name: str, steps: int) -> None:
        self._phases[phase_name].steps += steps
        self._steps_in_epoch += steps
        self._longest_epoch = max(self._longest_epoch, self._steps_in_epoch)

    def move_step(self, guessed_name: str, phase_name: str) -> None:
        self._phases[guessed_name].steps -= 1
        self._phases.setdefault(phase_name, _Phase()).steps += 1

    def end_step(self, phase_name: str, has_ops: bool, written_bytes: int) -> None:
        if has_ops:
            self._phases[phase_name].detail_bytes = written_bytes
        else:
            self._plain_bytes = written_bytes
