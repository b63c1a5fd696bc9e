"""Where threads may run: free them if they are bound, and bind them if they are free."""

import os
from collections.abc import Iterator

from tb_itt_plugin.tune.candidates.threads import with_threads
from tb_itt_plugin.tune.changes import Candidate, Change
from tb_itt_plugin.tune.evidence import Evidence

_BINDING = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET")


def propose(evidence: Evidence) -> Iterator[Candidate]:
    if bound := [name for name in _BINDING if evidence.variable(name)]:
        yield Candidate((evidence.of_variables("affinity", dict.fromkeys(bound), shares_cores=True),), 0.5)
        return
    # Ranks would all be bound to the first cores, and may have been given their own on purpose.
    if evidence.ranks > 1 or not hasattr(os, "sched_getaffinity"):
        return
    ours = sorted(os.sched_getaffinity(0))
    if (evidence.count("Usable CPUs") or len(ours)) < len(ours):
        edit = "Remove the `taskset` or `os.sched_setaffinity` that keeps the program to fewer CPUs."
        freed = Change("affinity", f"all {len(ours)} CPUs", overrides={"cpus": ours}, edit=edit)
        cores = min(len(ours), evidence.count("Physical cores") or len(ours))
        yield Candidate((freed,), promise=0.5)
        yield Candidate((freed, *with_threads(evidence, cores)), promise=0.49)
        return
    binding = {"OMP_PROC_BIND": "close", "OMP_PLACES": "cores"}
    # A forked worker would inherit the main thread's one core.
    if (evidence.threads or evidence.cores) > 1 and not evidence.workers:
        yield Candidate((evidence.of_variables("binding", binding, shares_cores=True),), promise=0.01)
