"""Chooses the steps to compare: phase with phase, warm-up set aside, and like with like."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.model.columns import Columns, length, take
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.runs.selection import SELECTED, Selection

_MOST_WARM_UP = 5
_WARM_UP_RATIO = 1.5
_LEAST_PLAIN_STEPS = 3


@dataclass
class Pair:
    """Steps of one kind, in both selections."""

    before: Columns
    after: Columns


@dataclass
class Phase:
    name: str
    before_name: str
    weight: float
    count: int  # The second selection's steps, those set aside included.
    detailed: Pair | None
    plain: Pair | None
    # Where one side has only steps with op detail and the other only steps without.
    unlike: Pair | None
    has_unmatched_steps: bool

    @property
    def pairs(self) -> list[Pair]:
        return [pair for pair in (self.detailed, self.plain, self.unlike) if pair]


def steps_of(selection: Selection) -> Columns:
    """With the readings that tell of a busy machine, which are NaN where they were not taken."""
    return selection.columns(
        f"""SELECT step, track, rank, epoch::DOUBLE AS epoch, phase, number, start_ns, end_ns, has_ops, timed,
            total_ns / 1e9 AS total_s, wait_ns / 1e9 AS wait_s, blocked_ns / 1e9 AS blocked_s, core_wait_s,
            communication_ns / 1e9 AS communication_s, user_s + kernel_s AS cpu_s, has_calls
        FROM named_steps WHERE {SELECTED} ORDER BY start_ns"""
    )


def pair_phases(before: Selection, after: Selection, notices: list[Notice]) -> list[Phase]:
    """The first is the phase whose step is the unit. Empty if no steps can be compared."""
    old, new = steps_of(before), steps_of(after)
    if before.phase and after.phase:
        names = [(before.phase, after.phase)]
    else:
        old_names, new_names = set(old["phase"][old["timed"]]), set(new["phase"][new["timed"]])
        names = [(name, name) for name in after.run.phases if name in old_names & new_names]
        if names and (lone := sorted(old_names ^ new_names)):
            text = f"Only one of the two has timed {' or '.join(lone)} steps, so those are left out."
            notices.append(Notice("phase-left-out", text))

    phases: list[Phase] = []
    warm_ups = []
    for old_name, name in names:
        pair = Pair(take(old, old["phase"] == old_name), take(new, new["phase"] == name))
        count = length(pair.after)
        pair = Pair(take(pair.before, pair.before["timed"]), take(pair.after, pair.after["timed"]))
        if not (length(pair.before) and length(pair.after)):
            continue
        warm_up = max(_warm_up_steps(pair.before), _warm_up_steps(pair.after))
        warm = Pair(*(take(steps, steps["number"] >= warm_up) for steps in (pair.before, pair.after)))
        if length(warm.before) and length(warm.after):
            pair = warm
            if any(
                ((steps["number"] < warm_up) & (steps["phase"] == own)).any()
                for steps, own in ((old, old_name), (new, name))
            ):
                warm_ups.append(f"{name} step" if warm_up == 1 else f"{warm_up} {name} steps")
        elif phases:
            notices.append(
                Notice("phase-left-out", f"The {name} steps are left out: one side has only warm-up.")
            )
            continue
        else:
            text = (
                f"One side has no {name} step after its warm-up, which is slow in any run. Record more steps."
            )
            notices.append(Notice("only-warm-up", text))
        weight = count / phases[0].count if phases else 1.0
        phases.append(Phase(name, old_name, weight, count, *_like_with_like(pair)))
    if warm_ups:
        text = f"Set aside as warm-up: a run's first {' and first '.join(warm_ups)}."
        notices.append(Notice("warm-up", text, "info"))
    return phases


def _warm_up_steps(steps: Columns) -> int:
    """A run's first step, and those right after it that are much slower than the ones that follow."""
    steps = take(steps, steps["has_ops"] == (steps["has_ops"].mean() > 0.5))
    count = 1
    while count < min(_MOST_WARM_UP, length(steps) // 4):
        own = steps["total_s"][steps["number"] == count]
        following = steps["total_s"][(steps["number"] > count) & (steps["number"] <= count + _MOST_WARM_UP)]
        if not (len(own) and len(following)) or own.mean() <= _WARM_UP_RATIO * np.median(following):
            break
        count += 1
    return count


def _like_with_like(pair: Pair) -> tuple[Pair | None, Pair | None, Pair | None, bool]:
    def of_kind(has_ops: bool, least: int) -> Pair | None:
        own = Pair(*(take(steps, steps["has_ops"] == has_ops) for steps in (pair.before, pair.after)))
        return own if min(length(own.before), length(own.after)) >= least else None

    detailed = of_kind(True, 1)
    plain = of_kind(False, _LEAST_PLAIN_STEPS if detailed else 1)
    if not (detailed or plain):
        return None, None, pair, False
    kinds = {bool(kind) for steps in (pair.before, pair.after) for kind in np.unique(steps["has_ops"])}
    return detailed, plain, None, len(kinds) > 1 and not (detailed and plain)
