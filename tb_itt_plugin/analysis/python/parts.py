"""Opens the parts of the wall clock that hold no model into the functions that ran in them.

The clock gives a part's time, and samples only divide it. Where the training waits for other processes, the wait
is divided among what those ran meanwhile.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.analysis.python.frames import Frames, source
from tb_itt_plugin.analysis.python.threads import BLOCKS, leading_threads
from tb_itt_plugin.analysis.steps.wall_clock import ClockPart, WallClock, wall_clock
from tb_itt_plugin.analysis.tables.python_functions import lack_of_stacks
from tb_itt_plugin.model.arrays.columns import column, length, take
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.stacks import Origin
from tb_itt_plugin.model.tables import COMPUTE_PARTS
from tb_itt_plugin.runs import stacks
from tb_itt_plugin.runs.selection import Selection

OPENED_PARTS: tuple[ClockPart, ...] = ("data_wait", "other", "between_steps", "startup")
_MOST_FUNCTIONS = 8
_MOST_LINES = 3
# With fewer, chance could put the wrong function first.
_LEAST_SAMPLES = 10
_LEAST_SHARE = 0.2
_CALLED = {"_find_and_load": "import"}


@dataclass
class HotLine:
    line: int | None
    callee: str | None
    """The library's function that was called there."""
    share: float
    """Of the part."""


@dataclass
class PartFunction:
    """With the library code that it called, and without the user's other functions."""

    name: str
    origin: Origin
    file: str | None
    source: str | None
    """The file's name and the line that defines it."""
    caller: str | None
    """The transform that it mostly worked for, or else its usual caller."""
    workers: int
    """The most worker processes that ran it side by side; 0 if it ran on the training thread."""
    fetches: bool
    """It ran to fetch a loader's batch."""
    share: float
    blocked_share: float | None
    """Of its own time."""
    lines: list[HotLine]


@dataclass
class Lead:
    """The function that stands out."""

    name: str | None
    """Null for a script's top level and for what is no function, such as garbage collection."""
    workers: int
    fetches: bool
    text: str
    """Such as: mostly in `Blur.__call__` (data.py:41) in 2 workers."""


@dataclass
class OpenedPart:
    part: ClockPart
    time_s: float
    steps: int | None
    """That share the time. Null for start-up."""
    samples: int
    functions: list[PartFunction]
    """The longest."""
    unsampled_share: float
    """Start-up that passed before sampling began."""
    lead: Lead | None


@dataclass
class PythonParts:
    parts: list[OpenedPart]
    notices: list[Notice]


class _Time(NamedTuple):
    """Of one stack in one process. A worker's is scaled to the wait that it stands for."""

    stack: int
    worker_pid: int | None
    wall_ns: float
    blocked_ns: float
    unknown_ns: float
    samples: int

    def scaled(self, factor: float) -> "_Time":
        return self._replace(
            wall_ns=factor * self.wall_ns,
            blocked_ns=factor * self.blocked_ns,
            unknown_ns=factor * self.unknown_ns,
        )


@dataclass
class _Sum:
    wall_ns: float = 0
    blocked_ns: float = 0
    unknown_ns: float = 0
    fetches: bool = False
    pids: set[int] = field(default_factory=set)
    callers: dict[str | None, float] = field(default_factory=lambda: defaultdict(float))
    lines: dict[tuple[int | None, str | None], float] = field(default_factory=lambda: defaultdict(float))


def python_parts(selection: Selection, clock: WallClock | None = None) -> PythonParts:
    if not stacks.has_stacks(selection.run):
        return PythonParts([], lack_of_stacks(selection.run))
    opener = PartOpener(selection, clock)
    return PythonParts([own for part in OPENED_PARTS if (own := opener.open(part))], [])


