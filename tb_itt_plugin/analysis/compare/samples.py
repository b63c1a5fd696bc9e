"""Each step's time and calls by key, from the rollups."""

from dataclasses import dataclass, field

import numpy as np

from tb_itt_plugin.analysis.compare.keys import BETWEEN, BLOCKED, STEP, WAIT, Key, Keys
from tb_itt_plugin.analysis.compare.steps import Pair
from tb_itt_plugin.model.columns import Array, Columns, concatenate, length, take
from tb_itt_plugin.runs.selection import SELECTED, Selection

# These bound the matrices, whatever the length of a run or the number of its names.
_MOST_STEPS = 500
_MOST_KEYS = 6000
_LEAST_STEPS_AN_EPOCH = 3


@dataclass
class Source:
    selection: Selection
    keys: Keys


@dataclass
class Sample:
    """The matrices have a row for each step and a column for each key."""

    steps: Columns
    time_s: Array
    calls: Array
    # How long the unchanged ops took in each step, where 1 is usual for the first selection.
    slowness: Array = field(init=False)

    def __post_init__(self) -> None:
        self.slowness = np.ones(len(self.time_s))


@dataclass
class Stratum:
    """Steps that can be compared with each other."""

    phase: str | None
    weight: float
    keys: list[Key]
    before: Sample
    after: Sample
    # The keys whose calls did not change, and which so measure the machine.
    controls: Array = field(default_factory=lambda: np.zeros(0, int), kw_only=True)
    knows_machine: bool = field(default=False, kw_only=True)


def sampled_calls(selection: Selection, steps: Columns) -> tuple[Columns, Columns]:
    """Evenly spread steps, and their rows of `step_calls` on the stepping thread."""
    steps = _spread(steps)
    calls = selection.columns(
        """SELECT row, node, count, self_ns / 1e9 AS self_s
        FROM (SELECT unnest($steps::INT[]) AS step, unnest($tracks::INT[]) AS track, unnest(range($count)) AS row)
        JOIN step_calls USING (step, track)""",
        steps=steps["step"].tolist(),
        tracks=steps["track"].tolist(),
        count=length(steps),
    )
    return steps, calls


def call_stratum(phase: str, weight: float, before: Source, after: Source, pair: Pair) -> Stratum:
    """Everything in a step but the wait for data."""
    sides = [
        (before, *sampled_calls(before.selection, pair.before)),
        (after, *sampled_calls(after.selection, pair.after)),
    ]
    keys, samples = _tabulate(sides, STEP)
    for sample in samples:
        inside_s = sample.steps["total_s"] - np.nan_to_num(sample.steps["wait_s"])
        sample.time_s[:, 0] = np.maximum(inside_s - sample.time_s[:, 1:].sum(axis=1), 0)
    if any(sample.steps["blocked_s"].any() for sample in samples):
        # Otherwise one rank's waiting would pass for its own code, and cancel what the other does meanwhile.
        keys = [*keys, BLOCKED]
        for sample in samples:
            blocked_s = np.minimum(sample.steps["blocked_s"], sample.time_s[:, 0])
            sample.time_s[:, 0] -= blocked_s
            sample.time_s = np.column_stack([sample.time_s, blocked_s])
            sample.calls = np.column_stack([sample.calls, np.zeros(len(blocked_s))])
    return Stratum(phase, weight, keys, *samples)


def wait_stratum(phase: str, weight: float, pairs: list[Pair]) -> Stratum:
    """The wait is known for every step, with op detail or without."""
    samples = []
    for steps in (concatenate([pair.before for pair in pairs]), concatenate([pair.after for pair in pairs])):
        wait_s = np.nan_to_num(steps["wait_s"])[:, None]
        samples.append(Sample(steps, wait_s, np.zeros_like(wait_s)))
    return Stratum(phase, weight, [WAIT], *samples)


