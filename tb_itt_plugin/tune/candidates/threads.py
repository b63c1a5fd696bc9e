"""The number of intra-op threads: every core, then half as many while that is no slower."""

from collections.abc import Iterator

from tb_itt_plugin.tune.changes import Candidate, Change, as_it_was
from tb_itt_plugin.tune.evidence import Evidence


def propose(evidence: Evidence) -> Iterator[Candidate]:
    if (now := evidence.threads) is None:
        return
    cores, larger = evidence.cores, None
    if now != cores:
        # Threads that the search gave up were given up for a reason.
        promise = 0.05 if evidence.base.of("threads") else 1 - min(now, cores) / max(now, cores)
        yield Candidate(with_threads(evidence, cores), promise)
    for count in (cores >> halvings for halvings in range(1, cores.bit_length())):
        larger = (
            None if count == now else Candidate(with_threads(evidence, count), 0.1 * count / cores, larger)
        )
        if larger:
            yield larger
    # Workers that are kept busy need cores of their own.
    spare = cores - (evidence.workers or 0)
    if 2 * spare > cores > spare and spare != now:
        yield Candidate(with_threads(evidence, spare), promise=0.1)


def with_threads(evidence: Evidence, count: int) -> tuple[Change, ...]:
    """One thread waits for no other, and needs no binding."""
    needless = ("waiting", "binding") if count == 1 else ()
    return _change(evidence, count), *map(as_it_was, needless)


def _change(evidence: Evidence, count: int) -> Change:
    # torch's default follows the CPUs that it may use.
    if count == evidence.count("Intra-op threads") and not evidence.base.of("affinity"):
        return as_it_was("threads", shares_cores=True)
    if lines := evidence.notes.thread_lines:
        call = f"torch.set_num_threads({count})"
        edit = f"At {' and '.join(dict.fromkeys(lines))}, call `{call}`."
        return Change("threads", call, overrides={"threads": count}, edit=edit, shares_cores=True)
    # torch puts MKL's variable first.
    names = ["OMP_NUM_THREADS", *filter(evidence.variable, ["MKL_NUM_THREADS"])]
    return evidence.of_variables("threads", dict.fromkeys(names, str(count)), shares_cores=True)
