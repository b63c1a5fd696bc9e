"""Fills a report, the most wanted first, until its size is used up. docs/sharing.md gives the order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from typing import Any

from tb_itt_plugin.export import questions
from tb_itt_plugin.export.ahead import Ahead
from tb_itt_plugin.export.answers import ExportedRuns, keys_of
from tb_itt_plugin.export.contents import Contents
from tb_itt_plugin.export.links import Keys, only
from tb_itt_plugin.export.questions import Question, ask
from tb_itt_plugin.model.dashboards import Dashboard
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.sources import Progress
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.run import Run

DEFAULT_BYTES = 10_000_000
_ALL_SLICES_UP_TO = 30_000
_ROWS_WITH_FUNCTIONS = 12
_MOST_AHEAD = 50
# They share little with the tables of calls, so the second process repeats little of the first's work.
_AHEAD = (
    "compare",
    "compare_flame",
    "advice",
    "memory",
    "trends",
    "tree",
    "python_flame",
    "python_parts",
    "functions",
)
_TABLES_AHEAD = ("function", "python", "step", "thread")

_Pairs = Sequence[tuple[Keys, Keys]]


def links_of(link: Keys, dashboard: Dashboard | None) -> list[Keys]:
    return [link, *(panel.keys for panel in (dashboard.panels if dashboard else []))]


class Report:
    """It opens on `link`."""

    def __init__(self, runs: ExportedRuns, link: Keys, dashboard: Dashboard | None, max_bytes: int) -> None:
        self._runs, self._max_bytes = runs, max_bytes
        self._dashboard = dashboard and dashboard.with_links(runs.pinned)
        self._links = links_of(runs.pinned(link), self._dashboard)
        self._wholes = [(timeline, keys_of(timeline.run)) for timeline in runs.timelines.values()]
        self._ahead = Ahead(runs.answer)
        self._contents = Contents(self._ahead.answer)

    def build(self, progress: Progress = lambda _: None) -> tuple[bytes, list[Notice]]:
        with closing(self._ahead), closing(self._contents.page):
            return self._filled(progress)

    def _filled(self, progress: Progress) -> tuple[bytes, list[Notice]]:
        contents = self._contents
        run_pairs = questions.run_pairs([whole for _, whole in self._wholes])
        inner_pairs = [pair for own, whole in self._wholes for pair in questions.inner_pairs(own.run, whole)]
        self._ahead.start(self._expected(run_pairs, inner_pairs))
        for timeline, whole in self._wholes:
            contents.add_answers("main views", questions.about_selection(timeline.run, whole))
        contents.add_answers("main views", [ask("history")])
        main_parts = len(contents.parts)
        contents.room_bytes = self._max_bytes - len(self._fitted_page(main_parts))
        stages: list[Callable[[], None]] = [
            self._add_links,
            self._add_timelines,
            partial(self._add_comparisons, run_pairs),
            partial(self._add_steps, by_epoch=False),
            partial(self._add_selections, crossed=False),
            self._add_slow_steps,
            partial(self._add_steps, by_epoch=True),
            partial(self._add_comparisons, inner_pairs),
            self._add_functions,
            partial(self._add_selections, crossed=True),
            self._add_open_flames,
        ]
        for done, stage in enumerate(stages, 1):
            progress(done / (len(stages) + 1))
            stage()
        return self._fitted_page(main_parts), self._notices()

    def _expected(self, run_pairs: _Pairs, inner_pairs: _Pairs) -> Iterator[Question]:
        kinds = [(questions.about_selection(timeline.run, whole) for timeline, whole in self._wholes)]
        for pairs, crossed in ((run_pairs, False), (inner_pairs, True)):
            kinds.append(questions.about_pair(*pair) for pair in pairs)
            kinds.append(questions.about_selection(*own) for own in self._selections(crossed))
        asked = (own for parts in kinds for part in islice(parts, _MOST_AHEAD) for own in part)
        yield from (own for own in asked if own.name in _AHEAD or dict(own.keys).get("by") in _TABLES_AHEAD)

    def _fitted_page(self, main_parts: int) -> bytes:
        """The last part overdraws the room, and the parts' sizes are only estimates."""
        while (excess_bytes := len(html := self._contents.html(self._rest())) - self._max_bytes) > 0:
            if len(self._contents.parts) == main_parts:
                raise InputError(
                    f"{quantity(self._max_bytes, 'bytes')} cannot hold even the runs' main views: they take "
                    f"{quantity(len(html), 'bytes')}. Raise --max-size, or export fewer runs."
                )
            while excess_bytes > 0 and len(self._contents.parts) > main_parts:
                excess_bytes -= self._contents.drop_last()
        return html

    def _add_timelines(self) -> None:
        for timeline, _ in self._wholes:
            self._contents.add_span(timeline, timeline.whole, _ALL_SLICES_UP_TO)

    def _add_links(self) -> None:
        for link in self._links:
            if "run" not in link or not self._runs.has_runs_of(only(link, "run", "launch")):
                continue
            timeline = self._runs.timeline(link)
            self._contents.add_answers("pinned views", questions.about_link(timeline.run, link))
            if "base_run" in link:
                self._add_compared_steps(only(link, *questions.SELECTION_KEYS, prefix="base_"), link)
            with suppress(KeyError, IndexError, ValueError):
                start_ns = int(link["slice"].split(":")[2])
                self._contents.add_span(timeline, Span(start_ns, start_ns + 1))
            with suppress(KeyError, ValueError):
                span = Span(max(int(link["from"]), 0), min(int(link["to"]), timeline.whole.end_ns))
                self._contents.add_span(timeline, span)

    def _add_comparisons(self, pairs: _Pairs) -> None:
        for pair in pairs:
            self._contents.add_answers("comparisons", questions.about_pair(*pair))
            self._add_compared_steps(*pair)

    def _add_compared_steps(self, first: Keys, second: Keys) -> None:
        keys = questions.pair_keys(first, only(second, *questions.SELECTION_KEYS))
        if comparison := self._answer("compare", keys):
            for steps in filter(None, (own["steps"] for own in [comparison, *comparison["causes"][:3]])):
                self._contents.add_span(self._runs.timeline(first), Span(**steps["before"]))
                self._contents.add_span(self._runs.timeline(second), Span(**steps["after"]))

    def _add_steps(self, by_epoch: bool) -> None:
        for timeline, whole in self._wholes:
            for phase in self._answer("overview", whole)["phases"]:
                for statistics in phase["epochs"] if by_epoch else [phase]:
                    for span in filter(None, (statistics["typical"], statistics["slowest"])):
                        self._contents.add_span(timeline, Span(**span))
            for finding in () if by_epoch else self._answer("advice", whole)["findings"]:
                if "from" in (link := finding["link"]):
                    self._contents.add_span(timeline, Span(link["from"], link["to"]))

    def _add_slow_steps(self) -> None:
        for timeline, whole in self._wholes:
            for phase in self._answer("overview", whole)["phases"]:
                has_ranks = len(set(phase["series"]["rank"])) > 1
                for place, slow in enumerate(phase["slowest_steps"]):
                    keys = whole | {"phase": phase["phase"], "step": str(slow["step"])}
                    keys |= {"rank": str(slow["rank"])} if has_ranks else {}
                    self._contents.add_answers("slow steps' tables", questions.about_step(timeline.run, keys))
                    if place == 0:
                        rest = {key: value for key, value in keys.items() if key != "step"}
                        self._contents.add_answers("comparisons of steps", questions.about_pair(rest, keys))

    def _selections(self, crossed: bool) -> list[tuple[Run, Keys]]:
        """The runs take turns, so that the first does not use up the room."""
        turns = [
            (turn, timeline.run, selection)
            for timeline, whole in self._wholes
            for turn, selection in enumerate(questions.narrowings(timeline.run, whole, crossed))
        ]
        return [(run, selection) for _, run, selection in sorted(turns, key=lambda own: own[0])]

    def _add_selections(self, crossed: bool) -> None:
        for run, selection in self._selections(crossed):
            self._contents.add_answers("epochs, phases or ranks", questions.about_selection(run, selection))

    def _add_functions(self) -> None:
        for _, whole in self._wholes:
            rows = self._answer("hardware", whole | {"by": "op"}).get("rows", [])[:_ROWS_WITH_FUNCTIONS]
            asked = [ask("functions", whole, {"task": row["name"]}) for row in rows]
            self._contents.add_answers("lists of an op's functions", asked)

    def _add_open_flames(self) -> None:
        for folded in [asked for asked in self._contents.asked if asked.name == "python_flame"]:
            opened = ask(folded.name, dict(folded.keys), {"libraries": "open"})
            self._contents.add_answers("flame graphs with every frame", [opened])

    def _answer(self, name: str, keys: Keys) -> Any:
        return self._contents.answer(ask(name, keys))

    def _notices(self) -> list[Notice]:
        notices = []
        if any(not timeline.has(timeline.whole) for timeline, _ in self._wholes):
            text = (
                "In this report the timeline has every slice of the typical, slowest and pinned steps, as far as they "
                "fit, and only the longest slices elsewhere. Its search finds those that it has."
            )
            notices.append(Notice("report-timeline", text, "info"))
        if lacking := [f"{count:,} {kind}" for kind, count in self._contents.left_out.items() if count]:
            size = quantity(self._max_bytes, "bytes")
            text = f"To stay within {size}, the report leaves out {'; '.join(lacking)}. `--max-size` allows more."
            notices.append(Notice("report-cut", text))
        if missing := ", ".join(sorted(self._runs.missing)):
            text = f"Some panels are of runs or launches that were not exported: {missing}."
            notices.append(Notice("report-lacks-runs", text))
        return notices

    def _rest(self) -> dict[str, Any]:
        """All but the answers."""
        return {
            "runs": [{"name": name, "launch": launch} for name, launch in self._runs.timelines],
            "timelines": [timeline.answer() for timeline, _ in self._wholes],
            "link": self._links[0],
            "dashboard": self._dashboard,
            "notices": self._notices(),
        }
