"""Finds the groups of keys whose time changed. No key is in two of them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.analysis.compare.evidence import LEAST_EXACT_SHARE, Trial
from tb_itt_plugin.analysis.compare.exact import Exact
from tb_itt_plugin.analysis.compare.keys import Key
from tb_itt_plugin.model.columns import Array

_LEAST_PLACES = 3


@dataclass
class Suspect:
    exact: Exact
    columns: Array  # The one that changed most comes first.
    first_epoch: int | None
    replaces: Key | None = None

    @property
    def keys(self) -> list[Key]:
        return [self.exact.stratum.keys[column] for column in self.columns]


def _same_op(key: Key) -> Hashable:
    return (key.name, key.backward) if key.role == "op" else "outside any op"


def _top_module(key: Key) -> Hashable:
    return key.place and key.place.partition(".")[0]


# From narrow to wide: what is too thinly spread to show at one level may show at the next.
_GROUPINGS: tuple[Callable[[Key], Hashable], ...] = (
    lambda key: key,
    lambda key: key.place,
    _same_op,
    _top_module,
    lambda key: None,
)


class _Search:
    def __init__(self, exact: Exact, step_s: float) -> None:
        self.exact, self.stratum, self.step_s = exact, exact.stratum, step_s
        self.delta_s = self.stratum.after.time_s.mean(axis=0) - self.stratum.before.time_s.mean(axis=0)
        self.free = np.ones(len(self.delta_s), bool)

    def groups(self, by: Callable[[Key], Hashable], among: Array) -> Iterator[Array]:
        """Those that changed enough to matter, each with its largest change first."""
        members = defaultdict(list)
        for column in np.flatnonzero(among & self.free).tolist():
            members[by(self.stratum.keys[column])].append(column)
        for own in map(np.array, members.values()):
            delta_s = self.delta_s[own].sum()
            if abs(delta_s) >= LEAST_EXACT_SHARE * self.step_s:
                yield own[np.argsort(-np.sign(delta_s) * self.delta_s[own], kind="stable")]

    def convict(self, columns: Array) -> Suspect | None:
        is_exact = bool(self.exact.changed[columns].all())
        evidence = Trial(self.stratum, columns, self.step_s, is_exact).evidence()
        if not evidence:
            return None
        self.free[columns] = False
        first_epoch = evidence.first_epoch
        # Calls date a change better than times do, provided that they are what changed the time.
        before, after = (
            side.calls[:, columns[0]].mean() for side in (self.stratum.before, self.stratum.after)
        )
        if self.exact.recounted[columns[0]] and not (before and after):
            first_epoch = self.exact.first_recounted_epoch(columns[:1])
        return Suspect(self.exact, columns, first_epoch)

    def is_widespread(self, columns: Array) -> bool:
        """Whether an op changed about everywhere, so that naming one of its modules would mislead."""
        shares = self.delta_s[columns] / self.delta_s[columns].sum()
        return bool(shares[0] < 0.45 and (shares > shares[0] / 5).sum() >= _LEAST_PLACES)


def find_suspects(exact: Exact, step_s: float) -> list[Suspect]:
    search = _Search(exact, step_s)
    found = []
    for among in (exact.changed, np.ones_like(exact.changed)):
        widespread = filter(search.is_widespread, list(search.groups(_same_op, among)))
        found += [search.convict(columns) for columns in widespread]
        for by in _GROUPINGS:
            found += [search.convict(columns) for columns in list(search.groups(by, among))]
    return _with_replacements([suspect for suspect in found if suspect], search.delta_s)


def _with_replacements(suspects: list[Suspect], delta_s: Array) -> list[Suspect]:
    """An op that takes over from another costs only the difference."""

    def calls_ratio(suspect: Suspect) -> float:
        stratum = suspect.exact.stratum
        before, after = (
            side.calls[:, suspect.columns].sum(axis=1).mean() for side in (stratum.before, stratum.after)
        )
        return float(after / before) if before else np.inf

    def places(suspect: Suspect) -> set[tuple[str | None, bool]]:
        return {(key.place, key.backward) for key in suspect.keys if key.role == "op"}

    ranked = sorted(suspects, key=lambda suspect: -abs(delta_s[suspect.columns].sum()))
    gone = [each for each in ranked if each.exact.recounted[each.columns].all() and calls_ratio(each) < 1]
    for new in [each for each in ranked if calls_ratio(each) == np.inf and places(each)]:
        for old in gone:
            if places(old) == places(new) and old.first_epoch == new.first_epoch:
                new.columns, new.replaces = np.concatenate([new.columns, old.columns]), old.keys[0]
                gone = [each for each in gone if each is not old]
                ranked = [each for each in ranked if each is not old]
                break
    return ranked