class PartOpener:
    def __init__(self, selection: Selection, clock: WallClock | None = None) -> None:
        self._clock = clock or wall_clock(selection)
        self._selection = replace(selection, rank=self._clock.rank)
        self._frames = Frames(selection.run)
        threads = [own for own in stacks.python_threads(selection.run) if own.rank == self._clock.rank]
        leading = leading_threads(selection.run)
        self._stepping = [own.python_thread for own in threads if own.python_thread in leading]
        self._times: dict[int, stacks.StackTimes] = {}
        self._main = [own.python_thread for own in threads if own.place == "main"]

    def open(self, part: ClockPart) -> OpenedPart | None:
        """None for one that took no time, or in which no sample fell."""
        if not (time_s := self._clock.parts_s[part]):
            return None
        # Without any op detail, the clock calls all of a step but its wait "other".
        is_unsplit = part == "other" and all(self._clock.parts_s[own] is None for own in COMPUTE_PARTS)
        threads = self._main if part == "startup" else self._stepping
        if not (own := self._on(threads, (part, None) if is_unsplit else (part,))):
            return None
        samples, sampled_ns = sum(each.samples for each in own), sum(each.wall_ns for each in own)
        whole_ns = max(sampled_ns, time_s * 1e9) if part == "startup" else sampled_ns
        functions = self._functions(self._handed_to_workers(own, part), whole_ns)
        steps = None if part == "startup" else sum(phase.steps for phase in self._clock.phases) or None
        lead = _lead(functions, samples)
        return OpenedPart(part, time_s, steps, samples, functions, 1 - sampled_ns / whole_ns, lead)

    def blocked_lead(self) -> Lead | None:
        """As `OpenedPart.lead`, of the time for which steps are blocked, apart from their waits for data."""
        times = self._on(self._stepping, (*COMPUTE_PARTS, "other", None))
        blocked = [own._replace(wall_ns=own.blocked_ns, unknown_ns=0) for own in times if own.blocked_ns]
        functions = self._functions(blocked, sum(own.wall_ns for own in blocked))
        return _lead(functions, sum(own.samples for own in blocked))

    def _on(self, threads: list[int], parts: tuple[str | None, ...]) -> list[_Time]:
        found: list[_Time] = []
        for thread in threads:
            if thread not in self._times:
                within = stacks.Within(python_thread=thread)
                self._times[thread] = stacks.stack_times(self._selection, within, by="part")
            times = self._times[thread]
            found += _rows(take(times, np.array([key in parts for key in times["key"]], bool)), False)
        return found

    def _handed_to_workers(self, times: list[_Time], part: ClockPart) -> list[_Time]:
        reading = self._frames.reading
        waits = [own for own in times if reading(own.stack).awaits_process]
        if not (wait_ns := sum(own.blocked_ns for own in waits)):
            return times
        sampled = stacks.stack_times(self._selection, stacks.Within(part, "worker"), by="pid")
        work = [own for own in _rows(sampled, True) if self._holds_up(own, part)]
        if not (work_ns := sum(own.wall_ns for own in work)):
            return times
        handed_ns = min(wait_ns, work_ns)
        kept = [own for own in times if not reading(own.stack).awaits_process]
        for own in waits:
            gone_ns = own.blocked_ns * (handed_ns / wait_ns)
            kept.append(own._replace(wall_ns=own.wall_ns - gone_ns, blocked_ns=own.blocked_ns - gone_ns))
        return kept + [own.scaled(handed_ns / work_ns) for own in work]

    def _holds_up(self, time: _Time, part: ClockPart) -> bool:
        """Whether this time of a worker's is what the training waits for."""
        reading = self._frames.reading(time.stack)
        # A loader's workers also work ahead while the training waits for some other process.
        if reading.awaits_process or (reading.fetches and part != "data_wait"):
            return False
        # Not a library's helper thread that only stands in line for the GIL.
        return reading.fetches or reading.named >= 0 or time.blocked_ns < time.wall_ns / 2

    def _functions(self, times: list[_Time], whole_ns: float) -> list[PartFunction]:
        frames = self._frames
        sums: dict[tuple[int, bool], _Sum] = defaultdict(_Sum)
        for own in (each for each in times if each.wall_ns > 0):
            reading = frames.reading(own.stack)
            # With none of the user's code on the stack, the library's innermost function says most.
            named, callee = (reading.named, reading.callee) if reading.named >= 0 else (own.stack, -1)
            total = sums[frames.function_ids[named], own.worker_pid is not None]
            total.wall_ns += own.wall_ns
            total.blocked_ns += own.blocked_ns
            total.unknown_ns += own.unknown_ns
            total.fetches |= reading.fetches
            total.pids |= {own.worker_pid} if own.worker_pid is not None else set()
            total.callers[self._name(reading.caller)] += own.wall_ns
            total.lines[frames.line(named), self._name(callee)] += own.wall_ns
        longest = sorted(sums.items(), key=lambda item: -item[1].wall_ns)[:_MOST_FUNCTIONS]
        return [self._function(function, total, whole_ns) for (function, _), total in longest]

    def _function(self, function_id: int, total: _Sum, whole_ns: float) -> PartFunction:
        function, known_ns = self._frames.functions[function_id], total.wall_ns - total.unknown_ns
        lines = Counter(total.lines).most_common(_MOST_LINES) if function.file else []
        return PartFunction(
            name=function.name,
            origin=function.origin,
            file=function.file,
            source=source(function),
            caller=max(total.callers, key=total.callers.__getitem__),
            workers=self._side_by_side(total.pids),
            fetches=total.fetches,
            share=total.wall_ns / whole_ns,
            blocked_share=min(total.blocked_ns / known_ns, 1) if known_ns > 0 else None,
            lines=[HotLine(*place, time_ns / whole_ns) for place, time_ns in lines],
        )

    def _name(self, stack: int) -> str | None:
        name = self._frames.function(stack).name if stack >= 0 else None
        return name and _CALLED.get(name, name)

    @cached_property
    def _worker_spans(self) -> stacks.WorkerSpans:
        return stacks.worker_spans(self._selection)

    def _side_by_side(self, pids: set[int]) -> int:
        """A loader starts new workers for each epoch, so to count the processes would say too many."""
        if not pids:
            return 0
        spans = take(self._worker_spans, np.isin(self._worker_spans["pid"], list(pids)))
        start_ns, end_ns = np.sort(spans["start_ns"]), np.sort(spans["end_ns"])
        return int((np.arange(len(start_ns)) + 1 - np.searchsorted(end_ns, start_ns, side="right")).max())


