"""Splits what a profile adds to a step into parts that add up to it, from a log of each step."""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

LIGHT, USUAL, WITH_OPS = range(3)
# A step is held against the light ones within so many of it, since the machine's speed drifts.
_NEARBY = 10


class Entry(NamedTuple):
    """The clocks as a step ends, in seconds."""

    process_s: float
    thread_s: float
    outside_s: float  # Wall time that was not spent in the job's work.
    kind: int


class StepLog:
    """Has a stopwatch on the job's work: fetching, the forward pass, autograd's engine and the update's arithmetic.

    What lies between those is torch's own way to them, and all that a profiler hooks in, but for inner modules.
    """

    def __init__(self, model: Any) -> None:
        self.entries: list[Entry] = []
        self._inside_s, self._kind = 0.0, LIGHT
        self._sessions = sys.modules.get("tb_itt._core.session")
        for owner, name in (
            (sys.modules["torch.utils.data._utils.fetch"]._MapDatasetFetcher, "fetch"),
            (model, "forward"),
            (sys.modules["torch.autograd"], "_engine_run_backward"),
            (sys.modules["torch.optim.sgd"], "sgd"),
            (sys.modules["torch.optim.adam"], "adam"),
        ):
            setattr(owner, name, self._timed(getattr(owner, name), is_forward=owner is model))

    def step_ended(self) -> None:
        outside_s = time.perf_counter() - self._inside_s
        self.entries.append(Entry(time.process_time(), time.thread_time(), outside_s, self._kind))

    def _timed(self, function: Callable[..., Any], is_forward: bool) -> Callable[..., Any]:
        def timed(*args: Any, **kwargs: Any) -> Any:
            start_s = time.perf_counter()
            if is_forward and self._sessions and (session := self._sessions.current):
                self._kind = LIGHT if session.light.is_under_way else USUAL + session.thread.has_detail
            result = function(*args, **kwargs)
            self._inside_s += time.perf_counter() - start_s
            return result

        return timed


def step_s(log: Sequence[Entry]) -> float:
    return (log[-1].process_s - log[0].process_s) / (len(log) - 1)


def parts_s(profiled: Sequence[Entry], plain: Sequence[Entry]) -> dict[str, float]:
    """Each is the mean over all steps. The last is what the others leave. Without light steps, only the first."""
    steps = _steps(profiled)
    parts = {"the recorder's threads": statistics.mean(own.process_s - own.thread_s for own in steps)}
    if not _light(steps):
        return parts
    excess_s = dict.fromkeys((USUAL, WITH_OPS), 0.0)
    for number, step in enumerate(steps):
        if step.kind != LIGHT:
            nearby = _light(steps[max(number - _NEARBY, 0) : number + _NEARBY + 1]) or _light(steps)
            excess_s[step.kind] += (step.thread_s - statistics.median(own.thread_s for own in nearby)) / len(
                steps
            )
    hooked_s, unhooked_s = (
        statistics.median(own.outside_s for own in _light(each)) for each in (steps, _steps(plain))
    )
    parts |= {
        "steps with ops": excess_s[WITH_OPS],
        "usual steps": excess_s[USUAL],
        "edges and hooks": hooked_s - unhooked_s,
    }
    return parts | {"inside the work": step_s(profiled) - step_s(plain) - sum(parts.values())}


def _steps(log: Sequence[Entry]) -> list[Entry]:
    """What each added to the clocks. The recorder ends a step after its entry, so the next counts as of its kind."""
    return [
        Entry(
            new.process_s - old.process_s,
            new.thread_s - old.thread_s,
            new.outside_s - old.outside_s,
            max(old.kind, new.kind),
        )
        for old, new in pairwise(log)
    ]


def _light(steps: Sequence[Entry]) -> list[Entry]:
    return [step for step in steps if step.kind == LIGHT]
