"""The general format and torch's older and device traces, from made-up files."""

import gzip
import json

import numpy as np
import pytest

from tb_itt_plugin import importers, load
from tests.traces.commands import Top, error_of
from tests.traces.synthetic import annotation, complete, event, op, trace_text

NESTED = [complete("outer", 100, 50), complete("inner", 110, 20.5)]
LINES = [json.dumps(each) for each in NESTED]


def slices_of(path):
    """Name, start and length in microseconds."""
    return [(row.name, row.start_ns / 1e3, row.duration_ns / 1e3) for row in load(path).slices().itertuples()]


def read(path):
    return importers.read(importers.recognise(path), lambda fraction: None)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(trace_text(NESTED, indent=2).replace("\n", "\r\n"), id="crlf"),
        pytest.param(json.dumps(NESTED), id="bare-list"),
        pytest.param("[" + ",\n".join(LINES) + ",\n", id="unclosed-list"),
        pytest.param("[" + ",\n".join(LINES) + ",{}]", id="empty-last-event"),
        pytest.param('{"traceEvents": [' + ",".join(LINES) + ",],}", id="trailing-commas"),
        pytest.param("\n".join(LINES), id="one-a-line"),
        pytest.param(trace_text(NESTED[::-1]), id="child-first"),
        pytest.param(json.dumps({"traceEvents": NESTED}, sort_keys=True), id="sorted-keys"),
        pytest.param(
            trace_text([{key: str(value) for key, value in e.items()} for e in NESTED]), id="strings"
        ),
        pytest.param(trace_text(NESTED).encode("utf-8-sig"), id="byte-order-mark"),
        pytest.param(trace_text(NESTED).encode("utf-16"), id="utf-16"),
        pytest.param(gzip.compress(trace_text(NESTED).encode(), mtime=0), id="gzip"),
        pytest.param(
            b"".join(gzip.compress(f"{line}\n".encode(), mtime=0) for line in LINES), id="two-gzip-members"
        ),
    ],
)
def test_forms_of_one_trace_under_a_meaningless_name(write, content, any_block_size):
    top = Top(write(content, "download"))
    assert [(row["name"], row["total_s"], row["self_s"]) for row in top.rows] == [
        ("outer", 50e-6, 29.5e-6),
        ("inner", 20.5e-6, 20.5e-6),
    ]
    assert not top.notices


BEGIN_END = [event("B", "a", 0), event("B", "b", 1), event("E", "b", 3), event("E", "a", 9)]


@pytest.mark.parametrize(
    "events",
    [
        pytest.param(BEGIN_END, id="in-order"),
        pytest.param(BEGIN_END[::-1], id="reversed"),
        pytest.param([BEGIN_END[i] for i in (1, 2, 0, 3)], id="each-written-whole"),
        pytest.param([*BEGIN_END[:2], event("E", None, 3), event("E", None, 9)], id="nameless-ends"),
        pytest.param([BEGIN_END[0], complete("b", 1, 2), BEGIN_END[3]], id="mixed-with-complete"),
    ],
)
def test_begin_and_end_events(write, events):
    assert slices_of(write(events)) == [("a", 0, 9), ("b", 1, 2)]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 1, 2, 0), (1, 2, 0, 3)])
@pytest.mark.parametrize("last_name", ["outer", None])
def test_an_end_before_its_begin_at_the_same_time(write, order, last_name):
    events = [
        event("B", "outer", 0),
        event("E", "instant", 10),
        event("B", "instant", 10),
        event("E", last_name, 100),
    ]
    assert slices_of(write([events[at] for at in order])) == [("outer", 0, 100), ("instant", 10, 0)]


def test_an_end_closes_its_namesake_though_another_begins_at_the_same_time(write):
    events = [event(ph, "a", ts) for ph, ts in [("B", 0), ("E", 10), ("B", 10), ("E", 30)]]
    assert slices_of(write(events)) == [("a", 0, 10), ("a", 10, 20)]


def test_instants_that_torchs_python_exporter_gives_a_duration(write):
    def instant(name, ts, **args):
        return complete(name, ts, 5000, cat="cpu_instant_event", args=args)

    memory = [
        instant("[memory]", ts, Bytes=8, **{"Total Allocated": total})
        for ts, total in [(2, 8), (4, 16), (20, 8)]
    ]
    path = write([op("aten::empty", 0, 10), *memory, instant("[OutOfMemory]", 30)])
    [counter] = read(path).counters
    assert (list(counter.time_ns), list(counter.value)) == ([2000, 4000, 20_000], [8, 16, 8])
    assert slices_of(path) == [("aten::empty", 0, 10), ("[OutOfMemory]", 30, 0)]
    assert Top(path)["aten::empty"]["metrics"]["allocated_bytes"] == 16


