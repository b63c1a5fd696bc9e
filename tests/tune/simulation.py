"""Synthetic programs on a synthetic machine of two cores, tuned with the real candidates and search."""

import random
from dataclasses import dataclass, field, replace
from itertools import product

from tb_itt_plugin.tune.bench import OutOfTimeError, Trial
from tb_itt_plugin.tune.candidates import candidates_for
from tb_itt_plugin.tune.changes import BASELINE, Program
from tb_itt_plugin.tune.evidence import Evidence
from tb_itt_plugin.tune.notes import Loader, Notes
from tb_itt_plugin.tune.outcome import outcome_of
from tb_itt_plugin.tune.search import Search
from tb_itt_plugin.tune.timing import steps_for_a_trial

CORES, START_S = 2, 1.6


@dataclass(frozen=True)
class Job:
    """Times are of a step on one core, in milliseconds."""

    parallel: float = 0
    serial: float = 0.5
    loading: float = 0.3
    reading: float = 0  # Without a CPU.
    faults: float = 0.1
    checking: float = 0  # Anomaly detection.
    threads: int = CORES
    workers: int = 0
    variables: dict = field(default_factory=dict)

    def state(self, setup):
        overrides = {key: value for change in setup.changes for key, value in change.overrides.items()}
        variables = self.variables | setup.variables
        loader = overrides.get("loader", {})
        return {
            "threads": int(variables.get("OMP_NUM_THREADS") or self.threads),
            "workers": loader.get("num_workers", self.workers),
            "persists": "persistent_workers" in loader,
            "is_passive": bool(variables.get("OMP_WAIT_POLICY")),
            "keeps": "MALLOC_MMAP_MAX_" in variables,
            "is_held": bool(variables.get("ONEDNN_MAX_CPU_ISA")),
            "checks": "anomaly_detection" not in overrides,
        }

    def times(self, threads, workers, persists, is_passive, keeps, is_held, checks):
        """A step, its wait for data, its wait for a core, and its page faults."""
        faults = self.faults * (0.02 if keeps else 1)
        work = self.parallel * (2.2 if is_held else 1) / min(threads, CORES) ** 0.8 + self.serial + faults
        crowding = 0
        if threads > 1:
            spinning = max(threads - CORES, 0) + (0.8 if workers else 0)
            crowding = work * (0.3 + spinning / 20 if is_passive else spinning)
        work += crowding + self.checking * checks
        if not workers:
            return work + self.loading + self.reading, self.loading + self.reading, crowding, faults
        supply = max((self.loading + self.reading) / workers, (self.loading + work) / CORES)
        step = max(work + 0.7, supply)
        # Workers that start anew in each epoch take longer than a slow step, and so hide it.
        return step if persists else max(step, 3.5 * workers), step - work, crowding, faults

    def step_ms(self, setup):
        return self.times(**self.state(setup))[0]

    @property
    def least_ms(self):
        grid = product((1, 2), (0, 1, 2, 4), [True], (False, True), [True], [False], [False])
        return min(self.times(*point)[0] for point in grid)

    def evidence(self, base):
        own, state = self.state(BASELINE), self.state(base)
        step, wait, crowding, faults = self.times(**state)
        settings = {"Intra-op threads": own["threads"], "Loader workers": self.workers, "NumPy": "2"}
        settings["Anomaly detection"] = "on" if self.checking else "off"
        notes = Notes(loaders=[Loader("train.py:1", 12, False)])
        return Evidence(
            *(settings, self.variables, notes, step / 1000, 1, CORES, CORES, {}),
            *(base, state["threads"], state["workers"]),
            wait_share=wait / step,
            core_wait_share=crowding / step,
            page_faults=faults * 400,
        )


BAD = {
    "crowded": Job(parallel=8, faults=1, threads=16),
    "starved": Job(parallel=11, loading=4, reading=13, faults=0.7),
    "hidden cost": Job(serial=0.8, checking=9, workers=6),
    "held back": Job(
        parallel=9, faults=1.2, variables={"OMP_NUM_THREADS": "1", "ONEDNN_MAX_CPU_ISA": "SSE41"}
    ),
    "faulting": Job(parallel=7, faults=3, variables={"OMP_WAIT_POLICY": "PASSIVE"}),
}
GOOD = Job(parallel=8, loading=0.4, variables={"MALLOC_MMAP_MAX_": "0"})


class Machine:
    """If it is noisy, it takes 1.7 times as long for seconds to a minute at a time, and now and then a trial stalls."""

    def __init__(self, job, seed, is_noisy=True, budget_s=70):
        self.job, self.random, self.is_noisy = job, random.Random(seed), is_noisy
        self.budget_s, self.left_s = budget_s, budget_s - 2 * START_S
        self.steps = steps_for_a_trial(job.step_ms(BASELINE) / 1000, START_S, 12, budget_s)
        self.is_slow, self.spell_s = self.random.random() < 0.5, 0

    def run(self, setup, rival, stage, kept_s=0):
        while self.is_noisy and self.spell_s <= 0:
            self.is_slow = not self.is_slow
            self.spell_s += 12 * self.random.lognormvariate(0, 1)
        slowness = (1.7 if self.is_slow else 1) * self.random.lognormvariate(
            0, 0.07 if self.is_noisy else 0.01
        )
        has_stalled = self.is_noisy and self.random.random() < 0.05
        # A wait for the disk takes no longer for that.
        job = replace(self.job, reading=self.job.reading / slowness)
        step_s = job.step_ms(setup) / 1000 * slowness * (1.4 if has_stalled else 1)
        cost_s = START_S * slowness + self.steps * step_s
        self.left_s, self.spell_s = max(self.left_s - cost_s, kept_s), self.spell_s - cost_s
        if self.left_s <= kept_s:
            raise OutOfTimeError
        return Trial(setup, step_s, cost_s, self.budget_s - self.left_s)

    def propose(self, base):
        return [own for own in candidates_for(self.job.evidence(base)) if not own.on(BASELINE).is_numeric]

    def tuned(self):
        """The set-up that is offered."""
        search = Search(self, self.propose)
        search.run()
        return search.best if outcome_of(search, Program.of(["train"])).best else BASELINE


def won_back(job, setup):
    return (job.step_ms(BASELINE) - job.step_ms(setup)) / (job.step_ms(BASELINE) - job.least_ms)
