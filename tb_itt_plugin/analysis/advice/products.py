"""Matrix products and convolutions, whose speed depends on their type."""

import re
from collections.abc import Callable
from functools import cached_property

from tb_itt_plugin.analysis.advice.profile import StepProfile, total_s
from tb_itt_plugin.runs.calls.op_calls import Call, described_calls

MATRIX_OPS = re.compile(r"aten::(linear|matmul|mm|addmm|bmm|baddbmm)")
CONVOLUTIONS = re.compile(r"aten::(conv[123]d|conv_transpose[123]d|_?convolution|convolution_backward)")
_TYPES = {"c10::Half": "float16", "c10::BFloat16": "bfloat16", "double": "float64", "float": "float32"}


def type_of(op: Call) -> str | None:
    """Under autocast an op's inputs differ, and the narrowest is the one that it computes in."""
    given = str(op.facts.get("dtypes", "")).split(", ")
    return next((name for spelling, name in _TYPES.items() if spelling in given), None)


class Products:
    """Where inputs vary, most steps' ops have no shapes. So times are of all steps, and sizes of the described ones."""

    def __init__(self, profile: StepProfile, *kinds: re.Pattern[str]) -> None:
        self._profile, self._kinds = profile, kinds
        self.ops = self._among(profile.ops)
        self.time_s, self.count = total_s(self.ops), sum(op.count for op in self.ops)

    def _among(self, ops: list[Call]) -> list[Call]:
        return [op for op in ops if any(kind.fullmatch(op.name) for kind in self._kinds)]

    @cached_property
    def described(self) -> list[Call]:
        profile = self._profile
        return self._among(profile.topmost(described_calls(profile.selection))) if self.ops else []

    def mean(self, value: Callable[[Call], float]) -> float:
        """Weighted by time. NaN if no op was described."""
        whole_s = total_s(self.described)
        return sum(value(op) * op.time_s for op in self.described) / whole_s if whole_s else float("nan")

    def share_in(self, *types: str) -> float:
        return self.mean(lambda op: type_of(op) in types)


def has_extension(profile: StepProfile, name: str) -> bool:
    """On every rank, and with no variable that may hide it from oneDNN."""
    limits = [str(profile.settings.get(f"{own}_MAX_CPU_ISA", "unset")).upper() for own in ("ONEDNN", "DNNL")]
    machines = profile.selection.machines
    is_allowed = all(limit in ("UNSET", "ALL", "DEFAULT") or "AMX" in limit for limit in limits)
    return is_allowed and bool(machines) and all(name in own.vector_extensions for own in machines)
