"""Steps wait for their batches."""

import numpy as np

from tb_itt_plugin.analysis.advice.cores import SLACK, Cores
from tb_itt_plugin.analysis.advice.profile import LEAST_SAVING, TUNE, Finding, StepProfile, naming, rule
from tb_itt_plugin.model.arrays.columns import length
from tb_itt_plugin.model.settings import OFF, ON
from tb_itt_plugin.model.text.quantities import counted, quantity

_TITLE = "Training waits for the data loader"
# Each worker holds its own copy of the dataset, so more than these are advised only where each has a core.
_MOST_SLEEPING_WORKERS = 8
# What starting and stopping costs in each epoch: once, as the training copies the pages it shares, and by the worker.
_START_S, _WORKER_START_S = 0.05, 0.02
_HANDOVER_S = 5e-4  # For a batch to pass from a worker to the training.


@rule
def check(profile: StepProfile) -> Finding | None:
    if profile.wait_s < 0.1 * profile.step_s:
        return None
    culprit, cores = profile.culprit("data_wait"), Cores(profile)
    evidence = f"Each step waits {profile.share(profile.wait_s)} for its batch{naming(culprit)}."
    link = profile.step_link(profile.steps["wait_s"])
    # Without a DataLoader there is nothing to set. Captures that know no settings do not say.
    has_loader = "Loader workers" in profile.settings or "Gradients" not in profile.settings
    found = [_persisting(profile, cores), _more_workers(profile, cores)] if has_loader else []
    best = max(filter(None, found), key=lambda own: own.saving_s, default=None)
    if best and best.saving_s > LEAST_SAVING * profile.iteration_s:
        best.evidence, best.link = f"{evidence} {best.evidence}", link
        return best
    if profile.workers and not cores.free - cores.workers_use > 1:
        evidence += f" With {counted(profile.workers, 'worker')}, no core is free for more."
    cheaper = f"`{culprit.name}`" if culprit and culprit.name else "the dataset"
    remedy = f"Make {cheaper} cheaper, as by preparing the samples once and keeping them."
    return Finding(_TITLE, profile.wait_s, evidence, remedy, link, is_ceiling=True)


def _start_waits_s(profile: StepProfile) -> np.ndarray:
    """Of each epoch's first step. The run's first is left out, since workers must start once."""
    steps = profile.all_steps
    order = np.lexsort((steps["number"], steps["rank"]))
    firsts = order[1:][np.diff(steps["epoch"][order]) > 0]
    return np.nan_to_num(steps["wait_s"][firsts])


def _persisting(profile: StepProfile, cores: Cores) -> Finding | None:
    waits_s = _start_waits_s(profile)
    if not (profile.workers and len(waits_s) and profile.settings.get("Persistent workers") == OFF):
        return None
    # Workers that persist must still make an epoch's first batch while the training waits.
    saving_s = (waits_s.mean() - cores.fetch_s) * len(waits_s) / length(profile.all_steps)
    if not saving_s > profile.wait_s / 2:
        return None
    return Finding(
        _TITLE,
        float(saving_s),
        f"An epoch's first step waits {quantity(waits_s.mean(), 's')}, while the workers start again.",
        f"Give the DataLoader `persistent_workers=True`. {TUNE}",
        {},
        {"persistent_workers": True},
    )


def _more_workers(profile: StepProfile, cores: Cores) -> Finding | None:
    """The fewest workers that are about as good as any number, and fewer threads if they need the room."""
    if not (cores.fetch_s > 0 and cores.free > 0 and profile.threads > 0):
        return None
    starts = len(_start_waits_s(profile)) / length(profile.all_steps)
    persist = profile.settings.get("Persistent workers") == ON

    def iteration_s(workers: int, threads: int) -> float:
        start_s = cores.fetch_s + (0 if persist else _START_S + workers * _WORKER_START_S)
        return cores.iteration_s(cores.busy_s(threads) + _HANDOVER_S, threads, workers) + starts * start_s

    now, times_s = int(profile.threads), {}
    # A wait that the present workers' pace does not explain would not go with more of them.
    before_s = min(profile.iteration_s, iteration_s(profile.workers, now))
    for threads in [now] if cores.has_neighbour else range(now, 0, -1):
        busy_s = cores.busy_s(threads) + _HANDOVER_S
        for workers in range(profile.workers + 1, max(_MOST_SLEEPING_WORKERS, int(cores.free)) + 1):
            wanted = min(workers, cores.fetch_s / busy_s) * cores.fetch_cpu_share
            # Threads meet at the end of every op, so one that has lost its core stops them all.
            if threads == 1 or threads + wanted <= cores.free + SLACK:
                times_s[workers, threads] = iteration_s(workers, threads)
    if not times_s:
        return None
    good_s = 1.05 * min(times_s.values())
    workers, threads = min(
        (own for own in times_s if times_s[own] <= good_s), key=lambda own: (-own[1], own[0])
    )
    room = f", and call `torch.set_num_threads({threads})` to leave it room" * (threads < now)
    return Finding(
        _TITLE,
        before_s - times_s[workers, threads],
        f"A batch takes {quantity(cores.fetch_s, 's')} to make, and `num_workers` is {profile.workers}.",
        f"Give the DataLoader `num_workers={workers}`{room}. {TUNE}",
        {},
        {"num_workers": workers, **({"threads": threads} if room else {})},
    )
