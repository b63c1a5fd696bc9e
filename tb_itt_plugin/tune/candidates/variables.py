"""Variables that are set, and hold a library back or make it check and log. Each group is unset together."""

from collections.abc import Iterator

from tb_itt_plugin.tune.changes import Candidate
from tb_itt_plugin.tune.evidence import Evidence

_GROUPS = {
    "instruction set": "ATEN_CPU_CAPABILITY ONEDNN_MAX_CPU_ISA DNNL_MAX_CPU_ISA MKL_ENABLE_INSTRUCTIONS MKL_CBWR",
    "kernel cache": "ONEDNN_PRIMITIVE_CACHE_CAPACITY DNNL_PRIMITIVE_CACHE_CAPACITY LRU_CACHE_CAPACITY",
    "thread limits": "OMP_THREAD_LIMIT OMP_DYNAMIC OMP_SCHEDULE MKL_DOMAIN_NUM_THREADS MKL_THREADING_LAYER",
    "heap checks": "MALLOC_PERTURB_ MALLOC_CHECK_ PYTHONMALLOC PYTHONDEVMODE PYTHONTRACEMALLOC MKL_DISABLE_FAST_MM",
    "logging": "ONEDNN_VERBOSE DNNL_VERBOSE MKL_VERBOSE TORCH_LOGS TORCH_DISTRIBUTED_DEBUG TORCH_COMPILE_DEBUG",
}


def propose(evidence: Evidence) -> Iterator[Candidate]:
    for knob, names in _GROUPS.items():
        if unset := dict.fromkeys(name for name in names.split() if evidence.variable(name)):
            yield Candidate((evidence.of_variables(knob, unset),), promise=0.7)
