"""NumPy's own pool of threads, which spin on the cores that torch's want."""

from collections.abc import Iterator

from tb_itt_plugin.tune.changes import Candidate
from tb_itt_plugin.tune.evidence import Evidence

_CROWDED = 0.15  # Of an iteration, in waiting for a core.


def propose(evidence: Evidence) -> Iterator[Candidate]:
    is_threaded = "NumPy" in evidence.settings and evidence.variable("OPENBLAS_NUM_THREADS") != "1"
    if is_threaded and evidence.cpus > 1 and evidence.core_wait_share > _CROWDED:
        yield Candidate((evidence.of_variables("blas", {"OPENBLAS_NUM_THREADS": "1"}),), promise=0.06)
