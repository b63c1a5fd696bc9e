"""Rules about kinds of op."""

import re

import msgspec

from tb_itt_plugin.analysis.advice.case import Case, Finding, Record, costliest, total_s, whereabouts
from tb_itt_plugin.analysis.tables.op_work import bound_of
from tb_itt_plugin.analysis.tables.strides import is_strided

_REFERENCE_PRIMITIVE = re.compile(r"(^|:)ref(_|:|$)")
_REFERENCE_OP = re.compile(r"aten::_?slow_conv\w*")
_TINY_OP_S = 2e-5
_MANY_OPS = 200


def _row_link(calls: list[Record], by: str = "op") -> dict[str, str | int]:
    return {"view": "ops", "by": by, "row": costliest(calls, "name")}


def _is_strided_copy(call: Record) -> bool:
    facts = msgspec.json.decode(call["facts"]) if call["name"] == "aten::copy_" and call["outermost"] else {}
    return is_strided(str(facts.get("shapes", "")), str(facts.get("strides", "")))


def strided_copies(case: Case) -> Finding | None:
    copies = [
        call for call in case.calls if call["time_s"] > _TINY_OP_S * call["calls"] and _is_strided_copy(call)
    ]
    if total_s(copies) < 0.1 * case.step_s:
        return None
    return Finding(
        "strided-copies",
        "Strided tensors are being copied",
        total_s(copies),
        f"Copies between different strides take {case.share(total_s(copies))}{whereabouts(copies)}.",
        "A `permute` or `transpose` is followed by `contiguous`, `reshape` or an op that needs dense input. Keep the "
        "tensor in one layout, or convert it once, in the dataset.",
        _row_link(copies, "shape"),
    )


def reorders(case: Case) -> Finding | None:
    own = [call for call in case.calls if call["name"] == "reorder" and call["domain"].endswith("execute")]
    if total_s(own) < 0.12 * case.step_s:
        return None
    return Finding(
        "reorders",
        "oneDNN converts layouts around each op",
        total_s(own),
        f"Reorders take {case.share(total_s(own))}{whereabouts(own)}.",
        "Convert the model and its inputs with `.to(memory_format=torch.channels_last)`, which oneDNN takes as it is.",
        {"view": "ops", "by": "op", "sort": "-metric:reorder_s"},
    )


def slow_kernels(case: Case) -> Finding | None:
    slow = [
        call
        for call in case.calls
        if _REFERENCE_OP.fullmatch(call["name"])
        or (call["domain"].endswith("execute") and _REFERENCE_PRIMITIVE.search(call["implementation"] or ""))
    ]
    setup = case.selection.run.setup
    if total_s(slow) > 0.15 * case.step_s:
        what = f"`{costliest(slow, 'implementation') or costliest(slow, 'name')}` is a fallback kernel"
        remedy = (
            "oneDNN has no fast kernel for this type or shape, or is turned off. Use float32, or bfloat16 on CPUs "
            "that have it, and leave `torch.backends.mkldnn.enabled` on."
        )
    elif setup.get("PyTorch kernels") in ("DEFAULT", "NO AVX") and "AVX2" in setup.get(
        "Vector extensions", ""
    ):
        slow = [
            op for op in case.ops if op["time_s"] > _TINY_OP_S * op["calls"] and _bound(case, op) != "compute"
        ]
        what, remedy = "torch runs its kernels without AVX, which this CPU has", "Unset ATEN_CPU_CAPABILITY."
    else:
        return None
    return Finding(
        "slow-kernel",
        "A reference or scalar kernel runs where a vector one exists",
        total_s(slow) / 2,
        f"{what}. Such kernels take {case.share(total_s(slow))}{whereabouts(slow)}.",
        remedy,
        _row_link(slow),
    )


def _bound(case: Case, op: Record) -> str | None:
    return bound_of(op["flops"], op["bytes"], op["kernels"], case.selection.run.roofs)


def memory_bound(case: Case) -> Finding | None:
    # Copies have a rule of their own.
    bound = [op for op in case.ops if op["flops"] and _bound(case, op) == "memory"]
    if total_s(bound) < 0.4 * case.step_s:
        return None
    return Finding(
        "memory-bound",
        "Ops are bound by memory",
        total_s(bound) / 2,
        f"Ops that do little arithmetic for each byte, `{costliest(bound, 'name')}` above all, take "
        f"{case.share(total_s(bound))}.",
        "Make fewer passes over memory: fuse chains of them with `torch.compile`, work in place, use a `fused=True` "
        "optimizer, or halve the bytes with bfloat16.",
        {"view": "hardware", "hw_metric": "gflop_per_s"},
    )


def tiny_ops(case: Case) -> Finding | None:
    tiny = [op for op in case.ops if op["time_s"] < _TINY_OP_S * op["calls"]]
    count, large_s = sum(op["calls"] for op in tiny), total_s(case.ops) - total_s(tiny)
    # Each costs about as much again in Python and autograd.
    cost_s = min(2 * total_s(tiny) + count * 2e-6, case.step_s - case.wait_s - large_s)
    if count < _MANY_OPS or cost_s < 0.4 * case.step_s:
        return None
    return Finding(
        "tiny-ops",
        "Many tiny ops",
        cost_s / 2,
        f"{count:,.0f} ops a step take under 20 µs each{whereabouts(tiny)}. With the Python around them that is "
        f"about {case.share(cost_s)}.",
        "Replace Python loops by ops on whole tensors, such as `nn.LSTM` for `nn.LSTMCell`, use larger batches, or "
        "use `torch.compile`.",
        {"view": "ops", "by": "op", "sort": "-count"},
    )
