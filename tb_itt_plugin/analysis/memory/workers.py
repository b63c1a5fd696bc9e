"""Growth in a loader's workers, which may be made anew each epoch, and are read only now and then."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tb_itt_plugin.analysis.memory.trend import trend
from tb_itt_plugin.model.arrays.columns import Groups, take
from tb_itt_plugin.model.recording import Floats, Ints
from tb_itt_plugin.runs.memory import Shares

_AGE_BINS = 48
_LEAST_RISES = 3


@dataclass
class GrowingWorkers:
    workers: int
    bytes_per_step: float
    start_ns: int
    end_ns: int
    kind: Literal["copies", "unknown"]
    restarts: bool
    ceiling_bytes: float | None


@dataclass
class _Generation:
    """Workers that began at the same step, as each census found them together."""

    workers: int
    age: Floats  # In steps.
    private_bytes: Floats
    data_bytes: Floats
    start_ns: int
    end_ns: int


def growing_workers(workers: Shares, step_ends_ns: Ints, least_bytes: float) -> Iterator[GrowingWorkers]:
    for line in _successions(_generations(workers, step_ends_ns)):
        last, restarts = line[-1], len(line) > 1
        span = line[0].start_ns, last.end_ns
        # A page that a worker writes to is copied, and so becomes private without the worker getting any larger.
        copied = [(each.age, each.private_bytes - each.data_bytes) for each in line]
        if rate := _copying_rate(copied, least_bytes):
            shared_bytes = 0 if restarts else -float(copied[-1][1][-1])
            yield GrowingWorkers(last.workers, rate, *span, "copies", restarts, shared_bytes)
        # Each generation starts as large as its parent then is, so they cannot be laid over one another.
        ages, sizes = _overlaid(
            [max(((each.age, each.data_bytes) for each in line), key=lambda own: len(own[0]))]
        )
        if len(ages) > 2 * _LEAST_RISES:
            own = trend(np.interp(np.arange(ages[-1]), ages, sizes), least_bytes)
            if own and own.shape == "steady":
                yield GrowingWorkers(
                    last.workers, own.bytes_per_step, *span, "unknown", restarts, 0 if restarts else None
                )


def _generations(workers: Shares, step_ends_ns: Ints) -> Iterator[_Generation]:
    workers = take(workers, np.isfinite(workers["private_bytes"]) & (workers["time_ns"] <= step_ends_ns[-1]))
    born = np.searchsorted(step_ends_ns, workers["start_ns"])
    for first_step in np.unique(born):
        own = take(workers, born == first_step)
        censuses = Groups(own["time_ns"])
        time_ns = own["time_ns"][censuses.rows]
        age = np.searchsorted(step_ends_ns, time_ns) - first_step
        # In their first steps, workers and their parent write to all that they use at every step.
        is_whole = (censuses.sizes == np.bincount(censuses.sizes).argmax()) & (age > 2)
        if is_whole.any():
            private, data = (censuses.sum(own[name])[is_whole] for name in ("private_bytes", "data_bytes"))
            span = int(own["start_ns"].min()), int(time_ns[is_whole][-1])
            yield _Generation(
                int(censuses.sizes[is_whole][0]), age[is_whole].astype(float), private, data, *span
            )


def _successions(generations: Iterator[_Generation]) -> list[list[_Generation]]:
    lines: dict[int, list[list[_Generation]]] = defaultdict(list)
    for each in generations:
        line = next((own for own in lines[each.workers] if own[-1].end_ns < each.start_ns), None)
        lines[each.workers].append([each]) if line is None else line.append(each)
    return [line for own in lines.values() for line in own]


def _overlaid(series: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Generations repeat one another, so those that were read too seldom make one series by age."""
    age, sizes = map(np.concatenate, zip(*series, strict=True))
    bins = np.array_split(np.argsort(age, kind="stable"), min(_AGE_BINS, len(age)))
    ages, first = np.unique([np.median(age[own]) for own in bins], return_index=True)
    return ages, np.array([np.median(sizes[own]) for own in bins])[first]


def _copying_rate(series: list[tuple[Floats, Floats]], least_bytes: float) -> float | None:
    """While it lasts, which is until all has been read. A garbage collection copies much at once, and is left out."""
    parts = [_while_rising(*_overlaid([each])) for each in series]
    if sum(len(spans) for spans, _ in parts) < _LEAST_RISES:
        parts = [_while_rising(*_overlaid(series))]
    spans, rises = map(np.concatenate, zip(*parts, strict=True))
    if len(spans) < _LEAST_RISES:
        return None
    rates = rises / spans
    order = np.argsort(rates)
    usual = rates[order][np.searchsorted(np.cumsum(spans[order]), spans.sum() / 2)]
    rate = float(np.minimum(rises, 4 * usual * spans).sum() / spans.sum())
    return rate if rate * max(own.sum() for own, _ in parts) >= least_bytes else None


def _while_rising(ages: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The steps from each census to the next, and the rise in them."""
    levels = np.maximum.accumulate(sizes) - sizes[0]
    rising = slice(int(np.searchsorted(levels, 0.95 * levels[-1])) + 1)
    return np.diff(ages[rising]), np.diff(levels[rising])
