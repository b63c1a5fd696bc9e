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


def launch(ts, correlation):
    args = {"correlation": correlation}
    return complete("cudaLaunchKernel", ts, 2, cat="cuda_runtime", pid=500, tid=500, args=args)


def kernel(name, ts, dur, correlation, cat="kernel"):
    return complete(name, ts, dur, cat=cat, pid=0, tid=7, args={"correlation": correlation})


# On their stream, the softmax starts before the first product ends, and the copy lies within the softmax.
GPU_STEP = [
    annotation("forward", 10, 90, pid=500, tid=500),
    op("aten::linear", 15, 20, pid=500, tid=500),
    *(op("aten::addmm", 20, 10, pid=500, tid=500), launch(22, 1), kernel("gemm_kernel", 100, 300, 1)),
    *(op("aten::_softmax", 40, 13, pid=500, tid=500), launch(42, 2), kernel("softmax_kernel", 390, 500, 2)),
    *(launch(60, 3), kernel("Memcpy DtoD", 400, 60, 3, "gpu_memcpy")),
    *(op("aten::mm", 70, 20, pid=500, tid=500), launch(72, 4), kernel("gemm_kernel", 950, 50, 4)),
    complete("forward", 100, 900, cat="gpu_user_annotation", pid=0, tid=7),
]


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
