"""Steps wait for their batches."""

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, rule


@rule
def check(profile: StepProfile) -> Finding | None:
    if profile.wait_s < 0.1 * profile.step_s:
        return None
    return Finding(
        "Training waits for the data loader",
        profile.wait_s,
        f"Each step waits {profile.share(profile.wait_s)} for its batch.",
        "Give the DataLoader `num_workers` and `persistent_workers=True`, or make the dataset cheaper: decode and "
        "resize once, and keep the files on a local disk.",
        profile.step_link(profile.steps["wait_s"]),
    )
