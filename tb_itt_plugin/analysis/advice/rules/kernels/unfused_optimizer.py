"""An optimizer that has a fused kernel runs op by op."""

from tb_itt_plugin.analysis.advice.profile import TUNE_NUMERIC, Finding, StepProfile, rule
from tb_itt_plugin.model.settings import OFF, UNSET

# Those with a fused kernel for CPUs and several passes to fuse, which plain SGD has not.
_FUSABLE = ("Adam", "AdamW", "Adagrad")
_SAVED_SHARE = 0.7


@rule
def check(profile: StepProfile) -> Finding | None:
    time_s = profile.mean("optimizer_s")
    if not time_s > 0.15 * profile.step_s:
        return None
    name, fused = profile.settings.get("Optimizer"), profile.settings.get("Optimizer fused")
    if name not in _FUSABLE or fused not in (OFF, UNSET):
        return None
    return Finding(
        "The optimizer is not fused",
        _SAVED_SHARE * time_s,
        f"`{name}` updates each parameter in several passes, which take {profile.share(time_s)}.",
        f"Give `{name}` the argument `fused=True`, without `foreach`. {TUNE_NUMERIC}",
        {"view": "ops", "by": "op"},
        {"fused": True},
    )
