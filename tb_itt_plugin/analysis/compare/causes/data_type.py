"""Ops that compute in another type, where no setting says so."""

from collections import Counter
from typing import Any

import numpy as np

from tb_itt_plugin.analysis.compare.changes import IN_STEP, Change, Evidence
from tb_itt_plugin.analysis.compare.headline import joined
from tb_itt_plugin.analysis.compare.inputs import Inputs
from tb_itt_plugin.analysis.compare.result import Cause, Difference, cause_id
from tb_itt_plugin.model.dtypes import dtypes_in

# By torch's C++ names, and from the widest, since that is what an op with mixed inputs computes in.
_FLOATS = {"double": "float64", "float": "float32", "c10::Half": "float16", "c10::BFloat16": "bfloat16"}
_MOST = 0.5
_HARDLY = 0.1


def explain(evidence: Evidence, changes: list[Change]) -> list[Change]:
    evidence = evidence.given_a_difference
    taken = [own for own in changes if own.place in IN_STEP and "function" not in own.facts]
    ops = [own for own in taken if own.facts]
    delta_s = evidence.programs_s(taken)
    if not (ops and evidence.is_telling(changes, taken)):
        return changes
    if not ((old := _time_by_type_s(evidence.before)) and (new := _time_by_type_s(evidence.after))):
        return changes
    quick, slow = (old, new) if delta_s > 0 else (new, old)
    # The type that the slower side spends the extra time in, and that the other hardly knows.
    added = max(slow, key=lambda name: slow[name] - quick[name])
    if quick[added] > _HARDLY * quick.total() or slow[added] - quick[added] < _MOST * abs(delta_s):
        return changes
    usual = quick.most_common(1)[0][0]
    before, after = (usual, added) if delta_s > 0 else (added, usual)
    largest = max(ops, key=lambda own: abs(own.cause.delta_s)).cause
    cause = Cause(
        cause_id(("dtype", after)),
        "code",
        0,
        ["computing in ", after, " instead of ", before],
        joined([", as in "], largest.subject, [f" ({largest.source})" if largest.source else ""]),
        category="dtype",
        name=after,
        source=largest.source,
        exact=[Difference("Data type", before, after)],
    )
    return evidence.explained(changes, taken, cause)


def _types_of_arrays(facts: dict[str, Any]) -> set[str]:
    """A Python number reaches an op as a float64 tensor without dimensions, and does not widen the others."""
    names, shapes = facts.get("dtypes", "").split(", "), facts.get("shapes") or ()
    if len(names) == len(shapes):
        names = [name for name, shape in zip(names, shapes, strict=True) if shape]
    return dtypes_in(", ".join(names))


def _time_by_type_s(side: Inputs) -> Counter[str]:
    """In a step of the main phase."""
    times_s = Counter[str]()
    phase = next(iter(side.facts), None)
    if phase is None:
        return times_s
    types = {}
    for each in side.facts[phase]:
        names = _types_of_arrays(each.facts)
        if found := next((plain for name, plain in _FLOATS.items() if name in names), None):
            types[side.keys.key[each.node]] = found
    steps, calls = side.calls[phase, True]
    for node, time_s in enumerate(np.bincount(calls["node"], calls["self_s"]).tolist()):
        if time_s and (found := types.get(side.keys.key[node])):
            times_s[found] += time_s / len(steps["step"])
    return times_s
