"""Kernels that do not use the CPU's vector units."""

import re

from tb_itt_plugin.analysis.advice.products import CONVOLUTIONS, MATRIX_OPS, Products, type_of
from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, costliest, location, rule, total_s
from tb_itt_plugin.model.settings import OFF, UNSET
from tb_itt_plugin.runs.calls.op_calls import Call

_REFERENCE_PRIMITIVE = re.compile(r"(^|:)ref(_|:|$)")
# Their "ref" only drives other primitives, whose kernels may well be vector ones.
_DRIVERS = ("rnn", "concat", "sum")
_REFERENCE_OP = re.compile(r"aten::_?slow_conv\w*")
# What oneDNN's and MKL's float32 kernels reach of the roof, at ordinary sizes.
_USUAL_EFFICIENCY = 0.5


@rule
def check(profile: StepProfile) -> Finding | None:
    found = (_fallback_convolutions, _emulated_type, _without_avx, _reference_primitives)
    return next(filter(None, (own(profile) for own in found)), None)


def _finding(
    profile: StepProfile,
    slow: list[Call],
    saving_s: float | None,
    what: str,
    remedy: str,
    **change: str | bool,
) -> Finding | None:
    if total_s(slow) < 0.15 * profile.step_s:
        return None
    return Finding(
        "A reference or scalar kernel runs where a vector one exists",
        total_s(slow) if saving_s is None else saving_s,
        f"{what}. Such kernels take {profile.share(total_s(slow))}{location(slow)}.",
        remedy,
        {"view": "ops", "by": "op", "row": costliest(slow, "name")},
        {**change},
        is_ceiling=saving_s is None,
    )


def _saved_in_float32(profile: StepProfile, ops: list[Call]) -> float | None:
    """By the roofs, from the ops whose shapes are known. Time without a core would pass for slow kernels."""
    roofs, known = profile.selection.roofs, [op for op in ops if op.flops]
    if roofs is None or not total_s(known) or profile.mean("core_wait_s") > 0.1 * profile.step_s:
        return None
    flop_per_s = _USUAL_EFFICIENCY * roofs.flop_per_s
    fast_s = sum(
        op.count * ((op.flops or 0) / flop_per_s + (op.bytes or 0) / roofs.bytes_per_s + profile.TINY_OP_S)
        for op in known
    )
    return total_s(ops) * (1 - fast_s / total_s(known))


def _fallback_convolutions(profile: StepProfile) -> Finding | None:
    """torch also chooses them for small inputs, where they are no fault."""
    slow = [call for call in profile.calls if _REFERENCE_OP.fullmatch(call.name)]
    if not slow:
        return None
    convolutions = Products(profile, CONVOLUTIONS)
    saving_s = _saved_in_float32(profile, convolutions.ops)
    if convolutions.share_in("float64") > 0.5:
        what, remedy = (
            "oneDNN has no convolutions in float64",
            "Convert the model and its inputs with `.float()`.",
        )
        return _finding(profile, slow, saving_s, what, f"{remedy} It lowers the precision.", dtype="float32")
    if profile.settings.get("oneDNN") == OFF:
        what, remedy = "oneDNN is turned off", "Set `torch.backends.mkldnn.enabled = True`."
        return _finding(profile, slow, saving_s, what, remedy, mkldnn=True)
    return None


def _emulated_type(profile: StepProfile) -> Finding | None:
    """Told by its speed, since a CPU's flags do not say which kernels torch has for it."""
    products = Products(profile, MATRIX_OPS, CONVOLUTIONS)
    kind = next((own for own in ("float16", "bfloat16") if products.share_in(own) > 0.5), None)
    saving_s = _saved_in_float32(profile, products.ops) if kind else None
    if saving_s is None or saving_s < products.time_s / 2:
        return None
    what = f"Products in {kind} are slower here than float32 would be"
    if profile.settings.get("Autocast", OFF) != OFF or any(
        type_of(op) == kind and "float" in str(op.facts["dtypes"]).split(", ") for op in products.described
    ):
        return _finding(profile, products.ops, saving_s, what, "Remove `torch.autocast`.", autocast="")
    remedy = "Convert the model and its inputs with `.float()`."
    return _finding(profile, products.ops, saving_s, what, remedy, dtype="float32")


def _without_avx(profile: StepProfile) -> Finding | None:
    machines = profile.selection.machines
    if profile.settings.get("ATEN_CPU_CAPABILITY", UNSET) == UNSET or not any(
        own.torch_kernels in ("DEFAULT", "NO AVX") and "AVX2" in own.vector_extensions for own in machines
    ):
        return None
    # MKL and oneDNN choose their instructions themselves.
    spared = {op.node for op in Products(profile, MATRIX_OPS, CONVOLUTIONS).ops}
    slow = [op for op in profile.ops if op.time_s > profile.TINY_OP_S * op.count and op.node not in spared]
    what, remedy = "torch runs its kernels without AVX, which this CPU has", "Unset `ATEN_CPU_CAPABILITY`."
    return _finding(profile, slow, total_s(slow) / 2, what, remedy, ATEN_CPU_CAPABILITY="")


def is_reference(primitive: str, implementation: str) -> bool:
    return primitive not in _DRIVERS and bool(_REFERENCE_PRIMITIVE.search(implementation))


def _reference_primitives(profile: StepProfile) -> Finding | None:
    run = [call for call in profile.calls if call.domain.endswith("execute")]
    slow = [call for call in run if is_reference(call.name, call.implementation or "")]
    what = f"`{costliest(slow, 'implementation')}` is oneDNN's fallback for a type or shape that it has no kernel for"
    return _finding(profile, slow, None, what, "Run that layer in float32, or give it a more usual shape.")
