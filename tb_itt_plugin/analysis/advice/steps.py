"""Rules about whole steps."""

import numpy as np

from tb_itt_plugin.analysis.advice.case import Case, Finding
from tb_itt_plugin.analysis.steps.ranks import rank_balance
from tb_itt_plugin.model.columns import length, take
from tb_itt_plugin.model.quantities import quantity

_STRETCHES = 4
_LEAST_STEPS = 5 * _STRETCHES


def starved_by_loader(case: Case) -> Finding | None:
    if case.wait_s < 0.1 * case.step_s:
        return None
    return Finding(
        "data-loader",
        "Training waits for the data loader",
        case.wait_s,
        f"Each step waits {case.share(case.wait_s)} for its batch.",
        "Give the DataLoader `num_workers` and `persistent_workers=True`, or make the dataset cheaper: decode and "
        "resize once, and keep the files on a local disk.",
        case.step_link(case.steps["wait_ns"]),
    )


def slowing_down(case: Case) -> Finding | None:
    steps = take(case.steps, case.steps["has_ops"] == (case.steps["has_ops"].mean() > 0.5))
    if length(steps) < _LEAST_STEPS:
        return None
    own_s = (steps["total_ns"] - np.nan_to_num(steps["wait_ns"])) / 1e9 - np.nan_to_num(steps["core_wait_s"])
    # Of the quicker steps, which a busy machine moves least.
    levels_s = np.array([np.quantile(stretch, 0.25) for stretch in np.array_split(own_s, _STRETCHES)])
    if not (levels_s[-1] > 1.4 * levels_s[0] > 0 and (levels_s[1:] > 1.05 * levels_s[:-1]).all()):
        return None
    grown_bytes = steps["resident_bytes"][-1] - steps["resident_bytes"][0]
    memory = f" Resident memory grew by {quantity(grown_bytes, 'bytes')}." if grown_bytes > 2e7 else ""
    return Finding(
        "slowing-down",
        "Steps get slower as training goes on",
        float(levels_s.mean() - levels_s[0]),
        f"Besides waiting, a step went from {quantity(levels_s[0], 's')} in the first quarter of the run to "
        f"{quantity(levels_s[-1], 's')} in the last.{memory}",
        "Look for what grows: a list of tensors, or a loss that is added up without `.item()` and keeps its graph. "
        "Compare the first epoch with the last to find the op.",
        {"view": "trends"},
    )


def straggler(case: Case) -> Finding | None:
    late = rank_balance(case.selection).straggler
    if late is None:
        return None
    return Finding(
        "straggler",
        f"Rank {late.rank} holds the others up",
        late.late_s,
        late.text,
        "Give every rank the same work and the same number of cores, and move logging or checkpoints that only one "
        "rank does out of the step.",
        {
            "view": "compare",
            "base_run": case.selection.run.name,
            "base_rank": late.waiting_rank,
            "rank": late.rank,
        },
    )
