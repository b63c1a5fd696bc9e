"""DataLoader's workers: how many, whether they outlast an epoch, and how far they read ahead."""

import math
from collections.abc import Iterator

from tb_itt_plugin.model.settings import ON
from tb_itt_plugin.tune.candidates.threads import with_threads
from tb_itt_plugin.tune.changes import Candidate, Change, as_it_was
from tb_itt_plugin.tune.evidence import Evidence

_WAITING = 0.04  # Of an iteration.
_SHORT_EPOCH_S = 30  # Starting workers is a hundredth of a longer one, or less.
_MOST_FOR_A_CPU = 2
_DEEPER_PREFETCH = 4
_OTHER_STREAMS = (
    "Each worker has random numbers of its own, so augmentation will draw other ones, and works on a copy of the "
    "dataset, so what it changes there is lost."
)
_STALE_COPIES = "Persistent workers do not see what the program changes in the dataset between epochs."


def propose(evidence: Evidence) -> Iterator[Candidate]:
    now, cpus, wait = evidence.workers, evidence.cpus, evidence.wait_share
    if now is None or all(loader.is_left_alone for loader in evidence.notes.loaders):
        return
    is_persistent = evidence.settings.get("Persistent workers") == ON
    persists = is_persistent or (evidence.notes.epoch_steps or 0) * evidence.step_s < _SHORT_EPOCH_S
    own = evidence.count("Loader workers") or 0

    def workers(count: int, **others: int) -> tuple[Change, ...]:
        # A forked worker would inherit a bound thread's one core.
        return _change(evidence, count, persists and not is_persistent, others), as_it_was("binding")

    if now and persists and not is_persistent and not evidence.base.of("loader"):
        yield Candidate(workers(now), promise=0.2)
    if wait > _WAITING:
        # As many as would keep up with the rest of the step, if each has a CPU.
        enough = max(min(math.ceil(max(now, 1) * wait / max(1 - wait, 0.01)) + now, cpus), now)
        spare = max(evidence.cores - enough, 1)
        if enough > now and spare < (evidence.threads or 0):
            yield Candidate((*workers(enough), *with_threads(evidence, spare)), promise=wait)
        if enough > now:
            yield Candidate(workers(enough), promise=wait * 0.9)
        elif now < _MOST_FOR_A_CPU * cpus:
            # Those that wait for a disk or the network need none.
            yield Candidate(workers(min(2 * now, _MOST_FOR_A_CPU * cpus)), promise=wait / 2)
        if enough // 2 > now:
            yield Candidate(workers(enough // 2), promise=wait / 8)
    if now and not (now > own and wait > _WAITING):
        # They compete with the threads for cores, and each batch has to be sent.
        are_too_many, more = cpus < now <= own, None
        for count in dict.fromkeys(min(now >> halvings, cpus) for halvings in range(1, now.bit_length())):
            more = Candidate(workers(count), promise=0.4 if are_too_many else 0.05, after=more)
            yield more
        if own:
            yield Candidate(workers(0), promise=0.3 if are_too_many else 0.1)
    if now and wait > _WAITING and (evidence.count("Prefetch factor") or 2) < _DEEPER_PREFETCH:
        yield Candidate(workers(now, prefetch_factor=_DEEPER_PREFETCH), promise=0.03)


def _change(evidence: Evidence, count: int, made_persistent: bool, others: dict[str, int]) -> Change:
    arguments = {
        "num_workers": count,
        **({"persistent_workers": True} if count and made_persistent else {}),
        **others,
    }
    own = evidence.count("Loader workers")
    if arguments == {"num_workers": own}:
        return as_it_was("loader", shares_cores=True)
    text = ", ".join(f"{name}={value}" for name, value in arguments.items())
    lines = dict.fromkeys(loader.line for loader in evidence.notes.loaders if not loader.is_left_alone)
    edit = f"At {' and '.join(lines)}, give the DataLoader `{text}`"
    edit += "." if count else ", and none of `persistent_workers`, `prefetch_factor` and `timeout`."
    caveats = [_OTHER_STREAMS] * (count not in (0, own))
    caveats += [_STALE_COPIES] * ("persistent_workers" in arguments)
    caveats += [
        "Without workers, `worker_init_fn` is not called, and augmentation draws other random numbers."
    ] * (not count)
    return Change(
        "loader",
        text,
        overrides={"loader": arguments},
        edit=edit,
        caveat=" ".join(caveats) or None,
        shares_cores=not others,
    )
