"""Five badly configured programs and a well configured one, and the grid of settings that is searched for each."""

from dataclasses import dataclass, field
from itertools import product

from tb_itt_plugin.model.settings import KEEPING_HEAP


@dataclass(frozen=True)
class Case:
    work: str  # The arguments that say what is computed.
    flags: str = ""  # Those that say how.
    variables: dict[str, str] = field(default_factory=dict)


GOOD = "well-configured"
CASES = {
    "too-many-threads": Case("cnn", "--threads 16"),
    "starved": Case("mlp --work 4000 --read 0.0008"),
    "restarting-workers": Case("deep", "--workers 6 --anomaly 1"),
    "held-back": Case("cnn", variables={"OMP_NUM_THREADS": "1", "ONEDNN_MAX_CPU_ISA": "SSE41"}),
    "page-faults": Case("mlp", variables={"MALLOC_MMAP_THRESHOLD_": "65536", "OMP_WAIT_POLICY": "PASSIVE"}),
    GOOD: Case("mlp", variables=KEEPING_HEAP),
}

# No point of the grid has a case's own flags or variables, and its workers are all persistent.
_OPENMP: tuple[dict[str, str], ...] = (
    {},
    {"OMP_WAIT_POLICY": "PASSIVE"},
    {"OMP_PROC_BIND": "close", "OMP_PLACES": "cores"},
)
GRID_VARIABLES = [openmp | allocator for openmp, allocator in product(_OPENMP, ({}, KEEPING_HEAP))]


def grid_flags(cpus: int) -> list[str]:
    counts = sorted({cpus >> halvings for halvings in range(cpus.bit_length())})
    return [
        f"--threads {threads} --workers {workers} --persistent {int(workers > 0)}"
        for threads, workers in product(counts, [0, *counts, 2 * cpus])
    ]
