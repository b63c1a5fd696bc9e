"""What an importer hands to ingest. Times are int64 nanoseconds from the recording's start, never negative."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tb_itt_plugin.model.labels import Fact, Label
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.origin import Origin
from tb_itt_plugin.model.sites import Site
from tb_itt_plugin.model.stacks import PythonStacks

Ints = NDArray[np.int64]
Ids = NDArray[np.int32]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

END = -1  # In place of a label: closes the innermost open slice.
CUT = -2  # The same, for a slice whose true end is unknown.


class Edges(NamedTuple):
    """Begins and ends on one thread, in time order."""

    time_ns: Ints
    label: Ids  # An index into `Recording.labels`, or END, or CUT.


class EdgeStream(Protocol):
    """Edges that are read piece by piece. What a position holds never changes as the source grows."""

    def __len__(self) -> int: ...

    def time_at(self, position: int) -> int:
        """Never decreases with the position."""

    def read(self, start: int, stop: int) -> Edges:
        """May give fewer edges than positions. Forks of the process may read too."""


@dataclass
class Intervals:
    """Slices in any order. Ingest nests them, and gives those that do not nest extra lanes.

    Of two with equal times, the earlier in the arrays is the parent.
    """

    start_ns: Ints
    end_ns: Ints
    label: Ids
    unfinished: Mask | None = None


@dataclass
class Samples:
    """One thread's samples, in time order."""

    time_ns: Ints
    site: Ids  # An index into `Recording.sites`.
    # What each sample stands for: CPU_NS, or a count of a hardware event under the event's name.
    weights: dict[str, Floats]


CPU_NS = "cpu_ns"

# thread: a real thread.  async: overlapped tasks, events and frames, which have no self time.
# device: a GPU or other accelerator.
TrackKind = Literal["thread", "async", "device"]


@dataclass
class Track:
    key: str  # Unique in the recording, and the same on every reading.
    pid: int
    tid: int
    name: str
    process: str
    slices: EdgeStream | Intervals | None = None
    kind: TrackKind = "thread"
    samples: Samples | None = None
    # A thread-pool worker's samples are charged to what the thread with this key was running.
    works_for: str | None = None
    # A loader worker's slices fall into the epochs and steps of this process.
    parent_pid: int | None = None
    in_loader_worker: bool = False


@dataclass
class Counter:
    """A value that holds from each time until the next. NaN is a gap."""

    name: str
    unit: str
    time_ns: Ints
    value: Floats
    pid: int | None = None
    tid: int | None = None


@dataclass
class StepReadings:
    """Figures for the steps of one process. Each goes to the innermost step that holds its time.

    Ingest itself reads two keys: "has_ops" (0 or 1; otherwise told from the slices), and "untimed"
    (1 for a step whose ops are counted but which stays out of timing statistics).
    """

    pid: int
    key: str
    time_ns: Ints
    value: Floats
    tid: int | None = None  # Without it, they are for the thread with the most steps.


# The key of readings whose value is an index into `Recording.inputs`.
INPUTS = "inputs"


@dataclass(frozen=True)
class Inputs:
    """What a step was given."""

    names: list[str]  # For each shape, its key or field, or "".
    shapes: list[list[int]]
    batch_size: int | None

    @property
    def size(self) -> float | None:
        """The elements of all its arrays."""
        return sum(math.prod(map(float, shape)) for shape in self.shapes) if self.shapes else None


@dataclass
class ReportRow:
    name: str
    domain: str | None = None
    depth: int = 0  # In a call tree.
    count: int | None = None
    total_s: float | None = None
    self_s: float | None = None
    cpu_s: float | None = None
    metrics: dict[str, float | str | None] = field(default_factory=dict)
    # A caller repeats the time of the function above it. The remainder is all that a summary does not list.
    kind: Literal["own", "caller", "remainder", "unattributed"] = "own"


@dataclass
class Report:
    """Totals without timestamps."""

    grouping: str  # task, function, module, thread...
    rows: list[ReportRow]
    # For each metric key, in the file's order, the heading that it had there.
    headings: dict[str, str] = field(default_factory=dict)


_BEYOND_CACHES_BYTES = 128 * 2**20


