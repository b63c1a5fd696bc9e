"""Kernels that do not use the CPU's vector units."""

import re

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, costliest, location, rule, total_s

_REFERENCE_PRIMITIVE = re.compile(r"(^|:)ref(_|:|$)")
_REFERENCE_OP = re.compile(r"aten::_?slow_conv\w*")


@rule
def check(profile: StepProfile) -> Finding | None:
    slow = [
        call
        for call in profile.calls
        if _REFERENCE_OP.fullmatch(call.name)
        or (call.domain.endswith("execute") and _REFERENCE_PRIMITIVE.search(call.implementation or ""))
    ]
    if total_s(slow) > 0.15 * profile.step_s:
        what = f"`{costliest(slow, 'implementation') or costliest(slow, 'name')}` is a fallback kernel"
        remedy = (
            "oneDNN has no fast kernel for this type or shape, or is turned off. Use float32, or bfloat16 on CPUs "
            "that have it, and leave `torch.backends.mkldnn.enabled` on."
        )
    elif any(
        own.torch_kernels in ("DEFAULT", "NO AVX") and "AVX2" in own.vector_extensions
        for own in profile.selection.machines
    ):
        large = [op for op in profile.ops if op.time_s > profile.TINY_OP_S * op.count]
        slow = [op for op in large if profile.bound(op) != "compute"]
        what, remedy = "torch runs its kernels without AVX, which this CPU has", "Unset ATEN_CPU_CAPABILITY."
    else:
        return None
    return Finding(
        "A reference or scalar kernel runs where a vector one exists",
        total_s(slow) / 2,
        f"{what}. Such kernels take {profile.share(total_s(slow))}{location(slow)}.",
        remedy,
        {"view": "ops", "by": "op", "row": costliest(slow, "name")},
    )
