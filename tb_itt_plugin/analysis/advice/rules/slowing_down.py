"""Steps get slower in each quarter of the run."""

import numpy as np

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile, rule
from tb_itt_plugin.model.arrays.columns import column, length, take
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.steps import of_usual_kind

_STRETCHES = 4
_LEAST_STEPS = 5 * _STRETCHES


@rule
def check(profile: StepProfile) -> Finding | None:
    steps = take(profile.steps, of_usual_kind(profile.steps))
    if length(steps) < _LEAST_STEPS:
        return None
    # A server is idle between requests.
    own_s = steps["iteration_s"] if profile.between_s else steps["total_s"]
    own_s = own_s - np.nan_to_num(steps["wait_s"]) - np.nan_to_num(steps["core_wait_s"])
    # Of the quicker steps, which a busy machine moves least.
    levels_s = np.array([np.quantile(stretch, 0.25) for stretch in np.array_split(own_s, _STRETCHES)])
    if not (levels_s[-1] > 1.4 * levels_s[0] > 0 and (levels_s[1:] > 1.05 * levels_s[:-1]).all()):
        return None
    sizes = column(steps, "resident_bytes")[np.isfinite(column(steps, "resident_bytes"))]
    grown_bytes = sizes[-1] - sizes[0] if len(sizes) else 0
    memory = f" Resident memory grew by {quantity(grown_bytes, 'bytes')}." if grown_bytes > 2e7 else ""
    return Finding(
        "Steps get slower as training goes on",
        float(levels_s.mean() - levels_s[0]),
        f"Besides waiting, a step with its gap went from {quantity(levels_s[0], 's')} in the first quarter "
        f"of the run to {quantity(levels_s[-1], 's')} in the last.{memory}",
        "Look for what grows: a list of tensors, or a loss that is added up without `.item()` and keeps its graph. "
        "Compare the first epoch with the last to find the op.",
        {"view": "trends"},
        is_ceiling=True,
    )
