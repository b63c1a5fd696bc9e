"""Who has the cores, and how long an iteration would take with other numbers of threads and workers."""

from functools import cached_property

import numpy as np

from tb_itt_plugin.analysis.advice.profile import StepProfile, total_s
from tb_itt_plugin.runs.calls.op_calls import batch_fetch_s
from tb_itt_plugin.runs.steps.machine_load import load_during

# A shorter op gains little from more threads.
_PARALLEL_OP_S = 3e-4
# Of a longer one's time on one thread, what more threads do not shorten.
_SERIAL_SHARE = 0.2
# The part of a core that others may use before a thread that wants it is held up.
SLACK = 0.3


def shared_out(threads: float) -> float:
    """A large op's time on so many threads, over that on one."""
    return _SERIAL_SHARE + (1 - _SERIAL_SHARE) / threads


class Cores:
    """All figures are one rank's share."""

    def __init__(self, profile: StepProfile) -> None:
        self._profile, load = profile, load_during(profile.selection.run, profile.steps)
        taken = (
            load["other_cores"] / profile.ranks_a_host + np.nan_to_num(load["stolen_share"]) * profile.cpus
        )
        self.is_measured = bool(np.isfinite(taken).any())
        self.neighbours = float(np.nanmean(taken)) if self.is_measured else 0
        self.free = profile.cpus - self.neighbours

    @property
    def has_neighbour(self) -> bool:
        """Whether other programs held the cores. Unmeasured, it is a wait that our own threads cannot explain."""
        profile = self._profile
        if self.is_measured:
            return self.neighbours > max(SLACK, 0.1 * profile.cpus)
        is_waiting = profile.mean("core_wait_s") > 0.1 * profile.step_s
        return is_waiting and profile.threads + profile.workers <= profile.cpus

    @cached_property
    def parallel_s(self) -> float:
        """The time of the ops that are large enough to share out."""
        return total_s([op for op in self._profile.ops if op.time_s / op.count >= _PARALLEL_OP_S])

    def busy_s(self, threads: float) -> float:
        """An iteration without its wait for data, on so many threads."""
        profile = self._profile
        change = shared_out(threads) / shared_out(profile.threads) - 1
        return profile.iteration_s - profile.wait_s + change * self.parallel_s

    @cached_property
    def fetch_s(self) -> float:
        """Making one step's batch, wherever that happens."""
        if not self._profile.workers:
            return self._profile.wait_s
        return batch_fetch_s(self._profile.selection) or np.nan

    @cached_property
    def fetch_cpu_share(self) -> float:
        """How much of that needs a core. Without evidence, all of it."""
        opened = self._profile.opened("data_wait")
        known = [
            (own.share, own.blocked_share)
            for own in (opened.functions if opened and opened.lead else [])
            if own.fetches and own.blocked_share is not None
        ]
        whole = sum(share for share, _ in known)
        return 1 - sum(share * blocked for share, blocked in known) / whole if whole else 1

    @property
    def workers_use(self) -> float:
        """The cores that the loader's workers keep busy."""
        profile = self._profile
        return float(np.fmin(profile.workers, self.fetch_s * self.fetch_cpu_share / profile.iteration_s))

    def iteration_s(self, busy_s: float, threads: float, workers: int) -> float:
        """The slowest sets the pace: the training, the workers, or the cores that both need."""
        if not workers:
            return busy_s + self._profile.wait_s
        cpu_s = busy_s * threads + self.fetch_s * self.fetch_cpu_share
        return float(np.nanmax([busy_s, self.fetch_s / workers, cpu_s / self.free]))
