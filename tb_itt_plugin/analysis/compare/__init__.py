"""What changed between two selections, and whether it is more than noise."""

from dataclasses import replace

from tb_itt_plugin.analysis.compare.by_steps import compare_steps
from tb_itt_plugin.analysis.compare.by_totals import compare_totals
from tb_itt_plugin.analysis.compare.context import hardware_figures, names_of, setup_differences
from tb_itt_plugin.analysis.compare.headline import cause_text, headline
from tb_itt_plugin.analysis.compare.memory import add_memory
from tb_itt_plugin.analysis.compare.one_step import compare_one_step
from tb_itt_plugin.analysis.compare.result import Comparison
from tb_itt_plugin.analysis.compare.steps import Pair, iterations, pair_phases
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps.inputs import samples_per_s


def with_shared_phase(before: Selection, after: Selection) -> tuple[Selection, Selection]:
    """A phase that is chosen on one side holds for both."""
    phase = before.phase or after.phase
    return replace(before, phase=phase), replace(after, phase=after.phase or phase)


def compare(before: Selection, after: Selection) -> Comparison:
    before, after = with_shared_phase(before, after)
    notices: list[Notice] = []
    steps = Pair(iterations(before), iterations(after))
    phases = pair_phases(before, after, steps, notices)
    if before.step is not None or after.step is not None:
        result = compare_one_step(before, after, phases[0], notices)
    elif phases:
        result = compare_steps(before, after, steps, phases, notices)
    else:
        result = compare_totals(before, after, notices)
    result.before_name, result.after_name = names_of(before, after)
    result.samples_per_s = samples_per_s(before), samples_per_s(after)
    result.setup = setup_differences(before, after)
    result.hardware += hardware_figures(before, after, phases[0].names if phases else None)
    add_memory(result, before, after)
    for cause in result.causes:
        cause.text = cause_text(cause, result.unit)
    result.headline = headline(result)
    return result
