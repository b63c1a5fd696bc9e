"""What a rank ran on."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tb_itt_plugin.model.recording import Metadata, Roofs

HalfPrecision = Literal["float16", "bfloat16"]

# Every CPU with AMX has both, and earlier captures do not list AVX-512 FP16.
_EXTENSIONS_FOR = {"float16": {"AVX-512 FP16", "AMX"}, "bfloat16": {"AVX-512 BF16", "AMX"}}


def half_precision(dtypes: str) -> HalfPrecision | None:
    """The 16-bit type among those of an op's inputs, as torch names them."""
    return "bfloat16" if "BFloat16" in dtypes else "float16" if "Half" in dtypes else None


@dataclass(frozen=True)
class Machine:
    """As one process saw it. A number that its capture does not give is None."""

    rank: int
    host: str | None  # Equal for processes on one host.
    physical_cores: float | None
    logical_cpus: float | None
    usable_cpus: float | None  # Those that the process may run on.
    cpu_quota: float | None  # How many its container may keep busy on average.
    intra_op_threads: float | None
    vector_extensions: tuple[str, ...]
    torch_kernels: str | None  # The instruction set that torch chose its own kernels for.
    roofs: Roofs | None

    @classmethod
    def of(cls, rank: int, info: Metadata) -> "Machine":
        numbers = {key: value for key, value in info.setup.items() if not isinstance(value, str)}
        texts = {key: value for key, value in info.setup.items() if isinstance(value, str)}
        return cls(
            rank,
            info.clock,
            physical_cores=numbers.get("Physical cores"),
            logical_cpus=numbers.get("Logical CPUs"),
            usable_cpus=numbers.get("Usable CPUs"),
            cpu_quota=numbers.get("CPU quota"),
            intra_op_threads=numbers.get("Intra-op threads"),
            vector_extensions=tuple(filter(None, texts.get("Vector extensions", "").split(", "))),
            torch_kernels=texts.get("PyTorch kernels"),
            roofs=info.roofs,
        )

    @property
    def cpus(self) -> float | None:
        """How many it can keep busy for long."""
        return min(filter(None, (self.usable_cpus, self.cpu_quota)), default=None)

    def computes_in(self, dtype: HalfPrecision) -> bool | None:
        """Whether the CPU has arithmetic for it. None if it is not known what the CPU offers."""
        return (
            not _EXTENSIONS_FOR[dtype].isdisjoint(self.vector_extensions) if self.vector_extensions else None
        )


def most_cores(machines: Iterable[Machine]) -> float:
    """How many CPUs these ranks can run on at one moment. Infinite if one of them does not say."""
    # A rank that was started again has had several machines, one after another.
    largest = {own.rank: own for own in sorted(machines, key=lambda own: own.usable_cpus or math.inf)}
    hosts: dict[object, list[Machine]] = defaultdict(list)
    for machine in largest.values():
        hosts[machine.host or machine.rank].append(machine)
    limits = [
        min(sum(own.usable_cpus or math.inf for own in ranks), ranks[0].logical_cpus or math.inf)
        for ranks in hosts.values()
    ]
    return sum(limits) or math.inf
