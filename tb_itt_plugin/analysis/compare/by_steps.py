"""Compares two selections that have steps."""

import numpy as np

from tb_itt_plugin.analysis.compare import machine
from tb_itt_plugin.analysis.compare.causes import cause_of, describe, typical_steps
from tb_itt_plugin.analysis.compare.crowding import own_crowding
from tb_itt_plugin.analysis.compare.exact import Exact, facts_of, find_exact
from tb_itt_plugin.analysis.compare.keys import STEP
from tb_itt_plugin.analysis.compare.result import Comparison, ExactChange, PhaseChange
from tb_itt_plugin.analysis.compare.rivals import rival_threads
from tb_itt_plugin.analysis.compare.samples import (
    Source,
    Stratum,
    between_stratum,
    call_stratum,
    wait_stratum,
)
from tb_itt_plugin.analysis.compare.steps import Pair, Phase
from tb_itt_plugin.analysis.compare.suspects import Suspect, find_suspects
from tb_itt_plugin.analysis.compare.uncertainty import margin_s
from tb_itt_plugin.analysis.compare.verdict import Machine, conclude
from tb_itt_plugin.model.columns import length
from tb_itt_plugin.model.notices import Notice

_MOST_EXACT_CHANGES = 200


def compare_steps(before: Source, after: Source, phases: list[Phase], notices: list[Notice]) -> Comparison:
    changes = [_phase_change(phase) for phase in phases]
    exacts = [exact for phase in phases for exact in _strata(before, after, phase)]
    main = exacts[0].stratum
    between = _between_steps(before, after, phases[0], notices)
    if between:
        machine.borrow_slowness(between, main)
        exacts.append(find_exact(between, {}, {}))
        old, new = between.before.steps["total_s"], between.after.steps["total_s"]
        changes.append(
            PhaseChange(None, float(old.mean()), float(new.mean()), len(old), len(new), between.weight)
        )
    before_s = sum(change.weight * change.before_s for change in changes)
    after_s = sum(change.weight * change.after_s for change in changes)

    suspects: list[Suspect] = []
    for exact in exacts:
        found = find_suspects(exact, min(before_s, after_s) / exact.stratum.weight)
        suspects += [suspect for suspect in found if _is_news(suspect, exacts, suspects)]
    causes = [cause_of(suspect, after.selection) for suspect in suspects]

    shown = phases[0].pairs[0]
    result = Comparison(
        "inconclusive",
        phases[0].name,
        before_s,
        after_s,
        (after_s - before_s) * phases[0].count,
        causes,
        notices,
        phases=changes,
        steps=typical_steps(shown.before, shown.before["total_s"], shown.after, shown.after["total_s"], None),
        exact=_exact_changes(exacts, notices),
    )
    margins = [
        phase.weight
        * share
        * margin_s(pair.before, pair.before["total_s"], pair.after, pair.after["total_s"])
        for phase in phases
        for pair, share in _shares(phase)
    ]
    if between:
        margins.append(between.weight * margin_s(between.before.steps, old, between.after.steps, new))
    conclude(result, _machine(before, after, phases, main), float(np.linalg.norm(margins)))
    return result


def _shares(phase: Phase) -> list[tuple[Pair, float]]:
    """Steps with and without op detail count in the same proportion on both sides."""
    sizes = [length(pair.after) for pair in phase.pairs]
    return [(pair, size / sum(sizes)) for pair, size in zip(phase.pairs, sizes, strict=True)]


def _phase_change(phase: Phase) -> PhaseChange:
    shares = _shares(phase)
    return PhaseChange(
        phase.name,
        sum(share * float(pair.before["total_s"].mean()) for pair, share in shares),
        sum(share * float(pair.after["total_s"].mean()) for pair, share in shares),
        sum(length(pair.before) for pair in phase.pairs),
        sum(length(pair.after) for pair in phase.pairs),
        phase.weight,
    )


def _strata(before: Source, after: Source, phase: Phase) -> list[Exact]:
    """The one that knows most about the machine comes first."""
    exacts = []
    if phase.detailed:
        stratum = call_stratum(phase.name, phase.weight, before, after, phase.detailed)
        exacts.append(find_exact(stratum, facts_of(before, phase.before_name), facts_of(after, phase.name)))
        machine.measure_slowness(stratum, exacts[0].reshaped)
    others = [call_stratum(phase.name, phase.weight, before, after, phase.plain)] if phase.plain else []
    others.append(wait_stratum(phase.name, phase.weight, phase.pairs))
    for stratum in others:
        if phase.detailed:
            machine.borrow_slowness(stratum, exacts[0].stratum)
        exacts.append(find_exact(stratum, {}, {}))
    return exacts


def _between_steps(before: Source, after: Source, main: Phase, notices: list[Notice]) -> Stratum | None:
    if before.selection.phase or after.selection.phase:
        return None
    stratum = between_stratum(before, after, main.count)
    if not stratum:
        return None
    old, new = (np.median(sample.steps["steps"]) for sample in (stratum.before, stratum.after))
    if abs(new - old) > old / 10:
        text = (
            "Time between steps is left out: the epochs differ in length, and there is no telling how much "
            "of it comes with each step and how much with each epoch."
        )
        notices.append(Notice("between-steps-left-out", text, "info"))
        return None
    return stratum


def _is_news(suspect: Suspect, exacts: list[Exact], earlier: list[Suspect]) -> bool:
    """Steps without op detail add only the scopes that those with detail did not show to have changed."""
    stratum = suspect.exact.stratum
    first = next(exact for exact in exacts if exact.stratum.phase == stratum.phase)
    if first is suspect.exact or STEP not in stratum.keys:
        return True
    return STEP not in suspect.keys and not any(each.exact is first for each in earlier)


def _machine(before: Source, after: Source, phases: list[Phase], main: Stratum) -> Machine:
    extra_wait_s = sum(
        phase.weight * share * machine.extra_core_wait_s(pair.before, pair.after)
        for phase in phases
        for pair, share in _shares(phase)
    )
    slowness = machine.slowness_ratio(main.before, main.after) if main.knows_machine else None
    crowding = own_crowding(before.selection, after.selection, phases[0].name, phases[0].pairs[0])
    return Machine(
        slowness,
        extra_wait_s,
        machine.extra_jitter_s(main),
        crowding,
        rival_threads(before.selection, after.selection, phases[0]),
        not any(phase.unlike for phase in phases),
    )


def _exact_changes(exacts: list[Exact], notices: list[Notice]) -> list[ExactChange]:
    found = []
    for exact in exacts:
        stratum = exact.stratum
        delta_s = (
            np.abs(stratum.after.time_s.mean(axis=0) - stratum.before.time_s.mean(axis=0)) * stratum.weight
        )
        found += [(delta_s[column], exact, column) for column in np.flatnonzero(exact.changed)]
    found.sort(key=lambda entry: -entry[0])
    changes = {}
    for _, exact, column in found[:_MOST_EXACT_CHANGES]:
        phase, key = exact.stratum.phase, exact.stratum.keys[column]
        subject = describe([key], phase)[2] if key.role == "op" else ["", key.name]
        changes[phase, key] = ExactChange(phase, subject, exact.differences(np.array([column])))
    if len(found) > _MOST_EXACT_CHANGES:
        text = (
            f"Of {len(found):,} exact changes, the {_MOST_EXACT_CHANGES} whose time changed most are listed."
        )
        notices.append(Notice("exact-changes-cut", text, "info"))
    return list(changes.values())
