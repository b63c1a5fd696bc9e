"""Fills a report, the most wanted first, until its size is used up. docs/sharing.md gives the order."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.export import page, questions
from tb_itt_plugin.export.answers import ExportedRuns
from tb_itt_plugin.export.contents import Contents
from tb_itt_plugin.export.privacy import Scrubber
from tb_itt_plugin.export.questions import Keys, ask, only
from tb_itt_plugin.model.dashboards import Dashboard
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.quantities import quantity
from tb_itt_plugin.model.sources import Progress
from tb_itt_plugin.model.spans import Span

DEFAULT_BYTES = 10_000_000
_ALL_SLICES_UP_TO = 30_000
_ROWS_WITH_FUNCTIONS = 12


class Report:
    """Of the runs that are open, and those that `link` and the dashboard name. It opens on `link`."""

    def __init__(self, runs: ExportedRuns, link: Keys, dashboard: Dashboard | None, max_bytes: int) -> None:
        self._runs, self._dashboard, self._max_bytes = runs, dashboard, max_bytes
        panels = dashboard.panels if dashboard else []
        self._links = [link, *({key: str(value) for key, value in own.link.items()} for own in panels)]
        self._missing: set[str] = set()
        for keys in (keys for link in self._links for keys in questions.runs_of(link)):
            try:
                runs.open(keys)
            except InputError:
                self._missing.add(keys["run"])
        self._wholes = [
            (timeline, runs.as_the_page_asks({"run": name, "launch": str(launch)}))
            for (name, launch), timeline in runs.timelines.items()
        ]
        self._scrubber = Scrubber(None if runs.keep_private else [own.run for own, _ in self._wholes])
        self._contents = Contents(runs)

    def build(self, progress: Progress = lambda _: None) -> tuple[bytes, list[Notice]]:
        contents = self._contents
        for timeline, whole in self._wholes:
            contents.add_answers("main views", questions.about_selection(timeline.run, whole))
        main_parts = len(contents.parts)
        contents.room_bytes = self._max_bytes - len(self._fitted_page(main_parts))
        inner_pairs = [pair for own, whole in self._wholes for pair in questions.inner_pairs(own.run, whole)]
        stages: list[Callable[[], None]] = [
            self._add_links,
            self._add_timelines,
            partial(self._add_comparisons, questions.run_pairs([whole for _, whole in self._wholes])),
            partial(self._add_steps, by_epoch=False),
            partial(self._add_selections, crossed=False),
            partial(self._add_steps, by_epoch=True),
            partial(self._add_comparisons, inner_pairs),
            self._add_functions,
            partial(self._add_selections, crossed=True),
        ]
        for done, stage in enumerate(stages, 1):
            progress(done / (len(stages) + 1))
            stage()
        return self._fitted_page(main_parts), self._notices()

    def _fitted_page(self, main_parts: int) -> bytes:
        """The last part overdraws the room, and the parts' sizes are only estimates."""
        while (excess_bytes := len(html := self._page()) - self._max_bytes) > 0:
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
            if "run" not in link or link["run"] in self._missing:
                continue
            timeline = self._runs.open(link)
            self._contents.add_answers("pinned views", questions.about_link(timeline.run, link))
            if "base_run" in link:
                self._add_compared_steps(only(link, *questions.SELECTION_KEYS, prefix="base_"), link)
            with suppress(KeyError, IndexError, ValueError):
                start_ns = int(link["slice"].split(":")[2])
                self._contents.add_span(timeline, Span(start_ns, start_ns + 1))
            with suppress(KeyError, ValueError):
                span = Span(max(int(link["from"]), 0), min(int(link["to"]), timeline.whole.end_ns))
                self._contents.add_span(timeline, span)

    def _add_comparisons(self, pairs: Sequence[tuple[Keys, Keys]]) -> None:
        for pair in pairs:
            self._contents.add_answers("comparisons", questions.about_pair(*pair))
            self._add_compared_steps(*pair)

    def _add_compared_steps(self, first: Keys, second: Keys) -> None:
        keys = questions.pair_keys(first, only(second, *questions.SELECTION_KEYS))
        if comparison := self._answer("compare", keys):
            for steps in filter(None, (own["steps"] for own in [comparison, *comparison["causes"][:3]])):
                self._contents.add_span(self._runs.open(first), Span(**steps["before"]))
                self._contents.add_span(self._runs.open(second), Span(**steps["after"]))

    def _add_steps(self, by_epoch: bool) -> None:
        for timeline, whole in self._wholes:
            for phase in self._answer("overview", whole)["phases"]:
                for statistics in phase["epochs"] if by_epoch else [phase]:
                    for span in filter(None, (statistics["typical"], statistics["slowest"])):
                        self._contents.add_span(timeline, Span(**span))
            for finding in () if by_epoch else self._answer("advice", whole)["findings"]:
                if "from" in (link := finding["link"]):
                    self._contents.add_span(timeline, Span(link["from"], link["to"]))

    def _add_selections(self, crossed: bool) -> None:
        """The runs take turns, so that the first does not use up the room."""
        turns = [
            (turn, timeline.run, selection)
            for timeline, whole in self._wholes
            for turn, selection in enumerate(questions.narrowings(timeline.run, whole, crossed))
        ]
        for _, run, selection in sorted(turns, key=lambda own: own[0]):
            self._contents.add_answers("epochs, phases or ranks", questions.about_selection(run, selection))

    def _add_functions(self) -> None:
        for _, whole in self._wholes:
            rows = self._answer("hardware", whole | {"by": "op"}).get("rows", [])[:_ROWS_WITH_FUNCTIONS]
            asked = [ask("functions", whole, {"task": row["name"]}) for row in rows]
            self._contents.add_answers("lists of an op's functions", asked)

    def _answer(self, name: str, keys: Keys) -> Any:
        return self._contents.answers.get(ask(name, self._runs.as_the_page_asks(keys))) or {}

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
        if self._missing:
            text = f"Some panels are of runs that were not exported: {', '.join(sorted(self._missing))}."
            notices.append(Notice("report-lacks-runs", text))
        return notices

    def _page(self) -> bytes:
        answers = self._contents.answers.items()
        contents = {
            "runs": [{"name": name, "launch": launch} for name, launch in self._runs.launches.items()],
            "answers": [[asked.name, dict(asked.keys), own] for asked, own in answers if own is not None],
            "timelines": [timeline.answer() for timeline, _ in self._wholes],
            "link": self._links[0],
            "dashboard": self._dashboard,
            "notices": self._notices(),
        }
        return page.html(to_json(self._scrubber.value(msgspec.json.decode(to_json(contents)))))