def between_stratum(before: Source, after: Source, unit_steps: int) -> Stratum | None:
    """What each epoch spends outside its steps, by scope. Ops there are not always recorded."""
    sides = []
    for source in (before, after):
        epochs = source.selection.columns(
            f"""WITH inside AS (
                SELECT track, epoch, count(*) AS steps, sum(total_ns) AS steps_ns FROM named_steps GROUP BY ALL
            ), own AS (
                SELECT track, epoch, sum(total_ns) AS own_ns FROM named_calls
                WHERE role = 'overhead' AND phase IS NULL AND outermost GROUP BY ALL
            )
            SELECT track, rank, epoch::DOUBLE AS epoch, min(start_ns) AS start_ns, max(end_ns) AS end_ns,
                   greatest(sum(end_ns - start_ns) - min(steps_ns) - coalesce(min(own_ns), 0), 0) / 1e9 AS total_s,
                   min(steps) AS steps, NULL::DOUBLE AS core_wait_s
            FROM (SELECT *, NULL::TEXT AS phase FROM epochs JOIN tracks USING (track))
            JOIN inside USING (track, epoch) LEFT JOIN own USING (track, epoch)
            WHERE {SELECTED} GROUP BY track, rank, epoch HAVING NOT bool_or(unfinished) ORDER BY start_ns"""
        )
        if not length(epochs):
            return None
        calls = source.selection.columns(
            """SELECT row, node, count, self_ns / 1e9 AS self_s
            FROM (SELECT unnest($numbers::BIGINT[]) AS epoch, unnest($tracks::INT[]) AS track,
                         unnest(range($count)) AS row)
            JOIN named_calls USING (epoch, track) WHERE phase IS NULL AND role <> 'overhead'""",
            numbers=epochs["epoch"].astype(int).tolist(),
            tracks=epochs["track"].tolist(),
            count=length(epochs),
        )
        by_scope = [Key("scope", key.place, key.place) if key.place else BETWEEN for key in source.keys.key]
        is_call = [key.role == "scope" for key in source.keys.key]
        sides.append((Source(source.selection, Keys(by_scope, is_call)), epochs, calls))
    keys, samples = _tabulate(sides, BETWEEN)
    for sample in samples:
        sample.time_s[:, 0] = np.maximum(sample.steps["total_s"] - sample.time_s[:, 1:].sum(axis=1), 0)
    return Stratum(None, len(samples[1].time_s) / unit_steps, keys, *samples)


def _spread(steps: Columns) -> Columns:
    """The same share of each epoch, since a long run keeps the calls of more steps early on than later."""
    _, epoch, sizes = np.unique(steps["epoch"], return_inverse=True, return_counts=True)
    kept = np.bincount(epoch, steps["has_calls"])
    if not kept.any():
        return take(steps, slice(_MOST_STEPS))
    share = min(float((kept / sizes)[kept > 0].min()), _MOST_STEPS / length(steps))
    stride = -(-len(sizes) * _LEAST_STEPS_AN_EPOCH // (4 * _MOST_STEPS))
    # By chance and not at even distances, which could fall in step with work that is done every so often.
    chance = np.random.default_rng(0)
    rows = []
    for index in np.flatnonzero(kept)[::stride]:
        own = np.flatnonzero((epoch == index) & steps["has_calls"])
        rows.append(chance.permutation(own)[: max(round(share * sizes[index]), _LEAST_STEPS_AN_EPOCH)])
    return take(steps, np.sort(np.concatenate(rows)))


def _tabulate(sides: list[tuple[Source, Columns, Columns]], rest: Key) -> tuple[list[Key], list[Sample]]:
    """The first key is `rest`, which the caller fills with whatever the others leave."""
    times_s: dict[Key, float] = {}
    for source, _, calls in sides:
        by_node_s = np.bincount(calls["node"], calls["self_s"]).tolist()
        for node in np.flatnonzero(np.bincount(calls["node"])).tolist():
            times_s[source.keys.key[node]] = times_s.get(source.keys.key[node], 0) + by_node_s[node]
    named = sorted(times_s.keys() - {rest, WAIT}, key=lambda key: (-times_s[key], str(key)))
    keys = [rest, *named[:_MOST_KEYS]]
    columns = {key: column for column, key in enumerate(keys)}

    samples = []
    for source, steps, calls in sides:
        column = np.array([columns.get(key, 0) for key in source.keys.key], int)[calls["node"]]
        counted = calls["count"] * (np.array(source.keys.is_call)[calls["node"]] & (column > 0))
        cell, shape = calls["row"] * len(keys) + column, (length(steps), len(keys))
        time_s, counts = (
            np.bincount(cell, weights, shape[0] * shape[1]).astype(float).reshape(shape)
            for weights in (calls["self_s"], counted)
        )
        samples.append(Sample(steps, time_s, counts))
    return keys, samples
