"""The runs of a report, and what the server would answer about them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.api.queries import QUERIES
from tb_itt_plugin.api.request import Request
from tb_itt_plugin.export.questions import Keys, Question
from tb_itt_plugin.export.timeline import ExportedTimeline
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.runs.run import Run, RunFolder


@dataclass
class ExportedRuns:
    open_folder: Callable[[str], RunFolder]
    loss: Callable[[Run], object]
    keep_private: bool
    timelines: dict[tuple[str, int], ExportedTimeline] = field(default_factory=dict)
    # The launch that a run's name stands for when none is given.
    launches: dict[str, int] = field(default_factory=dict)

    def open(self, keys: Keys) -> ExportedTimeline:
        """Takes `run`, and perhaps `launch`. The run then belongs to the report."""
        run = self._request(keys).run()
        self.launches.setdefault(run.name, run.launch)
        if (run.name, run.launch) not in self.timelines:
            self.timelines[run.name, run.launch] = ExportedTimeline(run)
        return self.timelines[run.name, run.launch]

    def as_the_page_asks(self, keys: Keys) -> Keys:
        return {key: value for key, value in keys.items() if self._usual_launches(keys).get(key) != value}

    def answer(self, question: Question) -> Any:
        """None where there is none, as for runs with nothing to compare."""
        request = self._request(dict(question.keys))
        try:
            if question.name == "loss":
                return {"curves": self.loss(request.run())}
            answer = msgspec.json.decode(to_json(QUERIES[question.name](request)))
        except InputError:
            return None
        if question.name == "run":
            run = request.run()
            private = () if self.keep_private else run.private
            answer["setup"] = [fact for fact in answer["setup"] if fact["label"] not in private]
            answer["launches"] = [
                own for own in answer["launches"] if (run.name, own["launch"]) in self.timelines
            ]
            answer["growing"] = False
        return answer

    def _request(self, keys: Keys) -> Request:
        return Request(self._usual_launches(keys) | keys, self.open_folder)

    def _usual_launches(self, keys: Keys) -> Keys:
        runs = {f"{prefix}launch": keys.get(f"{prefix}run") for prefix in ("", "base_")}
        return {key: str(self.launches[run]) for key, run in runs.items() if run in self.launches}
