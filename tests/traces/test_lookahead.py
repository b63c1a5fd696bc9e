"""A trace reads the same whether or not other threads digest its pieces ahead."""

import pytest

from tb_itt_plugin.importers.chrome import blocks, lookahead, trace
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
def test_looking_ahead_changes_nothing(write, monkeypatch, kind):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)
    ahead = Top(write(TRACES[kind], "ahead/trace.json"))
    monkeypatch.setattr(trace, "pieces_of", lambda own: (lookahead.Piece(block) for block in own))

    assert vars(ahead) == vars(Top(write(TRACES[kind], "alone/trace.json")))


def test_pieces_keep_the_text_and_all_but_the_outer_ones_come_digested():
    text = REGULAR.encode()
    pieces = list(lookahead.pieces_of(text[at : at + 2000] for at in range(0, len(text), 2000)))

    assert b"".join(piece.text for piece in pieces) == text
    assert [piece.events.result().events for piece in pieces[1:-2]] == [
        piece.text.count(b'"ph"') for piece in pieces[1:-2]
    ]
