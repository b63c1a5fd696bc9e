"""Opens randomly damaged inputs, and keeps those that give neither an answer nor a refusal with its cause.

python -m tests.fuzz trace --seconds 600
"""

import argparse
import faulthandler
import itertools
import logging
import os
import random
import re
import resource
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

import tb_itt_plugin
from tb_itt_plugin import importers
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.runs.paths import sources_at
from tests.reports import synthetic as reports
from tests.traces.synthetic import annotation, complete, event, op, trace_text

HANG_S, MOST_BYTES = 60, 6 << 30
TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+|.', re.S)
VALUES = [
    *b"0 -1 1e308 -1e308 1e-320 nan inf 4294967296 9223372036854775807 99999999999999999999 0x10".split(),
    *b'null true [] {} [[1]] [null] {"a":1} "" "x" "1" "\\ud800" "\\u0000" " , ; \xff \xc2\xa0 \x00 %'.split(),
    *(b"", b"\n", b"\t", b" ", b"\r"),
]
WORDS = [0, 1, 2**15, 2**31 - 1, 2**31, 2**32 - 1, 2**62, 2**63 - 1, 2**63, 2**64 - 1]

SHAPES = {"Input Dims": [[2, 3], [3, 4]], "Input type": ["float", "float"], "Sequence number": 4}
MEMORY = {"Bytes": 64, "Total Allocated": 128, "Device Type": 0, "Device Id": -1, "Addr": 8}
EVENTS = [
    event("M", "thread_name", 0, args={"name": "main"}),
    event("M", "process_sort_index", 0, args={"sort_index": 1}),
    annotation("epoch_1", 0, 300),
    annotation("ProfilerStep#1", 1, 100),
    annotation("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 2, 5),
    op("aten::mm", 10.5, 20, args=SHAPES),
    op("autograd::engine::evaluate_function: MmBackward0", 40, 9, args={**SHAPES, "Fwd thread id": 1}),
    complete("gemm", 20, 50, cat="kernel", pid=0, tid=7, args={"device": 0, "stream": 7}),
    event("i", "[memory]", 12, cat="cpu_instant_event", args=MEMORY),
    *(event(phase, "paired", time, tid="t") for phase, time in (("B", 5), ("E", 50))),
    *(event(phase, "async", time, id=3, cat="net") for phase, time in (("b", 5), ("n", 6), ("e", 70))),
    event("C", "queue", 9, args={"length": 3}),
]
ENVELOPE = {"distributedInfo": {"rank": 1, "world_size": 2}, "baseTimeNanoseconds": 10**18}
TEXTS = {
    "trace": [trace_text(EVENTS), trace_text(EVENTS, 1, **ENVELOPE)],
    "report": [
        reports.delimited(reports.TASKS),
        reports.ruled(reports.TASKS),
        reports.UARCH,
        reports.SUMMARY,
    ],
}


def damage_text(data, chance):
    tokens = TOKEN.findall(data) or [b""]
    values = [index for index, token in enumerate(tokens) if len(token) > 1 or token.isalnum()] or [0]
    for _ in range(chance.choice([1, 1, 2, 5])):
        index = chance.choice(values) if chance.random() < 0.8 else chance.randrange(len(tokens))
        tokens[index] = chance.choice(VALUES if chance.random() < 0.7 else tokens)
    return b"".join(tokens)


def damage_records(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 8])):
        size = chance.choice([1, 2, 4, 8])
        at = chance.randrange(len(data)) // size * size
        word = chance.choice([*WORDS, chance.getrandbits(64), chance.randrange(300)])
        data[at : at + size] = word.to_bytes(8, "little")[:size]
    return bytes(data)


def write_damaged(kind, run, chance):
    if kind == "capture":
        shutil.copytree(Path(__file__).with_name("released") / "capture-1", run)
        path = chance.choice(
            sorted(path for path in run.rglob("*") if path.is_file() and path.stat().st_size)
        )
        data = path.read_bytes()
    else:
        run.mkdir()
        path, data = (
            run / f"input.{'json' if kind == 'trace' else 'csv'}",
            chance.choice(TEXTS[kind]).encode(),
        )
    data = (damage_records if b"\0" in data else damage_text)(data, chance)
    path.write_bytes(data[: chance.randrange(len(data) + 1)] if chance.random() < 0.1 else data)


def read(path):
    for source in sources_at(path):
        for track in importers.read(source, lambda _: None).tracks:
            if hasattr(track.slices, "read"):
                track.slices.read(0, len(track.slices))


def use(path):
    run = tb_itt_plugin.load(path)
    run.top()
    run.top(by="shape")
    run.steps()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__.partition("\n")[0])
    parser.add_argument("kind", choices=["capture", *TEXTS])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0, help="that of the first input")
    parser.add_argument("--readers-only", action="store_true", help="skip ingest and the tables: much faster")
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    logging.disable(logging.WARNING)
    folder, end_s, places = (
        Path(tempfile.mkdtemp(prefix="tb-itt-fuzz-")),
        time.monotonic() + args.seconds,
        set(),
    )
    os.environ["TB_ITT_CACHE_DIR"] = str(folder / "cache")
    refused = 0
    for seed in itertools.takewhile(lambda _: time.monotonic() < end_s, itertools.count(args.seed)):
        run = folder / str(seed)
        write_damaged(args.kind, run, random.Random(seed))
        faulthandler.dump_traceback_later(HANG_S, exit=True)
        try:
            (read if args.readers_only else use)(run)
        except InputError:
            refused += 1
        except Exception as error:
            if (place := tuple(traceback.extract_tb(error.__traceback__)[-1])) not in places:
                places.add(place)
                print(run, "".join(traceback.format_exception(error, limit=-4)), sep="\n")
                continue
        shutil.rmtree(run)
        shutil.rmtree(folder / "cache", ignore_errors=True)
    print(f"{seed + 1 - args.seed} inputs, {refused} refused, {len(places)} kinds of crash")
    return bool(places)


if __name__ == "__main__":
    sys.exit(main())
