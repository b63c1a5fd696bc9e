"""Charges samples to the call that was running when they were taken."""

from collections.abc import Sequence

import numpy as np

from tb_itt_plugin.ingest.chunks.lane_state import Running
from tb_itt_plugin.ingest.training_loop import StepLookup
from tb_itt_plugin.model.arrays.columns import Columns, Groups, take
from tb_itt_plugin.model.recording import Ids, Ints, Mask, Samples


def attribute(
    samples: Samples,
    span_ns: tuple[int, int],
    running: Running,
    own: Sequence[Running],
    lookup: StepLookup,
    spins: Mask,
) -> list[tuple[str, Columns]]:
    """Rows for `sample_calls` (less its tracks) and for `sample_steps`. `spins` tells which sites spin.

    `running` is of the thread that is charged, and `own` of the pool's threads whose tasks are charged too.
    """
    rows = slice(*np.searchsorted(samples.time_ns, span_ns))
    time_ns, site = samples.time_ns[rows], samples.site[rows]
    step, period = lookup.at(time_ns)
    keys: dict[str, Columns] = {
        "sample_calls": {
            "period": period,
            "node": running.at(time_ns),
            "own_node": _in_turns(own, time_ns),
            "site": site,
        },
        "sample_steps": {"step": step, "spin": spins[site]},
    }
    tables = []
    for event, weights in samples.weights.items():
        weight = weights[rows]
        # One array of samples may mix events; a sample of one event weighs nothing in the others.
        taken = weight > 0
        if not taken.any():
            continue
        for table, columns in keys.items():
            chosen = take(columns, taken)
            groups = Groups(*chosen.values())
            sums = {"samples": groups.sizes, "weight": groups.sum(weight[taken])}
            tables.append(
                (
                    table,
                    {**take(chosen, groups.rows), **sums, "event": np.full(len(groups.rows), event, object)},
                )
            )
    return tables


def _in_turns(threads: Sequence[Running], time_ns: Ints) -> Ids:
    """What one of the threads runs at each time. Those that run something at once share the samples evenly."""
    nodes = np.array([thread.at(time_ns) for thread in threads])
    running_so_far, sample = np.cumsum(nodes >= 0, axis=0), np.arange(len(time_ns))
    turn = sample % np.maximum(running_so_far[-1], 1)
    chosen: Ids = nodes[np.argmax(running_so_far > turn, axis=0), sample]
    return chosen