@pytest.mark.parametrize(
    "last",
    ['{"ph": "X", "ts": }x', '{"ph": "X", "name": "cut', '{"ph": "X", "ts": 1', "oops", "[1, 2]", "tru"],
)
@pytest.mark.parametrize("end", ["]}", '\n], "distributedInfo": {"rank": 3}, "more": [[]]}\n'])
def test_a_whole_trace_with_a_bad_last_entry_is_not_called_truncated(write, last, end, any_block_size):
    recording = read(write('{"traceEvents": [' + ",".join([*LINES, last]) + end))
    assert {"outer", "inner"} <= {label.name for label in recording.labels}
    assert [notice.code for notice in recording.notices] in (["trace-unreadable-events"], ["trace-repaired"])
    assert recording.rank == (3 if "rank" in end else None)


def test_a_cut_that_looks_like_the_end_of_a_trace_is_truncated(write):
    text = '{"traceEvents": [' + LINES[0] + ', {"ph": "X", "args": {"Input Dims": [[2], []]}'
    assert list(Top(write(text)).notices) == ["trace-truncated"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_trace_is_found_however_much_stands_before_its_events(write, tmp_path, pack):
    write(pack(trace_text(NESTED, metadata={"notes": "word " * 500_000}).encode()), "download")
    assert Top(tmp_path).counts == {"outer": 1, "inner": 1}


def test_threads_pair_apart(write):
    events = [
        event("B", "a", 0),
        event("B", "a", 1, tid="io"),
        event("E", "a", 3),
        event("E", "a", 9, tid="io"),
    ]
    assert slices_of(write(events)) == [("a", 0, 3), ("a", 1, 8)]


def test_too_many_end_events(write):
    top = Top(write([event("E", "earlier", 0), *BEGIN_END]))
    assert top.counts == {"a": 1, "b": 1}
    assert "trace-unmatched-ends" in top.notices


def test_a_begin_that_never_ends_lasts_to_the_end(write):
    top = Top(write(BEGIN_END[:3]))
    assert top["a"]["total_s"] == 3e-6
    assert "unfinished-tasks" in top.notices


@pytest.mark.parametrize(("begin", "end"), ["be", "SF"])
def test_async_events_pair_by_id_and_have_no_self_time(write, begin, end):
    edges = [(begin, 0, "0x1"), (begin, 2, "0x2"), (end, 5, "0x1"), (end, 9, "0x2")]
    path = write([event(ph, "fetch", ts, tid=ts, cat="net", id=id_) for ph, ts, id_ in edges])
    assert slices_of(path) == [("fetch", 0, 5), ("fetch", 2, 7)]
    assert Top(path)["fetch"]["self_s"] is None


def test_ranges_that_do_not_nest_all_survive(write):
    path = write([complete("a", 0, 10), complete("b", 5, 10), complete("c", 8, 10)])
    assert slices_of(path) == [("a", 0, 10), ("b", 5, 10), ("c", 8, 10)]
    assert "ranges-do-not-nest" in Top(path).notices


def test_a_long_trace_nests_across_the_pieces_that_it_is_paired_in(write):
    events = [complete("all", 0, 10**6), complete("straddles", 399_993, 5)]
    for at in range(0, 400_000, 10):
        events += [complete("outer", at, 6), complete("inner", at + 1, 2)]
    top = Top(write(events))
    assert [top[name]["self_s"] for name in ("all", "outer", "inner", "straddles")] == [
        0.76,
        0.16,
        0.08,
        None,
    ]


def test_instants_are_marks(write):
    path = write([complete("a", 0, 10), event("i", "saved", 4, s="g"), event("I", "saved", 6)])
    assert slices_of(path) == [("a", 0, 10), ("saved", 4, 0), ("saved", 6, 0)]
    assert Top(path, "op").counts == {"a": 1}


def test_counters_are_sorted_and_text_is_a_gap(write):
    readings = [(3, {"hits": 5, "misses": "n/a"}), (1, {"hits": "2", "misses": 1})]
    recording = read(write([event("C", "cache", ts, args=args) for ts, args in readings]))
    hits, misses = recording.counters
    assert (hits.name, list(hits.time_ns), list(hits.value)) == ("cache: hits", [0, 2000], [2, 5])
    np.testing.assert_array_equal(misses.value, [1, np.nan])
    assert [notice.code for notice in recording.notices] == ["trace-counter-values"]


def test_unix_times_keep_their_nanoseconds(write):
    line = '{"ph": "X", "name": "a", "pid": 1, "tid": 1, "ts": 1700000000000000.%s, "dur": 0.002}'
    assert list(load(write(f"[{line % '001'}, {line % '004'}]")).slices()["start_ns"]) == [0, 3]


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (complete("bad", 0, -5), "trace-bad-times"),
        (complete("bad", None, 5), "trace-bad-times"),
        (complete("bad", 1e300, 5), "trace-bad-times"),
        (complete("bad", 10**400, 5), "trace-bad-times"),
        (complete("bad", "soon", 5), "trace-unreadable-events"),
        (event("Q", "bad", 0), "trace-unknown-phases"),
        (event("XX", "bad", 0), "trace-unknown-phases"),
        (event("s", "bad", 0), "trace-not-shown"),
        (7, "trace-unreadable-events"),
    ],
)
def test_what_is_skipped_is_told(write, bad, code):
    top = Top(write([NESTED[0], bad, NESTED[1]]))
    assert top.counts == {"outer": 1, "inner": 1}
    assert list(top.notices) == [code]


