"""Much of a step is in ops under the memory roof."""

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, costliest, rule, total_s


@rule
def check(profile: StepProfile) -> Finding | None:
    # Copies have a rule of their own.
    bound = [op for op in profile.ops if op.flops and profile.bound(op) == "memory"]
    if total_s(bound) < 0.4 * profile.step_s:
        return None
    return Finding(
        "Ops are bound by memory",
        total_s(bound) / 2,
        f"Ops that do little arithmetic for each byte, `{costliest(bound, 'name')}` above all, take "
        f"{profile.share(total_s(bound))}.",
        "Make fewer passes over memory: fuse chains of them with `torch.compile`, work in place, use a `fused=True` "
        "optimizer, or halve the bytes with bfloat16.",
        {"view": "hardware", "hw_metric": "gflop_per_s"},
    )
