"""Chooses what goes into a report, the most wanted first, until its size is used up."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.api.queries import QUERIES
from tb_itt_plugin.api.request import Request
from tb_itt_plugin.export import page
from tb_itt_plugin.export.privacy import Scrubber
from tb_itt_plugin.export.questions import (
    Keys,
    Question,
    about_link,
    about_pair,
    about_selection,
    ask,
    inner_pairs,
    narrowings,
    only,
    run_pairs,
)
from tb_itt_plugin.export.timeline import ExportedTimeline, packed
from tb_itt_plugin.model.dashboards import Dashboard
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.quantities import quantity
from tb_itt_plugin.model.sources import Progress
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.run import Run, RunFolder
from tb_itt_plugin.runs.tracks import tracks_by_id

DEFAULT_BYTES = 10_000_000
_ALL_SLICES_UP_TO = 30_000
_ROWS_WITH_FUNCTIONS = 12
# Past this many that did not fit, nothing more of that kind is tried.
_MISSES = 3
# About half of an answer's time is spent in the database, outside the GIL.
_THREADS = 3


@dataclass
class Order:
    runs: Sequence[Keys]  # Each has `run`, and perhaps `launch`.
    open_folder: Callable[[str], RunFolder]
    loss: Callable[[Run], object]
    link: Keys  # The view that the report opens with.
    dashboard: Dashboard | None = None
    max_bytes: int = DEFAULT_BYTES
    keep_private: bool = False


def build_report(order: Order, progress: Progress = lambda _: None) -> tuple[bytes, list[Notice]]:
    return _Report(order).build(progress)


class _Report:
    def __init__(self, order: Order) -> None:
        self._order = order
        panels = order.dashboard.panels if order.dashboard else []
        self._links = [
            order.link,
            *({key: str(value) for key, value in panel.link.items()} for panel in panels),
        ]
        self._launches: dict[str, int] = {}  # That a run's name stands for when no launch is given.
        self._runs: dict[tuple[str, int], Run] = {}
        self._gone: set[str] = set()
        for keys in order.runs:
            self._open(keys)
        for link in self._links:
            for keys in (link, only(link, "run", "launch", prefix="base_"), *_trend_runs(link)):
                try:
                    self._open(keys) if "run" in keys else None
                except InputError:
                    self._gone.add(keys["run"])
        self._scrubber = Scrubber(None if order.keep_private else self._runs.values())
        self._timelines = {key: ExportedTimeline(run) for key, run in self._runs.items()}
        self._answers: dict[Question, Any] = {}
        self._failed: set[Question] = set()
        # Base64 takes four bytes for three.
        self._room_bytes = (order.max_bytes - len(page.html(b""))) * 3 // 4 - 4000 - _size(order.dashboard)
        self._left_out: Counter[str] = Counter()

    def build(self, progress: Progress) -> tuple[bytes, list[Notice]]:
        wholes = {key: self._normal({"run": key[0], "launch": str(key[1])}) for key in self._runs}
        for key, whole in wholes.items():
            self._add_essentials(key, whole)
        for link in self._links:
            self._add_link(link)
        single, crossed = {}, {}
        for key, whole in wholes.items():
            single[key], crossed[key] = narrowings(self._runs[key], whole)
        pairs = run_pairs(list(wholes.values()))
        inner = [pair for key, whole in wholes.items() for pair in inner_pairs(self._runs[key], whole)]
        stages: list[Callable[[], None]] = [
            lambda: self._add_all("comparisons", (about_pair(*pair) for pair in pairs)),
            lambda: self._add_steps(by_epoch=False),
            lambda: self._add_selections(single),
            lambda: self._add_steps(by_epoch=True),
            lambda: self._add_all("comparisons", (about_pair(*pair) for pair in inner)),
            lambda: self._add_all("lists of an op's functions", map(self._about_functions, wholes.values())),
            lambda: self._add_selections(crossed),
        ]
        for done, stage in enumerate(stages, 1):
            progress(done / (len(stages) + 1))
            stage()
        notices = self._notices()
        html = page.html(to_json(self._contents(notices)))
        if len(html) > self._order.max_bytes:
            raise self._too_small(len(html))
        return html, notices

    def _open(self, keys: Keys) -> Run:
        run = Request(keys, self._order.open_folder).run()
        self._launches.setdefault(keys["run"], run.launch)
        return self._runs.setdefault((keys["run"], run.launch), run)

    def _normal(self, keys: Keys) -> Keys:
        """Without a launch that goes without saying, as the page asks."""
        return {
            key: value
            for key, value in keys.items()
            if not (
                key.endswith("launch") and value == str(self._launches.get(keys.get(key[:-6] + "run", "")))
            )
        }

    def _key(self, keys: Keys) -> tuple[str, int]:
        return keys["run"], int(keys.get("launch", self._launches[keys["run"]]))

    def _answer(self, question: Question) -> Any:
        keys = dict(question.keys)
        for prefix in ("", "base_"):
            if keys.get(f"{prefix}run") in self._launches:
                keys.setdefault(f"{prefix}launch", str(self._launches[keys[f"{prefix}run"]]))
        request = Request(keys, self._order.open_folder)
        if question.name == "loss":
            return {"curves": self._order.loss(request.run())}
        answer = msgspec.json.decode(to_json(QUERIES[question.name](request)))
        if question.name == "run":
            private = request.run().private if self._scrubber.is_on else ()
            answer["setup"] = [fact for fact in answer["setup"] if fact["label"] not in private]
            answer["launches"] = [
                own for own in answer["launches"] if (keys["run"], own["launch"]) in self._runs
            ]
            answer["growing"] = False
        return answer

    def _add(self, questions: Iterable[Question]) -> bool:
        """All or none, so that a view is never half there."""
        asked = {ask(each.name, self._normal(dict(each.keys))) for each in questions}
        with ThreadPoolExecutor(_THREADS) as pool:
            answers = {
                question: pool.submit(self._answer, question)
                for question in sorted(asked - self._answers.keys() - self._failed)
            }
        fresh = {}
        for question, answer in answers.items():
            try:
                fresh[question] = answer.result()
            except InputError:  # Such as runs with nothing to compare.
                self._failed.add(question)
        if not self._spend(_size(list(fresh.items()))):
            return False
        self._answers |= fresh
        for question, answer in fresh.items():
            if question.name == "compare":
                self._add_compared_steps(dict(question.keys), answer)
        return True

    def _spend(self, size_bytes: int) -> bool:
        fits = size_bytes <= self._room_bytes
        self._room_bytes -= size_bytes * fits
        return fits

    def _add_all(self, what: str, groups: Iterable[Iterable[Question]]) -> None:
        for questions in groups:
            if self._left_out[what] >= _MISSES or not self._add(questions):
                self._left_out[what] += 1

    def _add_essentials(self, key: tuple[str, int], whole: Keys) -> None:
        run, timeline = self._runs[key], self._timelines[key]
        count = sum(track.slices for track in tracks_by_id(run).values())
        timeline.add(timeline.coarse(timeline.whole, 128))
        # Names, steps and counters come with the first slices.
        size_bytes = _size(timeline.answer())
        if not (self._spend(size_bytes) and self._add(about_selection(run, whole))):
            raise self._too_small(None)
        if count <= _ALL_SLICES_UP_TO:
            self._add_span(key, timeline.whole)
        if not timeline.has(timeline.whole):
            self._add_coarse(timeline, timeline.whole)

    def _add_link(self, link: Keys) -> None:
        if link.get("run") not in self._launches:
            return
        key = self._key(link)
        others = [ask("trends", keys) for keys in _trend_runs(link)]
        self._add_all("pinned views", [[*about_link(self._runs[key], link), *others]])
        with suppress(KeyError, ValueError):
            start_ns = int(link["slice"].split(":")[2])
            self._add_span(key, Span(start_ns, start_ns + 1))
        with suppress(KeyError, ValueError):
            self._add_span(
                key, Span(max(int(link["from"]), 0), min(int(link["to"]), self._runs[key].duration_ns + 1))
            )

    def _add_selections(self, selections: dict[tuple[str, int], list[Keys]]) -> None:
        turns = sorted((turn, key, own) for key, owns in selections.items() for turn, own in enumerate(owns))
        self._add_all(
            "epochs, phases or ranks", (about_selection(self._runs[key], own) for _, key, own in turns)
        )

    def _about_functions(self, whole: Keys) -> list[Question]:
        rows = self._answers.get(ask("hardware", whole, {"by": "op"}), {}).get("rows", [])
        return [ask("functions", whole, {"task": row["name"]}) for row in rows[:_ROWS_WITH_FUNCTIONS]]

    def _add_steps(self, by_epoch: bool) -> None:
        for key in self._runs:
            whole = self._normal({"run": key[0], "launch": str(key[1])})
            for phase in self._answers[ask("overview", whole)]["phases"]:
                for statistics in phase["epochs"] if by_epoch else [phase]:
                    for span in filter(None, (statistics["typical"], statistics["slowest"])):
                        self._add_span(key, Span(**span))
            for finding in self._answers[ask("advice", whole)]["findings"]:
                if "from" in finding["link"]:
                    self._add_span(key, Span(finding["link"]["from"], finding["link"]["to"]))

    def _add_compared_steps(self, keys: Keys, comparison: dict[str, Any]) -> None:
        for steps in filter(
            None, [comparison["steps"], *(cause["steps"] for cause in comparison["causes"][:3])]
        ):
            self._add_span(self._key(only(keys, "run", "launch", prefix="base_")), Span(**steps["before"]))
            self._add_span(self._key(keys), Span(**steps["after"]))

    def _add_span(self, key: tuple[str, int], span: Span) -> None:
        timeline, what = self._timelines[key], "stretches of the timeline in full"
        if timeline.has(span) or span.end_ns <= span.start_ns:
            return
        slices = timeline.full(span) if self._left_out[what] < _MISSES or self._room_bytes > 1e6 else None
        if slices is not None and self._spend(_slices_size(slices)):
            timeline.add(slices, span)
            return
        self._left_out[what] += 1
        if self._room_bytes > 1e5:
            self._add_coarse(timeline, span)

    def _add_coarse(self, timeline: ExportedTimeline, span: Span) -> None:
        slices = timeline.coarse(span)
        if self._spend(_slices_size(slices)):
            timeline.add(slices)

    def _notices(self) -> list[Notice]:
        notices = []
        if any(not timeline.has(timeline.whole) for timeline in self._timelines.values()):
            text = (
                "In this report the timeline has every slice of the typical, slowest and pinned steps, and only the "
                "longest slices elsewhere. Its search finds those that it has."
            )
            notices.append(Notice("report-timeline", text, "info"))
        if lacking := [f"{count:,} {what}" for what, count in self._left_out.items() if count]:
            size = quantity(self._order.max_bytes, "bytes")
            text = f"To stay within {size}, the report leaves out {'; '.join(lacking)}. `--max-size` allows more."
            notices.append(Notice("report-cut", text))
        if self._gone:
            text = f"Some panels are of runs that were not exported: {', '.join(sorted(self._gone))}."
            notices.append(Notice("report-lacks-runs", text))
        return notices

    def _contents(self, notices: list[Notice]) -> Any:
        answers = [[question.name, dict(question.keys), answer] for question, answer in self._answers.items()]
        contents = {
            "runs": [{"name": name, "launch": launch} for name, launch in self._launches.items()],
            "answers": answers,
            "timelines": [
                {"run": key[0], "launch": key[1], **own.answer()} for key, own in self._timelines.items()
            ],
            "link": self._order.link,
            "dashboard": self._order.dashboard,
            "notices": notices,
        }
        return self._scrubber.value(msgspec.json.decode(to_json(contents)))

    def _too_small(self, size_bytes: int | None) -> InputError:
        needed = f": they take {quantity(size_bytes, 'bytes')}" if size_bytes else ""
        size = quantity(self._order.max_bytes, "bytes")
        return InputError(
            f"{size} cannot hold even the runs' main views{needed}. Raise --max-size, or export fewer runs."
        )


def _trend_runs(link: Keys) -> list[Keys]:
    return [{"run": name} for name in link.get("trend_runs", "").split("\n") if name]


def _size(value: object) -> int:
    return len(page.compressed(to_json(value), 3))


def _slices_size(slices: Any) -> int:
    """With an allowance for the names and facts that they bring."""
    return _size(packed(slices)) + 40 * len(set(slices["node"].tolist()))
