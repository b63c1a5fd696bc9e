"""Made-up traces, and a plain reading of a trace to check ours against."""

import gzip
import json
from collections import Counter
from decimal import Decimal


def event(ph, name, ts, tid=1, pid=1, **fields):
    return {"ph": ph, "name": name, "pid": pid, "tid": tid, "ts": ts, **fields}


def complete(name, ts, dur, **fields):
    return event("X", name, ts, dur=dur, **fields)


def op(name, ts, dur, **fields):
    return complete(name, ts, dur, cat="cpu_op", **fields)


def annotation(name, ts, dur, **fields):
    return complete(name, ts, dur, cat="user_annotation", **fields)


def trace_text(events, indent=None, **envelope):
    return json.dumps({**envelope, "traceEvents": events}, indent=indent)


def events_of(path):
    data = path.read_bytes()
    data = gzip.decompress(data) if path.suffix == ".gz" else data
    return json.loads(data, parse_float=Decimal)["traceEvents"]


def calls_in(events, *categories):
    """How often each pair of name and nanoseconds occurs."""
    return Counter(
        (event["name"], int(event["dur"] * 1000))
        for event in events
        if event["ph"] == "X" and event.get("cat") in categories
    )


def calls_among(slices):
    return Counter(zip(slices["name"], slices["duration_ns"], strict=True))
