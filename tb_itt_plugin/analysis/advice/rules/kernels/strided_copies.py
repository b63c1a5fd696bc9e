"""Much of a step goes to copies between different strides."""

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, costliest, location, rule, total_s
from tb_itt_plugin.model.shapes import is_strided
from tb_itt_plugin.runs.calls.op_calls import Call


def _is_strided_copy(call: Call) -> bool:
    is_copy = call.name == "aten::copy_" and call.outermost
    return is_copy and is_strided(call.facts.get("shapes", []), call.facts.get("strides", []))


@rule
def check(profile: StepProfile) -> Finding | None:
    large = [call for call in profile.calls if call.time_s > profile.TINY_OP_S * call.count]
    copies = list(filter(_is_strided_copy, large))
    if total_s(copies) < 0.1 * profile.step_s:
        return None
    return Finding(
        "Strided tensors are being copied",
        total_s(copies),
        f"Copies between different strides take {profile.share(total_s(copies))}{location(copies)}.",
        "A `permute` or `transpose` is followed by `contiguous`, `reshape` or an op that needs dense input. Keep the "
        "tensor in one layout, or convert it once, in the dataset.",
        {"view": "ops", "by": "shape", "row": costliest(copies, "name")},
        is_ceiling=True,
    )
