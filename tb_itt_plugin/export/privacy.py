"""Runs without their host names, user names, paths and command lines.

Each field is kept, cut down to a file's name, or withheld as a whole, before any answer is computed from it.
Nothing is replaced inside a text, so names that differ stay different.
"""

import getpass
import itertools
import json
import platform
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import numpy as np

from tb_itt_plugin.model.arrays.columns import Columns
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import Report
from tb_itt_plugin.model.tables import CaptureInfo
from tb_itt_plugin.runs.run import Run

Value = TypeVar("Value")

_WITHHELD = "[private]"
_NAMES_LISTED = 3
# Names that give way to their numbers.
_NUMBERED = {
    "tracks": [("name", "Thread", "tid"), ("process", "Process", "pid")],
    "python_threads": [("name", "Thread", "tid")],
}
_HOME = r"/home/|/Users/|\b[A-Za-z]:\\+Users\\"
_HOLDS_PATH = re.compile(rf"{_HOME}|(?<![\w:/.])(?:~|/[^\s/]+)/[^\s/]|\b[A-Za-z]:\\")
_IS_PATH = re.compile(r"~?/|[A-Za-z]:[\\/]")
_INSTALLED = re.compile(r".*/(?:(?:site|dist)-packages|lib(?:64)?/python3\.\d+\w?)/(.+)")
_ABOUT_FILE = re.compile(r"(\S+): (.*)", re.DOTALL)
# As torch and VizTracer name a call: `/code/train.py(12): main` and `main (/code/train.py:12)`.
_PYTHON_CALLS = (
    re.compile(r"()((?:/|[A-Za-z]:[\\/]).*)(\(\d+\): .*)"),
    re.compile(r"(\S+ \()((?:/|[A-Za-z]:[\\/]).*)(:\d+\))"),
)


def _file_name(text: str) -> str:
    """Windows's paths take both kinds of slash."""
    return PureWindowsPath(text).name if _IS_PATH.match(text) else text


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(re.escape(text) for text in texts if len(text) > 1) or "(?!)"


def _listed(names: Iterable[str]) -> str:
    shown = [name[:100] for name in names]
    more = f" and {len(shown) - _NAMES_LISTED:,} more" if len(shown) > _NAMES_LISTED else ""
    return ", ".join(shown[:_NAMES_LISTED]) + more


