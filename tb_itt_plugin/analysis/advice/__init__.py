"""Findings about a selection's main phase, ranked by the time that they could save."""

from tb_itt_plugin.analysis.advice import cores, ops, steps
from tb_itt_plugin.analysis.advice.case import Case, Finding
from tb_itt_plugin.runs.selection import Selection

RULES = (
    *(steps.starved_by_loader, steps.slowing_down, steps.straggler),
    *(cores.idle, cores.blocked, cores.spinning, cores.oversubscribed, cores.page_faults),
    *(ops.strided_copies, ops.reorders, ops.slow_kernels, ops.memory_bound, ops.tiny_ops),
)
# Of a step. Less is not worth a reader's attention.
_LEAST_SAVING = 0.07


def advice(selection: Selection) -> list[Finding]:
    case = Case.of(selection)
    if case is None:
        return []
    found = [
        finding
        for rule in RULES
        if (finding := rule(case)) and finding.saving_s >= _LEAST_SAVING * case.step_s
    ]
    for finding in found:
        finding.saving_s = min(finding.saving_s, case.step_s)
        finding.saving_pct, finding.phase = 100 * finding.saving_s / case.step_s, case.phase
    return sorted(found, key=lambda finding: -finding.saving_s)
