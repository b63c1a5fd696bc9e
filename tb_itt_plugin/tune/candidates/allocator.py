"""An allocator that keeps large blocks, where each step maps them anew."""

import ctypes.util
import functools
import platform
from collections.abc import Iterator

from tb_itt_plugin.model.settings import KEEPING_HEAP
from tb_itt_plugin.tune.changes import Candidate, Change
from tb_itt_plugin.tune.evidence import Evidence

_FAULT_S = 2e-6  # About what a page fault takes, with the clearing of its page.
_LEAST_SHARE = 0.005
_CAVEAT = "Freed memory stays with the process, so its peak may be higher."

# Each starts processes or reads a binary, and the search asks after every trial.
_find_library, _libc = functools.cache(ctypes.util.find_library), functools.cache(platform.libc_ver)


def propose(evidence: Evidence) -> Iterator[Candidate]:
    share = min(evidence.page_faults * _FAULT_S / evidence.step_s, 0.6)
    has_another = evidence.base.of("allocator") is not None
    if not (share > _LEAST_SHARE or (has_another and share >= 0)):
        return
    is_systems = evidence.settings.get("Allocator", "system") == "system"
    if is_systems and _libc()[0] == "glibc":
        if any(evidence.variable(name) != value for name, value in KEEPING_HEAP.items()):
            yield Candidate((_of(KEEPING_HEAP),), share)
        for name in ("tcmalloc_minimal", "jemalloc"):
            if library := _find_library(name):
                preloaded = ":".join(filter(None, (library, evidence.environment.get("LD_PRELOAD"))))
                yield Candidate((_of({"LD_PRELOAD": preloaded}),), share / 2)
    # torch then asks for huge pages for its large tensors, which take one fault in place of 512.
    if evidence.variable("THP_MEM_ALLOC_ENABLE") is None and not has_another:
        huge = evidence.of_variables("huge pages", {"THP_MEM_ALLOC_ENABLE": "1"})
        yield Candidate((huge,), share / 4)


def _of(variables: dict[str, str]) -> Change:
    """These are read as a process starts, so they cannot be held from inside."""
    text = " ".join(f"{name}={value}" for name, value in variables.items())
    return Change("allocator", text, variables, caveat=_CAVEAT)
