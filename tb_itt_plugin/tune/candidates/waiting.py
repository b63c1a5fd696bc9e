"""Whether OpenMP's idle threads spin, which answers sooner, or sleep, which frees their cores."""

from collections.abc import Iterator

from tb_itt_plugin.tune.changes import Candidate, as_it_was
from tb_itt_plugin.tune.evidence import Evidence

_GOVERNING = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME", "KMP_LIBRARY")
_CROWDED = 0.05  # Of an iteration, in waiting for a core.


def propose(evidence: Evidence) -> Iterator[Candidate]:
    threads, workers = evidence.threads or evidence.cores, evidence.workers or 0
    is_crowded = threads + workers > evidence.cpus or evidence.core_wait_share > _CROWDED
    unset = dict.fromkeys(name for name in _GOVERNING if evidence.variable(name))
    usual = passive = as_it_was("waiting", shares_cores=True)
    if unset:
        usual = evidence.of_variables("waiting", unset, shares_cores=True)
    if (evidence.variable("OMP_WAIT_POLICY") or "").upper() != "PASSIVE":
        passive = evidence.of_variables("waiting", unset | {"OMP_WAIT_POLICY": "PASSIVE"}, shares_cores=True)
    if threads > 1 and not (is_crowded and evidence.base.of("waiting")):
        yield Candidate((usual,), promise=0.3)
    if threads > 1 and is_crowded:
        yield Candidate((passive,), promise=min(max(0.08, evidence.core_wait_share), 0.5))
    if workers and threads < (evidence.count("Intra-op threads") or 0) <= evidence.cores:
        # Threads that sleep can share their cores with the workers.
        yield Candidate((passive, as_it_was("threads", shares_cores=True)), promise=0.07)
