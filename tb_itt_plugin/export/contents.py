"""What a report holds: parts that each go in whole or not at all, so that a view is never half there."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.export import page
from tb_itt_plugin.export.ahead import Answering
from tb_itt_plugin.export.questions import Question
from tb_itt_plugin.export.timeline import ExportedTimeline, packed
from tb_itt_plugin.model.spans import Span

_STRETCHES = "stretches of the timeline"
_START = b'{"answers":['
# As far as zstd looks back for an estimate.
_SIZED_AT_ONCE = 2 << 20
# These tell what else is worth holding.
_READ_AGAIN = ("overview", "advice", "compare", "hardware")


class _Part(NamedTuple):
    kind: str  # In the plural, for the notice of what is left out.
    size_bytes: int
    start: int  # In the page's contents.
    questions: list[Question]
    timeline: ExportedTimeline | None = None  # That it added a stretch to.


def _turn(question: Question) -> tuple[object, ...]:
    """Those about one table come together, while it is remembered."""
    return dict(question.keys).get("by", "~"), question


class Contents:
    """Takes parts until the room is used up, and from then on only counts them."""

    def __init__(self, answer: Answering) -> None:
        self._answer = answer
        self.room_bytes = float("inf")
        self.asked: dict[Question, bytes | None] = {}
        self.parts: list[_Part] = []
        self.left_out: Counter[str] = Counter()
        self.page = page.Page()
        self.page.write(_START)

    def add_answers(self, kind: str, questions: Iterable[Question]) -> None:
        if not ((new := sorted(set(questions) - self.asked.keys(), key=_turn)) and self._has_room(kind)):
            return
        start, size_bytes, unsized = len(self.page), 0, list[bytes]()
        for question in new:
            answer = self._answer(question)
            self.asked[question] = answer if question.name in _READ_AGAIN else None
            if answer is not None:
                unsized.append(self._written(question, answer))
            if sum(map(len, unsized)) > _SIZED_AT_ONCE or question is new[-1]:
                size_bytes, unsized = size_bytes + page.size_in_page(b"".join(unsized)), []
        self._add(_Part(kind, size_bytes, start, new))

    def answer(self, question: Question) -> Any:
        """Empty if it has none."""
        return msgspec.json.decode(self.asked.get(question) or b"{}")

    def html(self, rest: dict[str, Any]) -> bytes:
        return self.page.html(b"]," + to_json(rest).removeprefix(b"{"))

    def add_span(self, timeline: ExportedTimeline, span: Span, most_slices: int = 150_000) -> None:
        if span.start_ns < span.end_ns and not timeline.has(span) and self._has_room(_STRETCHES):
            stretch = timeline.full(span, most_slices) or timeline.coarse(span)
            timeline.stretches.append(stretch)
            size_bytes = page.size_in_page(to_json(packed(stretch.slices)))
            self._add(_Part(_STRETCHES, size_bytes, len(self.page), [], timeline))

    def drop_last(self) -> int:
        """Gives the room that this makes."""
        part = self.parts.pop()
        for question in part.questions:
            del self.asked[question]
        self.page.truncate(part.start)
        if part.timeline:
            part.timeline.stretches.pop()
        self.left_out[part.kind] += 1
        return part.size_bytes

    def _written(self, question: Question, answer: bytes) -> bytes:
        self.page.write(b"," * (len(self.page) > len(_START)))
        self.page.write(text := to_json([question.name, dict(question.keys), msgspec.Raw(answer)]))
        return text

    def _add(self, part: _Part) -> None:
        self.room_bytes -= part.size_bytes
        self.parts.append(part)

    def _has_room(self, kind: str) -> bool:
        self.left_out[kind] += self.room_bytes <= 0
        return self.room_bytes > 0
