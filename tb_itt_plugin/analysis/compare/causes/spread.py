"""A change that the clock is sure of, that lies in no place in particular, and that no difference explains."""

from dataclasses import replace

from tb_itt_plugin.analysis.compare.changes import Change, Evidence
from tb_itt_plugin.analysis.compare.python.functions import ERRORS_IN_A_PART, ChangedFunction
from tb_itt_plugin.analysis.compare.python.samples import STEP_REGIONS
from tb_itt_plugin.analysis.compare.python.wording import as_function
from tb_itt_plugin.analysis.compare.result import Cause, cause_id

_MOST = 0.5
_MORE_THAN_THE_STEP = 2


def explain(evidence: Evidence, changes: list[Change]) -> list[Change]:
    clock = evidence.clock
    taken = [own for own in changes if own.place == "spread"]
    delta_s = evidence.programs_s(taken)
    is_sure = clock.is_sure and not any(phase.unlike for phase in evidence.phases)
    if not (is_sure and (clock.is_beyond_noise(delta_s) or delta_s / clock.programs_s > _MOST)):
        return changes
    if function := _function(evidence, taken, delta_s):
        return evidence.explained(changes, taken, function)
    cause = Cause(cause_id("spread"), "code", 0, ["the step as a whole"], category="spread", name="all ops")
    reason = (
        "the machine's measurements"
        if clock.main.machine.is_measured
        else "any likely change of the machine's"
    )
    cause = replace(cause, remark=[f", evenly and beyond {reason}"])
    return evidence.explained(changes, taken, cause)


def _function(evidence: Evidence, taken: list[Change], delta_s: float) -> Cause | None:
    """Work that is done now and then may fall in no step with op detail, and then only stacks have seen it."""
    if not (search := evidence.searches.get(phase := evidence.phases[0].name)):
        return None

    def fits(found: ChangedFunction) -> bool:
        share, own_s = found.whole.delta_s / delta_s, min(found.whole[:2])
        return share >= max(_MOST, _MORE_THAN_THE_STEP * own_s / evidence.clock.step_s)

    found = next(search.changed(STEP_REGIONS, delta_s / abs(delta_s), fits, errors=ERRORS_IN_A_PART), None)
    spread = next(own.cause for own in taken if own.cause.phase == phase)
    return as_function(replace(spread, name="code"), found, "code") if found else None
