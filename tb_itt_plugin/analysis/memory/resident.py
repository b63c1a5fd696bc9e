"""Resident memory over time, with the pages that processes share counted once.

A process counts in full. Its workers count for what they add: the sum of all their proportional shares, less the
process's own pages. The pages of files are the same libraries in each, so the largest such part stands for all.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, Groups, length, take
from tb_itt_plugin.model.recording import Floats, Ints, Mask
from tb_itt_plugin.runs import memory
from tb_itt_plugin.runs.memory import MemorySteps, Readings, Shares, Watcher, memory_steps
from tb_itt_plugin.runs.selection import Selection

# A process whose size does not change is recorded only about once a second.
_SILENCE_NS = 1_500_000_000


def held(time_ns: Ints, values: Array, at_ns: Ints) -> Floats:
    """Each value holds until the next. Before the first there is 0."""
    padded: Floats = np.append(0.0, values)
    return padded[np.searchsorted(time_ns, at_ns, side="right")]


@dataclass
class Family:
    """A recorded process, and those of its descendants that belong to no other."""

    watcher: Watcher
    own: Readings
    shares: Shares
    followed_ns: float = np.inf  # When the next profile of the same process began.

    @property
    def workers(self) -> Shares:
        return take(self.shares, self.shares["pid"] != self.watcher.pid)

    @property
    def counts_workers(self) -> bool:
        return bool(length(self.shares) and np.isfinite(self.shares["proportional_bytes"]).all())

    @cached_property
    def added(self) -> tuple[Ints, Floats]:
        """To the process's own data. It is negative where that is shared with others, such as forked ranks."""
        shares = take(self.shares, np.isfinite(self.shares["proportional_bytes"]))
        if not length(shares):
            return np.empty(0, np.int64), np.empty(0)
        is_own, censuses = shares["pid"] == self.watcher.pid, Groups(shares["time_ns"])
        time_ns = shares["time_ns"][censuses.rows]
        added = censuses.sum(shares["proportional_bytes"] - is_own * shares["data_bytes"])
        added += shares["file_bytes"][censuses.argmax(shares["file_bytes"])]
        added -= censuses.sum(is_own * shares["file_bytes"])
        # Workers that have all ended add nothing, however long the next census is in coming.
        ends_ns = np.where(is_own, 0, shares["end_ns"])
        end_ns = ends_ns[censuses.argmax(ends_ns)]
        gone_ns = end_ns[(time_ns < end_ns) & (end_ns < np.append(time_ns[1:], self.own["time_ns"][-1]))]
        time_ns, added = np.append(time_ns, gone_ns), np.append(added, np.zeros(len(gone_ns)))
        order = np.argsort(time_ns, kind="stable")
        return time_ns[order], added[order]

    def lives_at(self, at_ns: Ints) -> Mask:
        end_ns = min(self.own["time_ns"][-1] + _SILENCE_NS, self.followed_ns)
        lives: Mask = (self.own["time_ns"][0] <= at_ns) & (at_ns < end_ns)
        return lives

    def own_at(self, column: str, at_ns: Ints) -> Floats:
        return held(self.own["time_ns"], self.own[column], at_ns)  # type: ignore[literal-required]


@dataclass
class Layer:
    rank: int
    is_workers: bool
    size_bytes: Floats


