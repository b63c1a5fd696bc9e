"""From a torch.profiler trace to its op table, beside torch-tb-profiler and Perfetto, and at 2 GB."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import Finished, call, python, tb_itt
from benchmarks.ratios import Ratio
from benchmarks.reading import perfetto

_PEER = "torch-tb-profiler==0.4.3"
# torch-tb-profiler merges an op that calls its namesake, which these never do.
_COMPARED_OPS = ("aten::addmm", "aten::sigmoid_", "aten::tanh")

# What its loader's worker does. Calling that directly spares it the pickling of the result to its parent.
_THEIRS = """
import json, sys
from torch_tb_profiler.profiler.data import RunProfileData
from torch_tb_profiler.profiler.run_generator import RunGenerator
data = RunProfileData.parse("worker", None, sys.argv[1], sys.argv[2])
table = RunGenerator("worker", None, data).generate_run_profile().operation_table_by_name["data"]
print(json.dumps({"rows": [{"name": row["name"], "count": row["calls"]} for row in table]}))
"""


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    trace, peer, events = scratch / "worker.pt.trace.json", scratch / "peer", round(1_000_000 * size)
    call("benchmarks.workloads:export_trace", "LSTM cell", events, trace)
    # Installed apart, since it would add its tab to every TensorBoard of this environment.
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", str(peer)]
    subprocess.run([*install, _PEER, perfetto.PACKAGE], check=True)

    def ours(path: Path, turn: int) -> Finished:
        return tb_itt("top", path, "--by", "op", "--format", "json", cache=scratch / f"cache-{turn}")

    pairs = []
    for turn in range(3):
        # Unmeasured, so that both find the trace in the page cache. Some machines empty that within a minute.
        ours(trace, -1 - turn)
        pairs.append((ours(trace, turn), python("-c", _THEIRS, trace, scratch, PYTHONPATH=peer)))
    if any(_calls(own) != _calls(theirs) for own, theirs in pairs):
        sys.exit("The two tables disagree on the number of calls.")
    what = f"JSON trace of {events:,} events to its op table: torch-tb-profiler / tb-itt"
    yield Ratio(what, "s", [(theirs.wall_s, own.wall_s) for own, theirs in pairs], at_least=20)
    peaks = [(own.peak_bytes, theirs.peak_bytes) for own, theirs in pairs]
    yield Ratio("Its peak memory: tb-itt / torch-tb-profiler", "bytes", peaks, at_most=0.25)

    engine_pairs = []
    for turn in range(3, 6):
        engine_s, table = call(perfetto.op_table, peer, trace).answer
        if [table[op][0] for op in _COMPARED_OPS] != _calls(pairs[0][0]):
            sys.exit("Perfetto's table disagrees on the number of calls.")
        engine_pairs.append((engine_s, ours(trace, turn).wall_s))
    yield Ratio("The same: Perfetto's wasm engine / tb-itt", "s", engine_pairs, at_least=6)

    large, repeats = scratch / "large.json", int(2e9 * size / trace.stat().st_size) + 1
    call(repeat_on_threads, trace, large, repeats)
    own, small = ours(large, 0), pairs[-1][0]
    if _calls(own) != [count * repeats for count in _calls(small)]:
        sys.exit("The large trace's calls are not those of the trace that it repeats.")
    what = f"That trace {repeats} times over, {large.stat().st_size / 1e9:.1f} GB / once"
    yield Ratio(what, "s", [(own.wall_s, small.wall_s)])
    yield Ratio("Its peak memory / that for once", "bytes", [(own.peak_bytes, small.peak_bytes)])


def repeat_on_threads(trace: str, target: str, repeats: int) -> None:
    text = Path(trace).read_bytes()
    first = text.index(b"[", text.index(b'"traceEvents"')) + 1
    last = text.rindex(b"]")
    with Path(target).open("wb") as file:
        file.write(text[:last])
        for repeat in range(1, repeats):
            file.write(b"," + re.sub(rb'"tid": (?=\d)', b'"tid": %d000' % repeat, text[first:last]))
        file.write(text[last:])


def _calls(finished: Finished) -> list[int]:
    counts = {row["name"]: row["count"] for row in finished.answer["rows"]}
    return [counts[op] for op in _COMPARED_OPS]
