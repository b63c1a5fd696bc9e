"""A file that is cut or damaged anywhere gives what is whole, and says that something is wrong."""

import gzip
import json
import random
import zlib
from collections import Counter

import pytest

from tb_itt_plugin.importers.chrome.trace import read_trace
from tb_itt_plugin.model.notices import InputError
from tests.traces.synthetic import op

NAMES = ["aten::mm", "größe", 'a "b"', '}, {"ph": "X"', "c\\d]", "aten::add_"]
EVENTS = [
    op(
        name,
        100 + 20 * index,
        3.125 + index,
        args={"Ev Idx": index, **({"Input Dims": [[2], []]} if index % 2 else {})},
    )
    for index, name in enumerate(NAMES)
]
CALLS = [(each["name"], round(each["dur"] * 1000)) for each in EVENTS]


def laid_out(indent):
    """The file, and where each event starts and ends in it."""
    data, spans = b'{"schemaVersion": 1, "traceEvents": [\n', []
    for each in EVENTS:
        data += b",\n" if spans else b""
        text = json.dumps(each, indent=indent, ensure_ascii=False).encode()
        spans.append((len(data), len(data) + len(text)))
        data += text
    return data + b'\n], "traceName": "t"}', spans


def outcome(path):
    """The finished calls, and whether the user hears of trouble."""
    try:
        recording = read_trace(path, lambda fraction: None)
    except InputError:
        return Counter(), True
    calls, told = Counter(), any(notice.severity != "info" for notice in recording.notices)
    for track in recording.tracks:
        slices = track.slices
        told |= slices.unfinished.any()
        for label, length in zip(slices.label, slices.end_ns - slices.start_ns, strict=True):
            calls[recording.labels[label].name, length] += 1
    return calls, told


def whole_before(spans, size):
    return Counter(call for call, (_, end) in zip(CALLS, spans, strict=True) if end <= size)


@pytest.mark.parametrize("indent", [None, 1])
def test_a_cut_at_any_byte_keeps_exactly_the_complete_events(write, indent, any_block_size):
    data, spans = laid_out(indent)
    for size in range(len(data)):
        calls, told = outcome(write(data[:size]))
        assert calls == whole_before(spans, size), size
        assert told or size > data.rindex(b"]"), size


def test_a_gzip_cut_at_any_byte_keeps_all_that_can_be_unpacked(write, any_block_size):
    data, spans = laid_out(1)
    packed = gzip.compress(data, mtime=0)
    for size in range(len(packed)):
        unpacked = zlib.decompressobj(wbits=31).decompress(packed[:size])
        assert outcome(write(packed[:size])) == (whole_before(spans, len(unpacked)), True), size


def test_a_gzip_with_any_byte_changed_is_right_or_says_so(write, any_block_size):
    packed, generator = gzip.compress(laid_out(1)[0], mtime=0), random.Random(0)
    for position in range(len(packed)):
        damaged = bytearray(packed)
        damaged[position] ^= 1 << generator.randrange(8)
        calls, told = outcome(write(bytes(damaged)))
        assert told or calls == Counter(CALLS), position


@pytest.mark.parametrize("indent", [None, 1])
def test_damage_at_any_byte_costs_no_other_event_and_is_told(write, indent, any_block_size):
    data, spans = laid_out(indent)
    generator = random.Random(0)
    for position in range(spans[0][0], len(data)):
        new = generator.choice([b"", b"\0", b"\xff", b"x", *(bytes([mark]) for mark in b'"\\{}[],: \n')])
        damaged = data[:position] + new + data[position + 1 :]
        calls, told = outcome(write(damaged))
        untouched = Counter(
            call for call, span in zip(CALLS, spans, strict=True) if position not in range(*span)
        )
        assert not untouched - calls, (position, new)
        assert calls.total() <= len(CALLS), (position, new)
        # Damage that leaves valid JSON, such as a lost digit, cannot be told from a real trace.
        assert told or calls == Counter(CALLS) or is_json(damaged), (position, new)


@pytest.mark.parametrize("mark", ["[", "]", "{", "}", '"'])
def test_a_stray_mark_between_events_costs_none(write, mark, any_block_size):
    data, spans = laid_out(1)
    for start, _ in spans[1:]:
        assert outcome(write(data[:start] + mark.encode() + data[start:])) == (Counter(CALLS), True)


def test_a_stretch_of_zeros_or_noise_costs_no_event_outside_it(write, any_block_size):
    data, spans = laid_out(1)
    generator = random.Random(0)
    for _ in range(300):
        start, size = generator.randrange(spans[0][0], spans[-1][1]), generator.randrange(8, 300)
        noise = generator.choice([bytes, generator.randbytes])(size)
        calls, told = outcome(write(data[:start] + noise + data[start + size :]))
        outside = [end <= start or begin >= start + size for begin, end in spans]
        assert not Counter(call for call, whole in zip(CALLS, outside, strict=True) if whole) - calls, (
            start,
            noise,
        )
        assert told, (start, noise)


def is_json(data):
    try:
        json.loads(data)
    except ValueError:
        return False
    return True