# Without slots, msgspec leaves out the defaults of one that it has decoded.
@dataclass(frozen=True, slots=True)
class Roofs:
    """The most that the training machine gave so many threads."""

    threads: int
    flop_per_s: float
    bytes_per_s: float
    """From main memory."""
    bandwidths: tuple[tuple[float, float], ...] = ()
    """Bytes a second by the bytes read and written in one pass, the smallest first. Earlier captures have none."""
    was_busy: bool = False
    """Whether other programs took the cores during the test."""

    @property
    def is_exact(self) -> bool:
        return bool(self.bandwidths) and not self.was_busy

    def bandwidth_for(self, moved_bytes: float) -> float | None:
        """None where a cache might give more than was measured."""
        if not self.bandwidths:
            return self.bytes_per_s if moved_bytes >= _BEYOND_CACHES_BYTES else None
        return _between(self.bandwidths, moved_bytes)

    def scaled(self, factor: float) -> "Roofs":
        """The most that so many times the threads could give."""
        rates = tuple((size * factor, rate * factor) for size, rate in self.bandwidths)
        return Roofs(self.threads, self.flop_per_s * factor, self.bytes_per_s * factor, rates, self.was_busy)


@lru_cache(10_000)
def _between(points: tuple[tuple[float, float], ...], size: float) -> float:
    """On a line between the two nearest, in logarithms. Every table asks again for the same few sizes."""
    sizes, rates = np.log(points).T
    return float(np.exp(np.interp(np.log(size), sizes, rates)))


# Reads a growing source again, with a report of progress. Samples before the given time may be left out.
ReadOn = Callable[[int, Callable[[float], None]], "Recording"]


@dataclass
class Metadata:
    """What an importer knows of a capture as a whole. The cache keeps it as it is."""

    format: str  # For people: "tb-itt capture", "VTune result".
    start_unix_ns: int | None = None
    # Whether the recorded process is still running.
    growing: bool = False
    # Whether time counts from the start of the process, and not of a profile in it.
    from_process_start: bool = False
    # How long our recorder took to close the capture, if the recording lasts beyond that.
    closing_ns: int = 0
    # Whether the file breaks off before its end.
    cut_short: bool = False
    rank: int | None = None
    reports: list[Report] = field(default_factory=list)
    # Who measured the samples and reports.
    metric_source: Literal["vtune", "counters", "sampling"] = "sampling"
    # Of our own sampler.
    sample_period_ns: int = 0
    sampled_events: list[str] = field(default_factory=list)
    python_hz: int | None = None  # The rate of Python stacks that was asked for.
    roofs: Roofs | None = None
    # Equal for recordings whose start times were read from one clock.
    clock: str | None = None
    summary: dict[str, int | float | str | None] = field(default_factory=dict)
    # The machine and settings, under headings for people: "CPU", "Intra-op threads", "PyTorch".
    setup: dict[str, Fact] = field(default_factory=dict)
    # Each set of settings that the recorder saw, by the key that steps' readings give. See model/settings.py.
    settings: dict[int, dict[str, Fact]] = field(default_factory=dict)
    # As `setup`, for what a shared report leaves out: "Host", "User", "Command", "Folder".
    private: dict[str, str] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    notices: list[Notice] = field(default_factory=list)


@dataclass(kw_only=True)
class Recording(Metadata):
    # When recording stopped, if that is later than the last edge.
    end_ns: int = 0
    # When the process was seen to end. Open tasks are not drawn out until then.
    exit_ns: int = 0
    read_on: ReadOn | None = None
    labels: list[Label] = field(default_factory=list)
    # By label, where hindsight gave a module another path. It holds for what has been ingested already, too.
    module_paths: dict[str, str] = field(default_factory=dict)
    tracks: list[Track] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    python_stacks: PythonStacks | None = None
    counters: list[Counter] = field(default_factory=list)
    # Written as they are, under their names in model/tables.py.
    whole_tables: dict[str, dict[str, NDArray[Any]]] = field(default_factory=dict)
    step_readings: list[StepReadings] = field(default_factory=list)
    inputs: list[Inputs] = field(default_factory=list)
