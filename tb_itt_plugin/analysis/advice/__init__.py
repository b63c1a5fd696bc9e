"""Findings about a selection's main phase, ranked by the time that they could save."""

from dataclasses import replace
from importlib import import_module

from tb_itt_plugin.analysis.advice.profile import Finding, StepProfile
from tb_itt_plugin.runs.selection import Selection

# Each is a file in rules/, with a function `check(profile: StepProfile) -> Finding | None`.
RULES = (
    *("data-loader", "slowing-down", "straggler"),
    *("idle-cores", "blocked", "spinning", "oversubscribed", "page-faults"),
    *("strided-copies", "reorders", "slow-kernel", "memory-bound", "tiny-ops"),
)
# Of a step. Less is not worth a reader's attention.
_LEAST_SAVING = 0.07


def advice(selection: Selection) -> list[Finding]:
    phase = selection.phase or next(iter(selection.run.phases), None)
    if phase is None or not (profile := StepProfile(replace(selection, phase=phase))).step_s > 0:
        return []
    found = []
    for code in RULES:
        finding = import_module(f"{__name__}.rules.{code.replace('-', '_')}").check(profile)
        if finding and finding.saving_s >= _LEAST_SAVING * profile.step_s:
            finding.code, finding.saving_s = code, min(finding.saving_s, profile.step_s)
            finding.saving_pct, finding.phase = 100 * finding.saving_s / profile.step_s, phase
            found.append(finding)
    return sorted(found, key=lambda finding: -finding.saving_s)
