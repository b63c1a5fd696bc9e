"""Changes that noise cannot cause: in calls, shapes, data types, strides and oneDNN's implementations."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec
import numpy as np

from tb_itt_plugin.analysis.compare.keys import Key
from tb_itt_plugin.analysis.compare.result import Difference
from tb_itt_plugin.analysis.compare.samples import Source, Stratum
from tb_itt_plugin.analysis.tables.strides import is_strided
from tb_itt_plugin.model.columns import Array

CALLS = "Calls"
FACTS = {
    "dtypes": "Data types",
    "implementation": "oneDNN implementation",
    "shapes": "Shapes",
    "strides": "Strides",
}
_VALUES_SHOWN = 3
_STANDARD_ERRORS = 4

Facts = dict[Key, dict[str, set[str]]]


@dataclass
class Exact:
    """Of a stratum. The masks have an entry for each key."""

    stratum: Stratum
    before: Facts
    after: Facts
    recounted: Array
    reshaped: Array

    @property
    def changed(self) -> Array:
        changed: Array = self.recounted | self.reshaped
        return changed

    def differences(self, columns: Array) -> list[Difference]:
        found = []
        if self.recounted[columns].any():
            before, after = (
                float(sample.calls[:, columns].sum(axis=1).mean())
                for sample in (self.stratum.before, self.stratum.after)
            )
            found.append(Difference(CALLS, before, after, "count"))
        for fact, label in FACTS.items():
            old, new = (self._values(side, columns, fact) for side in (self.before, self.after))
            # Other shapes always bring other strides.
            implied = fact == "strides" and any(each.label == FACTS["shapes"] for each in found)
            if old and new and old != new and not implied:
                found.append(Difference(label, _listed(old - new or old), _listed(new - old or new)))
        return found

    def first_recounted_epoch(self, columns: Array) -> int | None:
        """None if it is the first epoch compared, or if no single epoch shows the change."""
        before, after = self.stratum.before, self.stratum.after
        epochs = np.unique(after.steps["epoch"][np.isfinite(after.steps["epoch"])])
        old_calls, new_calls = before.calls[:, columns], after.calls[:, columns]
        for epoch in epochs:
            same = before.steps["epoch"] == epoch
            if _differ(
                old_calls[same] if same.any() else old_calls, new_calls[after.steps["epoch"] == epoch]
            ).any():
                return int(epoch) if epoch > epochs[0] else None
        return None

    def newly_strided(self, columns: Array) -> bool:
        old, new = (self._values(side, columns, "layout") for side in (self.before, self.after))
        was_described = bool(old) or not self.stratum.before.calls[:, columns].any()
        return "strided" in new - old and was_described

    def _values(self, facts: Facts, columns: Array, fact: str) -> set[str]:
        return {
            value for column in columns for value in facts.get(self.stratum.keys[column], {}).get(fact, ())
        }


def facts_of(source: Source, phase: str) -> Facts:
    """Warm-up steps count here, since they may be the only ones with shapes."""
    selection = source.selection
    rows = selection.rows(
        f"""SELECT DISTINCT node, facts FROM {selection.rollup}_calls
        WHERE phase = $own AND NOT echoes AND facts <> '{{}}'
        AND ($epoch::BIGINT IS NULL OR epoch = $epoch) AND ($rank::BIGINT IS NULL OR rank = $rank)""",
        own=phase,
    )
    found: Facts = defaultdict(lambda: defaultdict(set))
    for node, text in rows:
        facts, own = msgspec.json.decode(text), found[source.keys.key[node]]
        for fact in FACTS.keys() & facts.keys():
            own[fact].add(str(facts[fact]))
        if "shapes" in facts and "strides" in facts:
            own["layout"].add(
                "strided" if is_strided(str(facts["shapes"]), str(facts["strides"])) else "dense"
            )
    return found


def find_exact(stratum: Stratum, before: Facts, after: Facts) -> Exact:
    reshaped = [
        any(
            (old := before.get(key, {}).get(fact)) and (new := after.get(key, {}).get(fact)) and old != new
            for fact in FACTS
        )
        and key.role == "op"
        for key in stratum.keys
    ]
    recounted = _differ(stratum.before.calls, stratum.after.calls)
    return Exact(stratum, before, after, recounted, np.array(reshaped, bool))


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


def _listed(values: set[str]) -> str:
    shown = sorted(values)[:_VALUES_SHOWN]
    return "; ".join(shown) + (f"; and {len(values) - len(shown)} more" if len(values) > len(shown) else "")