class Resident:
    """Of families that share one limit."""

    def __init__(self, families: list[Family]) -> None:
        self.families = families
        times = [times for each in families for times in (each.own["time_ns"], each.added[0])]
        self.time_ns: Ints = np.unique(np.concatenate(times))
        sizes: dict[tuple[int, bool], Floats] = defaultdict(lambda: np.zeros(len(self.time_ns)))
        counted_files, spikes = np.zeros(len(self.time_ns)), np.zeros(len(self.time_ns))
        for family in families:
            lives, own = family.lives_at(self.time_ns), family.own
            files, added = (
                family.own_at("file_bytes", self.time_ns) * lives,
                held(*family.added, self.time_ns),
            )
            data = (family.own_at("data_bytes", self.time_ns) + np.minimum(added, 0)) * lives
            sizes[family.watcher.rank, False] += data + np.maximum(files - counted_files, 0)
            if length(family.workers):
                sizes[family.watcher.rank, True] += np.maximum(added, 0) * lives
            counted_files = np.maximum(counted_files, files)
            spike = own["peak_bytes"] - own["data_bytes"] - own["file_bytes"]
            np.maximum.at(spikes, np.searchsorted(self.time_ns, own["time_ns"]), spike)
        self.layers = [Layer(*key, size_bytes) for key, size_bytes in sorted(sizes.items())]
        self.total_bytes: Floats = np.sum([layer.size_bytes for layer in self.layers], axis=0)
        self.peak_bytes: Floats = self.total_bytes + spikes  # Since the moment before.

    @property
    def limit_bytes(self) -> int | None:
        return self.families[0].watcher.limit_bytes

    def during(self, selection: Selection) -> Mask:
        """The moments that tell of the selected steps: those inside one, and the first after each."""
        if replace(selection, rank=None).is_whole_run:
            return np.ones(len(self.time_ns), bool)
        steps, count = memory_steps(selection), len(self.time_ns)
        first, last = (np.searchsorted(self.time_ns, steps[edge]) for edge in ("start_ns", "end_ns"))
        opened = np.bincount(first, minlength=count + 2) - np.bincount(last + 1, minlength=count + 2)
        is_during: Mask = np.cumsum(opened)[:count] > 0
        return is_during


def families(selection: Selection) -> list[Family]:
    """Of the selected rank. A rank may have started the others, which watch themselves and their workers."""
    run = selection.run
    found = [Family(own, memory.readings(run, own), memory.shares(run, own)) for own in memory.watchers(run)]
    found.sort(key=lambda own: (own.watcher.rank, own.own["time_ns"][0]))
    for earlier, later in pairwise(found):
        if (earlier.watcher.rank, earlier.watcher.pid) == (later.watcher.rank, later.watcher.pid):
            earlier.followed_ns = later.own["time_ns"][0]
    return [_without_inner(own, found) for own in found if selection.rank in (None, own.watcher.rank)]


def _without_inner(outer: Family, others: list[Family]) -> Family:
    shares = outer.shares
    for inner in others:
        is_below = inner.watcher.space == outer.watcher.space and inner.watcher.pid in outer.workers["pid"]
        if is_below:
            is_theirs = np.isin(shares["pid"], [inner.watcher.pid, *np.unique(inner.shares["pid"])])
            shares = take(shares, ~(is_theirs & (shares["time_ns"] >= inner.own["time_ns"][0])))
    return replace(outer, shares=shares)


def residents(selection: Selection) -> list[Resident]:
    """One for each machine or container, the fullest first."""
    sharing: dict[object, list[Family]] = defaultdict(list)
    for family in families(selection):
        sharing[family.watcher.space, family.watcher.limit_group].append(family)
    return sorted(map(Resident, sharing.values()), key=lambda each: -each.peak_bytes.max())


def peak_rss_bytes(selection: Selection) -> int | None:
    """The most that the selected processes and their workers held at one moment, on any one machine."""
    peaks = [each.peak_bytes[each.during(selection)].max(initial=0) for each in residents(selection)]
    return int(max(peaks, default=0)) or None


def own_bytes_after(family: Family, steps: MemorySteps) -> Floats:
    """The process alone. The collector reads it at a step's very end, and the watcher only now and then."""
    watched = family.own_at("data_bytes", steps["end_ns"]) + family.own_at("file_bytes", steps["end_ns"])
    return np.where(np.isfinite(steps["resident_bytes"]), steps["resident_bytes"], watched)


def steps_of(family: Family, steps: MemorySteps) -> Mask:
    rows: Mask = (steps["rank"] == family.watcher.rank) & family.lives_at(steps["start_ns"])
    return rows


def step_rss_bytes(selection: Selection) -> Floats:
    """At the end of each selected step, for its rank and that one's workers. NaN where it was not read."""
    steps = memory_steps(selection)
    sizes = np.array(steps["resident_bytes"], np.float64)
    for family in families(selection):
        rows = steps_of(family, steps)
        own = take(steps, rows)
        sizes[rows] = own_bytes_after(family, own) + np.maximum(held(*family.added, own["end_ns"]), 0)
    return sizes
