"""The runs of a report, and what the server would answer about them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from tb_itt_plugin.analysis.summary.history import history, launch_row
from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.api.queries import QUERIES
from tb_itt_plugin.api.request import Request
from tb_itt_plugin.export.links import Keys, runs_of, with_runs
from tb_itt_plugin.export.privacy import Privacy
from tb_itt_plugin.export.questions import Question
from tb_itt_plugin.export.timeline import ExportedTimeline
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.runs.run import Run, RunFolder


@dataclass
class _ExportedFolder:
    """A report's questions always name a launch by its ID."""

    launches: dict[object, Run] = field(default_factory=dict)
    version: str = ""

    def run(self, launch: int | str | None = None) -> Run:
        return self.launches[launch]


def keys_of(run: Run) -> Keys:
    return {"run": run.name, "launch": run.shown.id}


class ExportedRuns:
    """The `chosen` runs, and those that the links name and that can be opened."""

    def __init__(
        self,
        chosen: Sequence[Run],
        links: Sequence[Keys],
        open_folder: Callable[[str], RunFolder],
        loss: Callable[[Run], Any],
        keep_private: bool,
    ) -> None:
        self._open_folder = open_folder
        originals = list(chosen)
        for keys in (keys for link in links for keys in runs_of(link)):
            with suppress(InputError):
                originals.append(self._original(keys))
        self.privacy = None if keep_private else Privacy(originals)
        self.missing: set[str] = set()
        self.timelines: dict[tuple[str, str], ExportedTimeline] = {}
        self._folders: dict[str, _ExportedFolder] = {}
        self._loss = loss
        self._originals: dict[tuple[str, str], Run] = {}
        for original in originals:
            if (key := (self._name(original.name), original.shown.id)) not in self.timelines:
                run = self.privacy.shared(original) if self.privacy else original
                self.timelines[key] = ExportedTimeline(run)
                self._folders.setdefault(run.name, _ExportedFolder()).launches[run.shown.id] = run
                self._originals[key] = original

    def pinned(self, link: Keys) -> Keys:
        """With the report's names for its runs, and the IDs of their launches."""

        def exported(keys: Keys) -> Keys:
            name = self._name(keys["run"])
            try:
                return {"run": name, "launch": self._original(keys).shown.id}
            except InputError:
                self.missing.add(name)
                return keys | {"run": name}

        keys = with_runs(link, exported).items()
        return {key: text for key, text in keys if not (self.privacy and self.privacy.holds_own_path(text))}

    def timeline(self, keys: Keys) -> ExportedTimeline:
        return self.timelines[keys["run"], keys["launch"]]

    def has_runs_of(self, keys: Keys) -> bool:
        return all((own["run"], own.get("launch")) in self.timelines for own in runs_of(keys))

    def answer(self, question: Question) -> bytes | None:
        """As JSON. None where there is none, as for runs with nothing to compare."""
        answer = self._answer(question)
        return None if answer is None else to_json(answer)

    def _answer(self, question: Question) -> Any:
        keys = dict(question.keys)
        if not self.has_runs_of(keys):
            return None
        if question.name == "history":
            rows = (replace(launch_row(own.run), growing=False) for own in self.timelines.values())
            return history(rows)
        if question.name == "loss":
            curves = self._loss(self._originals[keys["run"], keys["launch"]])
            return {"curves": [own | {"tag": self._name(own["tag"])} for own in curves]}
        try:
            answer: Any = QUERIES[question.name](Request(keys, self._folders.__getitem__))
        except InputError:
            return None
        if question.name == "run":
            answer = msgspec.json.decode(to_json(answer))
            exported = sorted(
                (own.launch, own.shown.id) for own in self._folders[keys["run"]].launches.values()
            )
            answer["launches"] = [answer["launches"][number] | {"id": id} for number, id in exported]
            answer["growing"] = False
        return answer

    def _name(self, run: str) -> str:
        return self.privacy.run_name(run) if self.privacy else run

    def _original(self, keys: Keys) -> Run:
        return Request(keys, self._open_folder).run()
