"""Large float32 products on a CPU that has instructions for bfloat16."""

from tb_itt_plugin.analysis.advice.products import CONVOLUTIONS, MATRIX_OPS, Products, has_extension
from tb_itt_plugin.analysis.advice.profile import TUNE_NUMERIC, Finding, StepProfile, rule
from tb_itt_plugin.model.settings import OFF, ON
from tb_itt_plugin.runs.calls.op_calls import Call

# A product's time with AMX, over that in float32, is _LEAST_RATIO + _CASTING / FLOPs a byte: its inputs must be cast.
_LEAST_RATIO, _CASTING = 0.3, 9
_MOST_RATIO = 2
_CALL_S = 3e-5
# Other ops are cast too, and some are slower in bfloat16, so a smaller gain may be none.
_LEAST_GAIN = 0.15


def _ratio(op: Call) -> float:
    return min(_LEAST_RATIO + _CASTING * (op.bytes or 0) / (op.flops or 1), _MOST_RATIO)


@rule
def check(profile: StepProfile) -> Finding | None:
    settings = profile.settings
    if not has_extension(profile, "AVX-512 BF16") or settings.get("oneDNN", ON) != ON:
        return None
    if settings.get("Autocast", OFF) != OFF or settings.get("Float32 matmul precision") == "medium":
        return None
    products = Products(profile, MATRIX_OPS, CONVOLUTIONS)
    saving_s = products.time_s * (1 - products.mean(_ratio)) - products.count * _CALL_S
    if not (products.share_in("float32") > 0.95 and saving_s > _LEAST_GAIN * profile.iteration_s):
        return None
    # Without AMX, an instruction does twice the work of one for float32, and some CPUs issue half as many.
    has_amx = has_extension(profile, "AMX")
    return Finding(
        "This CPU is faster in bfloat16" if has_amx else "This CPU may be faster in bfloat16",
        saving_s if has_amx else min(saving_s, products.time_s / 2),
        f"Matrix products and convolutions in float32 take {profile.share(products.time_s)}, and the CPU has "
        f"{'AMX' if has_amx else 'AVX-512 BF16'}.",
        'Run the forward pass under `torch.autocast("cpu", torch.bfloat16)`. It changes the arithmetic, so check '
        f"the results. {TUNE_NUMERIC}",
        {"view": "hardware", "hw_metric": "gflop_per_s"},
        {"autocast": "bfloat16"},
        is_ceiling=not has_amx,
    )