def _rows(times: stacks.StackTimes, by_worker: bool) -> Iterator[_Time]:
    if not length(times):
        return iter(())
    pids = times["key"].tolist() if by_worker else [None] * length(times)
    blocked_ns = np.sum([column(times, name) for name in BLOCKS], axis=0)
    others = (times["wall_ns"], blocked_ns, times["unknown_ns"], times["samples"])
    return map(_Time, times["stack"].tolist(), pids, *(values.tolist() for values in others))


def _lead(functions: list[PartFunction], samples: int) -> Lead | None:
    if samples < _LEAST_SAMPLES or not functions or (first := functions[0]).share < _LEAST_SHARE:
        return None
    where, line = first.source, first.lines[0] if first.lines else None
    # Of a script's top level or its `main`, the line says more than the function does.
    if where and line and line.line and line.share > first.share / 2:
        where = f"{where.rpartition(':')[0]}:{line.line}"
    text = f"mostly in `{first.name}`" if first.share > 0.5 else f"{first.share:.0%} in `{first.name}`"
    text += f" ({where})" if where else ""
    text += f" in {first.workers} worker{'s' * (first.workers > 1)}" if first.workers else ""
    name = first.name if first.file and first.name != "<module>" else None
    return Lead(name, first.workers, first.fetches, text)
