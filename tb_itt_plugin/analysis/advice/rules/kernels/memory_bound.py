"""Much of a step is in ops that only pass over large tensors, which a compiler would fuse."""

from tb_itt_plugin.analysis.advice.products import CONVOLUTIONS, MATRIX_OPS, Products
from tb_itt_plugin.analysis.advice.profile import TUNE_NUMERIC, Finding, StepProfile, costliest, rule, total_s
from tb_itt_plugin.model.recording import Roofs
from tb_itt_plugin.model.settings import NONE
from tb_itt_plugin.runs.calls.op_calls import Call

_SAVED_SHARE = 0.8
# One that writes a new tensor reaches a third to a half of the roof. Sorting or scalar code is far below that, and
# an op that seems far above it read only a part of its input.
_LEAST_OF_ROOF, _MOST_OF_ROOF = 0.25, 3
_LEAST_BYTES = 2**20


def _streams(op: Call, roofs: Roofs) -> bool:
    moved_bytes = (op.bytes or 0) / (op.kernels or 1)
    roof = roofs.bandwidth_for(moved_bytes) if moved_bytes >= _LEAST_BYTES else None
    if not (roof and op.flops and op.bytes and op.time_s):
        return False
    return _LEAST_OF_ROOF <= op.bytes * op.count / op.time_s / roof <= _MOST_OF_ROOF


@rule
def check(profile: StepProfile) -> Finding | None:
    if (roofs := profile.selection.roofs) is None:
        return None
    # Copies and optimizers have rules of their own, and a product is not fused away.
    products = {op.node for op in Products(profile, MATRIX_OPS, CONVOLUTIONS).ops}
    passes = [
        op for op in profile.ops if op.part != "optimizer" and op.node not in products and _streams(op, roofs)
    ]
    if total_s(passes) < 0.4 * profile.step_s or profile.settings.get("Compilation", NONE) != NONE:
        return None
    return Finding(
        "Ops make many passes over memory",
        _SAVED_SHARE * total_s(passes),
        f"Ops that stream through large tensors with little arithmetic, `{costliest(passes, 'name')}` above all, "
        f"take {profile.share(total_s(passes))}.",
        f"Fuse them with `model = torch.compile(model)`. The first steps then wait for the compiler. {TUNE_NUMERIC}",
        {"view": "hardware", "hw_metric": "gflop_per_s"},
        {"compile": True},
    )
