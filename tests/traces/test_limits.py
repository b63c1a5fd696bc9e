"""Input past a limit is refused with the cause, and a big file is never held whole."""

import gzip
import json
import tracemalloc

import pytest

from tb_itt_plugin.importers.chrome import limits
from tb_itt_plugin.importers.chrome.decoding import blocks
from tb_itt_plugin.importers.chrome.trace import read_trace
from tb_itt_plugin.model.notices import InputError
from tests.traces.commands import Top, error_of
from tests.traces.synthetic import complete, event, op, trace_text


def test_gzip_that_expands_without_end_is_refused_near_its_start(write):
    spaces = gzip.compress(b" " * 2**24)
    fractions = []
    with pytest.raises(InputError, match="expands more than 250 times"):
        read_trace(write(gzip.compress(b'{"traceEvents": [') + spaces * 200), fractions.append)
    assert fractions[-1] < 0.05


def test_an_event_without_end(write):
    text = '{"traceEvents": [{"ph": "X", "name": "' + "x" * (2 * limits.MAX_EVENT_BYTES + 2**20)
    assert "Event 1 is longer than 16 MB" in error_of(write(text))


def test_args_nested_without_end(write):
    text = trace_text([complete("a", 0, 1, args="ARGS")]).replace('"ARGS"', "[" * 10**5 + "]" * 10**5)
    assert "nested hundreds of levels deep" in error_of(write(text))


@pytest.mark.parametrize(
    ("limit", "make", "cause"),
    [
        ("MAX_NAMES", lambda i: complete(f"task {i}", i, 1), "different event names"),
        ("MAX_TRACKS", lambda i: complete("task", i, 1, tid=i), "threads"),
        ("MAX_TRACKS", lambda i: event("C", f"counter {i}", i, args={"value": 1}), "counters"),
        ("MAX_OPEN_RANGES", lambda i: complete("task", i, 100), "ranges are open at once"),
    ],
)
def test_counts_at_the_limit_open_and_past_it_are_refused(write, monkeypatch, limit, make, cause):
    monkeypatch.setattr(limits, limit, 20)
    Top(write([make(i) for i in range(20)], "at.json"))
    assert f"20 {cause}" in error_of(write([make(i) for i in range(21)], "past.json"))


def test_a_file_of_other_things_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNREADABLE", 20)
    assert "not trace events" in error_of(write([{"loss": 1}] * 21))


def test_too_many_shapes_lose_no_call(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DETAILED_LABELS", 20)
    top = Top(write([op("aten::mm", i, 1, args={"Input Dims": [[i]]}) for i in range(50)]))
    assert (top["aten::mm"]["count"], top["aten::mm"]["total_s"]) == (50, 50e-6)
    assert "trace-shapes-thinned" in top.notices


@pytest.mark.parametrize("phases", ["X", "BE"])
def test_memory_grows_by_a_few_numbers_an_event_and_not_with_the_text(write, monkeypatch, phases):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 15)

    def peak_bytes(count):
        events = (event(ph, "x" * 400, 2 * i + j, dur=1) for i in range(count) for j, ph in enumerate(phases))
        path = write("\n".join(map(json.dumps, events)))
        tracemalloc.start()
        try:
            assert len(read_trace(path, lambda fraction: None).tracks[0].slices.label) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert (peak_bytes(12_000) - peak_bytes(4_000)) / 8_000 < 100 * len(phases)
