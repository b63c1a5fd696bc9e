"""What a report holds: parts that each go in whole or not at all, so that a view is never half there."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.export import page
from tb_itt_plugin.export.answers import ExportedRuns
from tb_itt_plugin.export.questions import Question
from tb_itt_plugin.export.timeline import ExportedTimeline, packed
from tb_itt_plugin.model.spans import Span

_STRETCHES = "stretches of the timeline"


class Answer:
    """As compressed JSON. As objects, the tables of a run with many names would take gigabytes."""

    def __init__(self, value: Any) -> None:
        text = to_json(value)
        self._size_bytes, self._packed = len(text), pa.compress(text, "zstd", asbytes=True)

    def json(self) -> bytes:
        return bytes(pa.decompress(self._packed, self._size_bytes, "zstd", asbytes=True))


class _Part(NamedTuple):
    kind: str  # In the plural, for the notice of what is left out.
    size_bytes: int
    questions: list[Question]
    timeline: ExportedTimeline | None = None  # That it added a stretch to.


class Contents:
    """Takes parts until the room is used up, and from then on only counts them."""

    def __init__(self, runs: ExportedRuns) -> None:
        self._runs = runs
        self.room_bytes = float("inf")
        self.answers: dict[Question, Answer | None] = {}
        self.parts: list[_Part] = []
        self.left_out: Counter[str] = Counter()

    def add_answers(self, kind: str, questions: Iterable[Question]) -> None:
        if (new := sorted(set(questions) - self.answers.keys())) and self._has_room(kind):
            answers = list(map(self._answer, new))
            self.answers.update(zip(new, answers, strict=True))
            texts = [to_json(new)], (own.json() for own in answers if own)
            self._add(_Part(kind, page.size_in_page(chain(*texts)), new))

    def add_span(self, timeline: ExportedTimeline, span: Span, most_slices: int = 150_000) -> None:
        if span.start_ns < span.end_ns and not timeline.has(span) and self._has_room(_STRETCHES):
            stretch = timeline.full(span, most_slices) or timeline.coarse(span)
            timeline.stretches.append(stretch)
            self._add(_Part(_STRETCHES, page.size_in_page([to_json(packed(stretch.slices))]), [], timeline))

    def drop_last(self) -> int:
        """Gives the room that this makes."""
        part = self.parts.pop()
        for question in part.questions:
            del self.answers[question]
        if part.timeline:
            part.timeline.stretches.pop()
        self.left_out[part.kind] += 1
        return part.size_bytes

    def _answer(self, question: Question) -> Answer | None:
        value = self._runs.answer(question)
        return None if value is None else Answer(value)

    def _add(self, part: _Part) -> None:
        self.room_bytes -= part.size_bytes
        self.parts.append(part)

    def _has_room(self, kind: str) -> bool:
        self.left_out[kind] += self.room_bytes <= 0
        return self.room_bytes > 0
