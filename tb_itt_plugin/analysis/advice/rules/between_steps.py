"""Much of an iteration passes between one step and the next."""

import numpy as np

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, naming, rule
from tb_itt_plugin.model.arrays.columns import length, take
from tb_itt_plugin.model.text.quantities import quantity

_LEAST_GAPS = 3


@rule
def check(profile: StepProfile) -> Finding | None:
    steps = take(profile.steps, np.isfinite(profile.steps["usual_gap_s"]))
    if length(steps) < _LEAST_GAPS or profile.between_s < 0.3 * profile.iteration_s:
        return None
    # One stall is no habit of the loop's.
    if np.sort(steps["usual_gap_s"])[:-1].mean() < profile.between_s / 2:
        return None
    step = take(steps, np.argsort(steps["usual_gap_s"])[length(steps) * 3 // 4])
    culprit = profile.culprit("between_steps")
    what = (
        f"`{culprit.name}`"
        if culprit and culprit.name
        else "what the loop does there, such as logging or saving,"
    )
    return Finding(
        "Much of the time passes between steps",
        profile.between_s,
        f"After each step of {quantity(profile.step_s, 's')}, {quantity(profile.between_s, 's')} pass on average "
        f"before the next begins: {profile.between_s / profile.iteration_s:.0%} of an iteration{naming(culprit)}.",
        f"Run {what} less often, or in another process while the model trains.",
        {"view": "timeline", "from": int(step["start_ns"]), "to": int(step["end_ns"] + step["gap_s"] * 1e9)},
        is_ceiling=True,
    )
