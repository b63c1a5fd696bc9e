"""Joins one thread's steps with their waits, and takes inner steps out of outer ones."""

from bisect import bisect_right
from dataclasses import dataclass, field

from tb_itt_plugin.ingest.landmarks import Landmark
from tb_itt_plugin.model.labels import Role


@dataclass
class Step:
    task: Landmark
    epoch: int | None
    waits_before: list[Landmark]
    waits_inside: list[Landmark] = field(default_factory=list)
    inner_ns: int = 0

    @property
    def start_ns(self) -> int:
        return (self.waits_before[0] if self.waits_before else self.task).start_ns

    @property
    def total_ns(self) -> int:
        return self.gross_ns - self.inner_ns

    @property
    def gross_ns(self) -> int:
        return _length([self.task, *self.waits_before])

    @property
    def wait_ns(self) -> int | None:
        """None where no wait was recorded, which is not the same as no waiting."""
        waits = self.waits_before + self.waits_inside
        return _length(waits) if waits else None


class Epochs:
    def __init__(self, landmarks: list[Landmark]) -> None:
        self.landmarks = landmarks
        self._starts = [epoch.start_ns for epoch in landmarks]

    def holding(self, landmark: Landmark) -> int | None:
        # By its middle, since ProfilerStep ranges start in one epoch and do their work in the next.
        middle_ns = (landmark.start_ns + landmark.end_ns) // 2
        index = bisect_right(self._starts, middle_ns) - 1
        if index < 0 or self.landmarks[index].end_ns < middle_ns:
            return None
        return self.landmarks[index].meaning.number


@dataclass
class _Level:
    """The thread itself or an open step, with the waits that nothing has claimed yet."""

    step: Step | None
    waits: list[Landmark] = field(default_factory=list)

    def close(self) -> None:
        if self.step:
            # The others ended an inner loop.
            phases = (None, self.step.task.meaning.phase)
            self.step.waits_inside += [wait for wait in self.waits if wait.meaning.phase in phases]

    def claim_waits(self, task: Landmark, epochs: Epochs) -> list[Landmark]:
        waits = [wait for wait in self.waits if epochs.holding(wait) == epochs.holding(task)]
        if not self.step and all(wait.meaning.phase is None for wait in waits):
            # A trace's loader calls: several loaders may feed one step.
            self.waits = []
            return waits
        # The recorder's: only the last can have brought this batch; one before it found its loader exhausted.
        if waits and waits[-1].meaning.phase in (None, task.meaning.phase):
            self.waits.pop()
            return waits[-1:]
        return []


def find_steps(landmarks: list[Landmark], epochs: Epochs) -> list[Step]:
    """Takes one thread's steps and waits, outer first."""
    steps = []
    levels = [_Level(None)]
    waiting_until_ns = 0
    for landmark in landmarks:
        while levels[-1].step and levels[-1].step.task.end_ns < landmark.end_ns:
            levels.pop().close()
        level = levels[-1]
        if landmark.meaning.role is Role.WAIT:
            # torch's own range for the loader lies inside the recorder's wait.
            if landmark.start_ns >= waiting_until_ns:
                level.waits.append(landmark)
                waiting_until_ns = landmark.end_ns
            continue
        step = Step(landmark, epochs.holding(landmark), level.claim_waits(landmark, epochs))
        if level.step:
            level.step.inner_ns += step.gross_ns
        else:
            level.waits.clear()
        steps.append(step)
        levels.append(_Level(step))
    for level in levels:
        level.close()
    return steps


def _length(landmarks: list[Landmark]) -> int:
    return sum(landmark.end_ns - landmark.start_ns for landmark in landmarks)
