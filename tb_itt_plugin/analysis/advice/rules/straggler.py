"""One rank keeps the others waiting."""

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, rule
from tb_itt_plugin.analysis.steps.ranks import rank_balance


@rule
def check(profile: StepProfile) -> Finding | None:
    late, run = rank_balance(profile.selection).straggler, profile.selection.run.name
    if late is None:
        return None
    return Finding(
        f"Rank {late.rank} holds the others up",
        late.late_s,
        late.text,
        "Give every rank the same work and the same number of cores, and move logging or checkpoints that only one "
        "rank does out of the step.",
        {"view": "compare", "base_run": run, "base_rank": late.waiting_rank, "rank": late.rank},
    )
