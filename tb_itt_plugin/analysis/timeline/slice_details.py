"""Everything that is known of one slice."""

from typing import Any

import msgspec
import numpy as np

from tb_itt_plugin.analysis.timeline.slices import slices_touching
from tb_itt_plugin.model.columns import Columns, concatenate, take
from tb_itt_plugin.model.metrics import METRICS
from tb_itt_plugin.model.metrics.recorded import FACTS
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.quantities import quantity
from tb_itt_plugin.runs.run import Run


def slice_details(run: Run, track: int, depth: int, start_ns: int) -> dict[str, Any]:
    stack = concatenate(list(slices_touching(run, [track], start_ns, start_ns + 1)))
    stack = take(stack, np.lexsort((stack["duration_ns"], stack["start_ns"], stack["depth"])))
    # On each level, the last to start: one before it may end in this very nanosecond.
    levels = {int(level): row for row, level in enumerate(stack["depth"]) if level <= depth}
    row = levels.pop(depth, None)
    if row is None or stack["start_ns"][row] != start_ns:
        raise InputError(
            "That slice is not in this run. It may have been recorded again since the link was made."
        )

    [known] = run.database.records(
        """
        SELECT module, facts, notes, epoch, phase, kind,
               (SELECT arg_max(number, start_ns) FROM named_steps
                WHERE rank = threads.rank AND phase = periods.phase AND $start BETWEEN start_ns AND end_ns) AS step
        FROM nodes JOIN labels USING (label), periods, threads
        WHERE node = $node AND period = $period AND track = $track
        """,
        {
            "node": int(stack["node"][row]),
            "period": int(stack["period"][row]),
            "track": track,
            "start": start_ns,
        },
    )
    nests = known.pop("kind") != "async"
    facts = told_facts(known.pop("facts"), known.pop("notes"))
    return {
        **_named_slice(run, stack, row),
        **known,
        "self_ns": int(stack["duration_ns"][row] - stack["child_ns"][row]) if nests else None,
        "unfinished": bool(stack["unfinished"][row]),
        "ancestors": [_named_slice(run, stack, outer) for outer in levels.values()] if nests else [],
        "facts": facts,
    }


def told_facts(facts_json: str, notes_json: str) -> list[dict[str, str]]:
    facts, notes = msgspec.json.decode(facts_json), msgspec.json.decode(notes_json)
    told = {
        metric.label: quantity(facts[key], metric.unit)
        for key in dict.fromkeys([*(each.key for each in FACTS), "flops", "allocated_bytes"])
        if key in facts and (metric := METRICS[key])
    }
    return [{"label": label, "value": str(value)} for label, value in (told | notes).items()]


def _named_slice(run: Run, slices: Columns, row: int) -> dict[str, Any]:
    node, start_ns = slices["node"][row], int(slices["start_ns"][row])
    return {
        "name": run.paths["name"][node],
        "domain": run.paths["domain"][node] or None,
        "role": run.paths["role"][node],
        "track": int(slices["track"][row]),
        "depth": int(slices["depth"][row]),
        "start_ns": start_ns,
        "end_ns": start_ns + int(slices["duration_ns"][row]),
    }
