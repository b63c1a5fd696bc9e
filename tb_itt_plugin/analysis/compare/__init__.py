"""What changed between two selections, and whether it is more than noise."""

from dataclasses import replace

from tb_itt_plugin.analysis.compare.by_steps import compare_steps
from tb_itt_plugin.analysis.compare.by_totals import compare_totals
from tb_itt_plugin.analysis.compare.context import hardware_figures, setup_differences
from tb_itt_plugin.analysis.compare.headline import headline, names_of, told
from tb_itt_plugin.analysis.compare.keys import has_modules, keys_of, places_backward
from tb_itt_plugin.analysis.compare.result import Comparison
from tb_itt_plugin.analysis.compare.samples import Source
from tb_itt_plugin.analysis.compare.steps import Phase, pair_phases
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.runs.selection import Selection


def with_shared_phase(before: Selection, after: Selection) -> tuple[Selection, Selection]:
    """A phase that is chosen on one side holds for both."""
    return replace(before, phase=before.phase or after.phase), replace(
        after, phase=after.phase or before.phase
    )


def compare(before: Selection, after: Selection) -> Comparison:
    before, after = with_shared_phase(before, after)
    notices: list[Notice] = []
    phases = pair_phases(before, after, notices)
    if phases:
        with_modules = _modules_match(before, after, notices)
        backward = places_backward(before.run) and places_backward(after.run)
        old, new = (Source(side, keys_of(side.run, with_modules, backward)) for side in (before, after))
        notices += _detail_notices(phases)
        result = compare_steps(old, new, phases, notices)
    else:
        result = compare_totals(before, after, notices)
    result.before_name, result.after_name = names_of(before, after)
    result.setup = setup_differences(before, after)
    result.hardware = hardware_figures(
        before, after, (phases[0].before_name, phases[0].name) if phases else None
    )
    for cause in result.causes:
        cause.text = told(cause, result.unit)
    result.headline = headline(result)
    return result


def _modules_match(before: Selection, after: Selection, notices: list[Notice]) -> bool:
    old, new = (
        {info.format for info in side.run.shown.infos if info.has_timeline} for side in (before, after)
    )
    if old != new:
        text = (
            f"The two were recorded by different tools ({', '.join(sorted(old))}; {', '.join(sorted(new))}), which "
            "slow a step by different amounts and name modules differently. Record both in the same way."
        )
        notices.append(Notice("formats-differ", text))
        return False
    if has_modules(before.run) != has_modules(after.run):
        text = "Only one of the two has modules, so ops are compared without them. Pass model= in both."
        notices.append(Notice("modules-left-out", text))
        return False
    return True


def _detail_notices(phases: list[Phase]) -> list[Notice]:
    if any(phase.detailed and phase.plain for phase in phases):
        text = (
            "Steps with op detail are slower than those without, so each kind was compared with its own. "
            "Figures for ops and modules come from the steps with detail."
        )
    elif any(phase.has_unmatched_steps for phase in phases):
        text = "Steps with op detail are slower than those without, so only the kind that both have was compared."
    else:
        return []
    return [Notice("like-with-like", text, "info")]
