"""Synthetic launches, as traces with a time of day, that are put into run folders one by one."""

import json

from tests.compare.synthetic import training_trace

_NOON_NS = 1_767_268_800 * 10**9


def record(run, hour, *, wait_us=100, first_epoch=0, name=None, host=None, **options):
    """Four epochs, whose steps take 8.6 ms and the wait. The run lies under a folder `logs`."""
    run.mkdir(parents=True, exist_ok=True)
    # Written beside the logdir and moved, so that a server never sees half of it.
    draft = next(folder for folder in run.parents if folder.name == "logs").with_name("draft")
    training_trace(draft, seed=int(hour), wait_us=lambda _: wait_us, **options)
    events = json.loads(draft.read_text())["traceEvents"]
    for event in (event for event in events if event["name"].startswith("epoch_")):
        event["name"] = f"epoch_{first_epoch + int(event['name'].removeprefix('epoch_'))}"
    draft.write_text(
        json.dumps(
            {
                "baseTimeNanoseconds": _NOON_NS + round(hour * 3600) * 10**9,
                "host_name": host,
                "traceEvents": events,
            }
        )
    )
    return draft.replace(run / (name or f"at-{hour}.trace.json"))
