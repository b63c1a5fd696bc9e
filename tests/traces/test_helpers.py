"""A trace reads the same whether or not other processes decode parts of it."""

import os

import pytest

from tb_itt_plugin.importers.chrome import helpers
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
def test_helpers_change_nothing(write, monkeypatch, kind):
    alone = Top(write(TRACES[kind], "alone/trace.json"))
    taken, skip_ahead = [], helpers.Helpers.skip_ahead
    monkeypatch.setattr(helpers, "LEAST_PART_BYTES", 1000)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(3))
    monkeypatch.setattr(
        helpers.Helpers, "skip_ahead", lambda self: (taken.append(b) or b for b in skip_ahead(self))
    )
    helped = Top(write(TRACES[kind], "helped/trace.json"))

    assert vars(helped) == vars(alone)
    assert bool(taken) == (not kind.startswith("events"))
