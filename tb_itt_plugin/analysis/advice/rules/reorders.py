"""Much of a step goes to oneDNN's layout conversions."""

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, location, rule, total_s


@rule
def check(profile: StepProfile) -> Finding | None:
    own = [call for call in profile.calls if call.name == "reorder" and call.domain.endswith("execute")]
    if total_s(own) < 0.12 * profile.step_s:
        return None
    return Finding(
        "oneDNN converts layouts around each op",
        total_s(own),
        f"Reorders take {profile.share(total_s(own))}{location(own)}.",
        "Convert the model and its inputs with `.to(memory_format=torch.channels_last)`, which oneDNN takes as it is.",
        {"view": "ops", "by": "op", "sort": "-metric:reorder_s"},
    )