@pytest.mark.parametrize("value", ["N/A", "inf", "-nan", "", '"C:\\Users"', '"a "b" c"', "[1, 2,]"])
def test_invalid_values_in_args(write, value, any_block_size):
    text = trace_text([complete("outer", 100, 50, args={"v": "VALUE", "kept": 1}), NESTED[1]])
    recording = read(write(text.replace('"VALUE"', value)))
    assert {label.name: dict(label.notes).get("kept") for label in recording.labels} == {
        "outer": 1,
        "inner": None,
    }
    assert [notice.code for notice in recording.notices] == ["trace-repaired"]


def test_a_second_trace_in_the_file_is_told(write):
    assert "trace-trailing-data" in Top(write(trace_text(NESTED) * 2)).notices


def test_device_kernels_have_lanes_of_their_own_and_fall_into_steps(write):
    path = write(
        [
            annotation("train_step", 10, 100, pid=500, tid=500),
            op("aten::mm", 20, 10, pid=500, tid=500),
            complete("cudaLaunchKernel", 22, 4, cat="cuda_runtime", pid=500, tid=500),
            complete("sgemm", 30, 60, cat="kernel", pid=0, tid=7),
            complete("Memcpy HtoD", 40, 5, cat="gpu_memcpy", pid=0, tid=8),
            complete("train_step", 30, 60, cat="gpu_user_annotation", pid=0, tid=7),
        ]
    )
    assert [(track.kind, track.name) for track in read(path).tracks[1:]] == [
        ("device", "Stream 7"),
        ("device", "Stream 8"),
        ("async", "Ranges of Stream 7"),
    ]
    assert len(load(path).steps()) == 1
    top = Top(f"{path}@phase=train", "op")
    assert (top["sgemm"]["total_s"], top["aten::mm"]["self_s"]) == (60e-6, 6e-6)


def test_the_spelling_of_torch_1_8(write):
    def old(name, ts, dur, **args):
        return complete(name, 1621401187000000 + ts, dur, cat="Operator", pid=13721, tid="123", args=args)

    path = write(
        [
            old("ProfilerStep#5", 0, 100),
            old("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 5, 30),
            old("aten::mm", 50, 10, **{"Input dims": [[2, 3], [3, 4]]}),
        ]
    )
    assert load(path).steps()[["total_s", "wait_s"]].to_numpy().tolist() == [[100e-6, 30e-6]]
    assert Top(path, "shape")["aten::mm"]["metrics"]["shapes"] == "[2, 3], [3, 4]"


def test_ranks_that_ran_together_make_one_run(write, tmp_path):
    for rank in (0, 1):
        events = [annotation("ProfilerStep#0", 0, 100), op("aten::mm", 10, 20 + rank)]
        envelope = {"distributedInfo": {"rank": rank}, "baseTimeNanoseconds": 17 * 10**17}
        write(events, f"host_{9 - rank}.1.pt.trace.json", **envelope)
    assert list(load(tmp_path).steps()["rank"]) == [0, 1]
    assert Top(f"{tmp_path}@rank=1")["aten::mm"]["total_s"] == 21e-6


def test_an_unreadable_trace_leaves_the_others_open_and_other_json_is_passed_over(write, tmp_path):
    write(NESTED, "good.pt.trace.json")
    write("<html>", "bad.pt.trace.json")
    write('{"ph": 7.2, "name": "soil", "ts": 1}', "config.json")
    top = Top(tmp_path)
    assert top.counts == {"outer": 1, "inner": 1}
    assert list(top.notices) == ["unreadable-file"]
    assert top.notices["unreadable-file"].startswith("bad.pt.trace.json: ")


def test_a_trace_without_events_says_so(write):
    assert "holds no events" in error_of(write([]))
