"""Decoding one event of each template gives just what decoding them all gives."""

import random
import subprocess
from pathlib import Path

import msgspec

from tb_itt_plugin.importers.chrome.decoding import scanner
from tb_itt_plugin.importers.chrome.decoding.batches import decode_batch
from tb_itt_plugin.importers.chrome.decoding.events import args_of
from tb_itt_plugin.importers.chrome.labels import BOOKKEEPING
from tests.fuzz import EVENTS, damage_text
from tests.traces.synthetic import event, op, trace_text

SPELLINGS = [b"01", b"1.", b"1.5", b"1.2345", b"1e3", b"-1", b"4500000000000000", b"9" * 19, b'"7"', b"null"]


def texts(count):
    """Events that recur with other numbers, nearly all of them then damaged."""
    for seed in range(count):
        chance = random.Random(seed)
        events = list(EVENTS)
        for number in range(6):
            ids = {
                "External id": chance.randrange(99),
                "Sequence number": number,
                "Fwd thread id": number % 2,
            }
            time_us = round(chance.uniform(0, 10 ** chance.randrange(13)), 3)
            events += [op('a "ts": 1 \\', time_us, 0.125, args=ids), event("f", "flow", time_us, id=number)]
        text = trace_text(events, chance.choice([None, 1])).encode()
        text = text[text.index(b"[") + 1 : text.rindex(b"]")]
        if seed % 3 == 1:
            key = chance.choice([b'"dur": ', b'"id": ', b'"Sequence number": ', b'"ts": '])
            before, _, after = text.rpartition(key)
            text = before + key + chance.choice(SPELLINGS) + after.lstrip(b"0123456789.")
        yield damage_text(text, chance) if seed % 3 == 2 else text


def described(event):
    args = {key: value for key, value in args_of(event).items() if key not in BOOKKEEPING}
    return event.ph, event.name, event.cat, event.pid, event.tid, args


def outcome(read):
    try:
        batch = read()
    except (msgspec.DecodeError, UnicodeDecodeError):
        return "invalid"
    if batch is None:
        return None
    kinds = [described(example) for example in batch.complete.examples.values()]
    return (
        (batch.events, batch.unused, batch.start_ns.tolist(), batch.end_ns.tolist()),
        ([kinds[kind] for kind in batch.complete.example], batch.complete.sequence.tolist()),
        [(described(event), event.id, time_ns) for event, time_ns in batch.others],
    )


def test_it_agrees_with_the_decoder_or_leaves_the_events_to_it():
    for seed, text in enumerate(texts(450)):
        fast = outcome(lambda text=text: scanner.scan_batch(text, 0, len(text)))
        plain = outcome(lambda text=text: decode_batch(text))
        assert fast == plain or (fast is None and seed % 3), text


def test_the_sanitizers_find_nothing_wherever_the_text_is_cut(tmp_path):
    sources = [Path(__file__).with_name("scan_cuts.c"), scanner.LIBRARY.with_name("scanner.c")]
    flags = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["cc", *flags, *sources, "-o", tmp_path / "scan"], check=True)
    for number, text in enumerate(texts(9)):
        (tmp_path / f"{number}.json").write_bytes(text)

    scanned = subprocess.check_output(["setarch", "-R", tmp_path / "scan", *tmp_path.glob("*.json")])

    assert int(scanned) > 0
