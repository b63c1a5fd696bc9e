"""Changes that noise cannot cause: in calls, shapes, data types, strides and oneDNN's implementations."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from tb_itt_plugin.analysis.compare.by_steps.strata import Stratum
from tb_itt_plugin.analysis.compare.inputs import Inputs
from tb_itt_plugin.analysis.compare.keys import Key
from tb_itt_plugin.analysis.compare.result import Difference
from tb_itt_plugin.model.columns import Array
from tb_itt_plugin.model.shapes import fact_text, is_strided

FACTS = {
    "dtypes": "Data types",
    "implementation": "oneDNN implementation",
    "shapes": "Shapes",
    "strides": "Strides",
}
_VALUES_SHOWN = 3
_STANDARD_ERRORS = 4

Facts = dict[tuple[Key, str], set[Hashable]]


class CallDiff:
    """How a stratum's calls differ. The masks have an entry for each key."""

    def __init__(self, stratum: Stratum, before: Facts | None = None, after: Facts | None = None) -> None:
        self.stratum, self._facts = stratum, (before or {}, after or {})
        self.recounted = _differ(stratum.before.calls, stratum.after.calls)
        is_op = np.array([key.role == "op" for key in stratum.keys])
        self.reshaped = is_op & [bool(self._changed_facts([column])) for column in range(len(is_op))]
        self.changed: Array = self.recounted | self.reshaped

    def differences(self, columns: Array) -> dict[str, Difference]:
        """Under "calls" and the keys of `FACTS`."""
        found = {}
        if self.recounted[columns].any():
            before, after = (float(side.calls[:, columns].sum(axis=1).mean()) for side in self.stratum.sides)
            found["calls"] = Difference("Calls", before, after, "count")
        for fact, (old, new) in self._changed_facts(columns).items():
            # Other shapes always bring other strides.
            if fact != "strides" or "shapes" not in found:
                found[fact] = Difference(FACTS[fact], _listed(old - new or old), _listed(new - old or new))
        return found

    def first_recounted_epoch(self, columns: Array) -> int | None:
        """None if it is the first epoch compared, or if no single epoch shows the change."""
        before, after = self.stratum.sides
        epochs = np.unique(after.steps["epoch"][np.isfinite(after.steps["epoch"])])
        old_calls, new_calls = before.calls[:, columns], after.calls[:, columns]
        for epoch in epochs:
            old, new = (side.steps["epoch"] == epoch for side in (before, after))
            if _differ(old_calls[old] if old.any() else old_calls, new_calls[new]).any():
                return int(epoch) if epoch > epochs[0] else None
        return None

    def newly_strided(self, columns: Array) -> bool:
        old, new = self._values(columns, "is_strided")
        was_described = bool(old) or not self.stratum.before.calls[:, columns].any()
        return True in new - old and was_described

    def _changed_facts(self, columns: Iterable[int]) -> dict[str, list[set[Hashable]]]:
        values = {fact: self._values(columns, fact) for fact in FACTS}
        return {fact: [old, new] for fact, (old, new) in values.items() if old and new and old != new}

    def _values(self, columns: Iterable[int], fact: str) -> list[set[Hashable]]:
        keys = [self.stratum.keys[column] for column in columns]
        return [{value for key in keys for value in side.get((key, fact), ())} for side in self._facts]


def facts_of(inputs: Inputs, phase: str) -> Facts:
    found: Facts = defaultdict(set)
    for each in inputs.facts[phase]:
        facts, key = each.facts, inputs.keys.key[each.node]
        for fact in FACTS.keys() & facts.keys():
            found[key, fact].add(_hashable(facts[fact]))
        if "shapes" in facts and "strides" in facts:
            found[key, "is_strided"].add(is_strided(facts["shapes"], facts["strides"]))
    return found


def _hashable(fact: Hashable | list[Any]) -> Hashable:
    return tuple(map(_hashable, fact)) if isinstance(fact, list) else fact


def _differ(before: Array, after: Array) -> Array:
    """By column. Some programs vary their calls from step to step, and then the means must be clearly apart."""
    error = np.minimum(before.std(axis=0), after.std(axis=0)) * np.sqrt(1 / len(before) + 1 / len(after))
    apart = np.abs(after.mean(axis=0) - before.mean(axis=0)) > _STANDARD_ERRORS * error + 1e-9
    # What is done once in a while may fall in one selection and not in the other.
    odd = sum(
        (side != np.median(other, axis=0)).sum(axis=0) for side, other in ((before, after), (after, before))
    )
    differ: Array = apart & (odd >= 2)
    return differ


def _listed(values: set[Hashable]) -> str:
    shown = sorted(map(fact_text, values))[:_VALUES_SHOWN]
    return "; ".join(shown) + (f"; and {len(values) - len(shown)} more" if len(values) > len(shown) else "")