class Privacy:
    """Knows the private facts of some runs and of this machine. A name gets one stand-in for all of the runs."""

    def __init__(self, runs: Sequence[Run]) -> None:
        facts = [fact for run in runs for info in run.shown.infos for fact in info.private.items()]
        facts += [("Host", platform.node()), ("Folder", str(Path.home()))]
        with suppress(OSError, KeyError):
            facts.append(("User", getpass.getuser()))
        facts += [(label, value.partition(".")[0]) for label, value in facts if label == "Host"]
        words = _any_of(value for label, value in facts if label != "Folder")
        folders = _any_of(value for label, value in facts if label == "Folder")
        self._words = re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])")
        self._own_path = re.compile(rf"(?:{_HOME}|(?<![\w/])(?:{folders})(?![\w.-]))\S*")
        taken = {part for run in runs for part in run.name.split("/")}
        free = (name for number in itertools.count(1) if (name := f"run-{number}") not in taken)
        self._run_names: dict[str, str] = defaultdict(free.__next__)
        self._task_numbers: dict[str, int] = defaultdict(itertools.count(1).__next__)
        self._kept: set[str] = set()

    def shared(self, run: Run) -> Run:
        notices = list(map(self._notice, run.notices))
        # At once, so that the stand-ins do not depend on which process is asked what.
        edited = run.edited(self._info, self._table, at_once=[*self._edits, *_NUMBERED])
        return replace(edited, name=self.run_name(run.name), notices=notices)

    def run_name(self, name: str) -> str:
        """Folder by folder. TensorBoard's writers put the host into a folder's name by themselves."""
        return "/".join(self._run_names[own] if self._words.search(own) else own for own in name.split("/"))

    def holds_own_path(self, text: str) -> bool:
        """One that leads into a user's home, or into the folder that a run was started in."""
        return bool(self._own_path.search(text))

    def notices(self) -> list[Notice]:
        """For whoever exports, once all is written. They must not go into the file."""
        notices = []
        if self._run_names:
            renamed = _listed(f"“{old}” is “{new}”" for old, new in self._run_names.items())
            text = f"Some folders are named after a host or user, so in the file {renamed}."
            notices.append(Notice("runs-renamed", text, "info"))
        if self._kept:
            kept = _listed(f"“{name}”" for name in sorted(self._kept))
            text = (
                f"Names from the program are exported as they are, and these hold a host's or user's: {kept}."
            )
            notices.append(Notice("private-names-kept", text))
        return notices

    def _is_private(self, text: str) -> bool:
        return bool(self._words.search(text) or _HOLDS_PATH.search(text))

    def _values(self, values: Mapping[str, Value]) -> dict[str, Value | str]:
        """Of free form, as files bring them."""
        shown = {key: _file_name(own) if isinstance(own, str) else own for key, own in values.items()}
        return {
            key: _WITHHELD if isinstance(own, str) and self._is_private(own) else own
            for key, own in shown.items()
            if not _HOLDS_PATH.search(key)
        }

    def _task_name(self, name: str) -> str:
        if ")" in name and (
            call := next(filter(None, (form.fullmatch(name) for form in _PYTHON_CALLS)), None)
        ):
            name = call[1] + _file_name(call[2]) + call[3]
        if path := self._own_path.search(name):
            file = PureWindowsPath(path[0]).name
            is_telling = "." in file and not self._is_private(file)
            return f"[private {self._task_numbers[name]}]" + (f" {file}" if is_telling else "")
        if self._words.search(name):
            self._kept.add(name)
        return name

    def _source_file(self, file: str) -> str:
        """A library's path inside its package, and of any other only the file's name."""
        installed = _INSTALLED.fullmatch(file)
        shown = installed[1] if installed else PureWindowsPath(file).name
        return _WITHHELD if self._is_private(shown) else shown

    def _notice(self, notice: Notice) -> Notice:
        about = _ABOUT_FILE.fullmatch(notice.text)
        text = f"One file: {about[2]}" if about and self._is_private(about[1]) else notice.text
        if self._is_private(text):
            text = f"The notice `{notice.code}` names a host, user or path. The live tab has its text."
        return replace(notice, text=text)

    def _info(self, info: CaptureInfo) -> CaptureInfo:
        setup, summary = self._values(info.setup), self._values(info.summary)
        reports = list(map(self._report, info.reports))
        note = _WITHHELD if self._is_private(info.origin.note or "") else info.origin.note
        origin = replace(info.origin, note=note, command=[], arguments=[])
        settings = {key: self._values(own) for key, own in info.settings.items()}
        return replace(
            info, private={}, origin=origin, setup=setup, settings=settings, summary=summary, reports=reports
        )

    def _report(self, report: Report) -> Report:
        of_tasks = report.grouping.endswith("task")
        rows = [
            replace(
                row,
                name=self._task_name(row.name if of_tasks else _file_name(row.name)),
                domain=row.domain and _file_name(row.domain),
                metrics=self._values(row.metrics),
            )
            for row in report.rows
        ]
        return replace(report, rows=rows)

    def _facts(self, text: str) -> str:
        if "launched_by" in text and (launcher := (facts := json.loads(text)).get("launched_by")):
            return json.dumps(facts | {"launched_by": self._task_name(launcher)})
        return text

    @property
    def _edits(self) -> dict[str, dict[str, Callable[[str], str]]]:
        """By table and column."""
        task: Callable[[str], str] = self._task_name
        return {
            "labels": {
                "name": task,
                "domain": task,
                "notes": lambda text: json.dumps(self._values(json.loads(text))),
                "facts": self._facts,
            },
            "sites": {"function": task, "library": _file_name},
            "inputs": {"names": lambda text: json.dumps(list(map(task, json.loads(text))))},
            "python_functions": {"name": task, "file": self._source_file},
            "counters": {"name": task},
            "memory_holders": dict.fromkeys(("name", "place"), task),
            "tensor_blocks": dict.fromkeys(("module", "op", "source"), task),
        }

    def _table(self, name: str, table: Columns) -> Columns:
        table = dict(table)
        for column, edit in self._edits.get(name, {}).items():
            texts = table[column].tolist()
            shown = {own: own and edit(own) for own in dict.fromkeys(texts)}
            table[column] = np.fromiter(map(shown.get, texts), object)
        for column, kind, id in _NUMBERED.get(name, ()):
            named = zip(table[column], table[id], strict=True)
            table[column] = np.fromiter(
                (f"{kind} {id}" if self._is_private(own) else own for own, id in named), object
            )
        return table
