"""A program that only infers spends its time in float32 linear layers."""

import re

from tb_itt_plugin.analysis.advice.products import Products, has_extension
from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, rule
from tb_itt_plugin.model.settings import OFF
from tb_itt_plugin.model.shapes import tensors
from tb_itt_plugin.runs.calls.op_calls import Call

_LINEAR = re.compile("aten::linear")
# A layer's time in int8, over that in float32, is _LEAST_RATIO + _QUANTIZING * (1 / inputs + 1 / outputs): each
# row is quantized on its way in, and scaled on its way out.
_LEAST_RATIO, _QUANTIZING = 0.27, 30
_CALL_S = 3e-5
_LEAST_GAIN = 0.15


def _ratio(op: Call) -> float:
    weights = [*tensors(op.facts.get("shapes", []))][1:2]
    return _LEAST_RATIO + _QUANTIZING * sum(1 / max(size, 1) for size in weights[0]) if weights else 1


@rule
def check(profile: StepProfile) -> Finding | None:
    # A model that is trained in another phase would have to be converted again and again.
    if "backward" in profile.selection.run.paths["part"] or profile.settings.get("Autocast", OFF) != OFF:
        return None
    layers = Products(profile, _LINEAR)
    saving_s = layers.time_s * (1 - layers.mean(_ratio)) - layers.count * _CALL_S
    if layers.time_s < 0.5 * profile.step_s or not has_extension(profile, "AVX2"):
        return None
    if not (layers.share_in("float32") > 0.95 and saving_s > _LEAST_GAIN * profile.iteration_s):
        return None
    return Finding(
        "Inference could run in int8",
        saving_s,
        f"Nothing is trained, and linear layers in float32 take {profile.share(layers.time_s)}.",
        "Use `model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})`. It changes the results, "
        "so check the accuracy.",
        {"view": "ops", "by": "op", "row": "aten::linear"},
        {"quantize": "qint8"},
        # The estimate is for CPUs that multiply and add bytes in one instruction.
        is_ceiling=not has_extension(profile, "AVX-512 VNNI"),
    )
