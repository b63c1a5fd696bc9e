"""Findings about a selection's main phase, ranked by the time that they could save."""

from dataclasses import replace
from importlib import import_module
from pkgutil import walk_packages

from tb_itt_plugin.analysis.advice import rules
from tb_itt_plugin.analysis.advice.profile import LEAST_SAVING, RULES, Finding, StepProfile
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store.remembering import RESULTS

# Each file there adds itself to RULES.
for _module in walk_packages(rules.__path__, f"{rules.__name__}."):
    import_module(_module.name)


def advice(selection: Selection) -> list[Finding]:
    phase = selection.main_phase
    if phase is None or selection.step is not None:
        return []
    return _in_phase(replace(selection, phase=phase), phase)


@RESULTS
def _in_phase(selection: Selection, phase: str) -> list[Finding]:
    if not (profile := StepProfile(selection)).step_s > 0:
        return []
    found = []
    for code, check in RULES.items():
        finding = check(profile)
        if finding and (finding.is_urgent or finding.saving_s >= LEAST_SAVING * profile.iteration_s):
            most_s = max(profile.step_s, profile.between_s)
            finding.code, finding.saving_s = code, min(finding.saving_s, most_s)
            finding.saving_pct, finding.phase = 100 * finding.saving_s / profile.iteration_s, phase
            found.append(finding)
    return sorted(found, key=lambda finding: (not finding.is_urgent, -finding.saving_s))
