"""Ops so small that dispatching them costs as much as running them."""

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, location, rule, total_s

_MANY_OPS = 200


@rule
def check(profile: StepProfile) -> Finding | None:
    # An optimizer's loop is not the program's to replace, and has a rule of its own.
    tiny = [op for op in profile.ops if op.time_s < profile.TINY_OP_S * op.count and op.part != "optimizer"]
    count, large_s = sum(op.count for op in tiny), total_s(profile.ops) - total_s(tiny)
    # Each costs about as much again in Python and autograd.
    cost_s = min(2 * total_s(tiny) + count * 2e-6, profile.step_s - profile.wait_s - large_s)
    if count < _MANY_OPS or cost_s < 0.4 * profile.step_s:
        return None
    return Finding(
        "Many tiny ops",
        cost_s,
        f"{count:,.0f} ops a step take under 20 µs each{location(tiny)}. With the Python around them that is "
        f"about {profile.share(cost_s)}.",
        "Replace the Python loop around them by ops on whole tensors, as `nn.LSTM` replaces a loop over `nn.LSTMCell`.",
        {"view": "ops", "by": "op", "sort": "-count"},
        is_ceiling=True,
    )
