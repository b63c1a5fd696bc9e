"""A trace reads the same wherever its blocks end."""

import pytest

from tb_itt_plugin.importers.chrome.decoding import blocks
from tests.traces.commands import Top
from tests.traces.synthetic import complete, event, op, trace_text

EVENTS = [
    own
    for n in range(600)
    for own in (
        event("B", "outer", 10 * n),
        op(f"aten::op{n % 7}", 10 * n + 1, 3),
        event("E", "outer", 10 * n + 8),
    )
]
REGULAR = trace_text(EVENTS, indent=1)
TRACES = {
    "regular": REGULAR,
    "damaged late": REGULAR.replace('"ts": 5001,', '"ts": 5001,,'),
    "cut short": REGULAR[:-3000],
    "events inside an event": trace_text(
        [*EVENTS[:9], complete("holder", 0, 1, args={"own": EVENTS}), *EVENTS[9:20]]
    ),
    "events after the list": trace_text(EVENTS[:30])[:-1] + ', "other": ' + REGULAR + "}",
}


@pytest.mark.parametrize("kind", TRACES)
def test_the_size_of_a_block_changes_nothing(write, monkeypatch, kind):
    whole = Top(write(TRACES[kind], "whole/trace.json"))
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)

    assert vars(Top(write(TRACES[kind], "cut/trace.json"))) == vars(whole)
