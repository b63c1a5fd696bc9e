"""A thread's CPU time in bins that are wide enough to hold several samples."""

from dataclasses import dataclass, field

import numpy as np

from tb_itt_plugin.model.recording import Counter, Floats, Ints

_MOST_BINS = 20_000
_SAMPLES_A_BIN = 10


@dataclass(frozen=True)
class CpuUse:
    # A bin is 2**zoom nanoseconds wide, so that bins only ever merge as a run grows.
    zoom: int = 0
    busy_ns: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def total_ns(self) -> float:
        return float(self.busy_ns.sum())

    def plus(self, time_ns: Ints, weight_ns: Floats) -> "CpuUse":
        usual_ns = max(np.median(weight_ns[-200:]) * _SAMPLES_A_BIN, time_ns.max() / _MOST_BINS, 1)
        zoom = max(self.zoom, int(np.ceil(np.log2(usual_ns))))
        starts_ns = np.concatenate([np.arange(len(self.busy_ns)) << self.zoom, time_ns])
        busy_ns = np.bincount(starts_ns >> zoom, np.concatenate([self.busy_ns, weight_ns]))
        return CpuUse(zoom, busy_ns.astype(np.float64))

    def counter(self, name: str, pid: int, tid: int) -> Counter:
        busy_pct = np.minimum(self.busy_ns * 100 / 2**self.zoom, 100).round()
        bins = np.flatnonzero(np.diff(busy_pct, prepend=-1))
        return Counter(f"CPU use, {name}", "%", bins << self.zoom, busy_pct[bins], pid, tid)
