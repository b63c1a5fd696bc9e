"""Takes host names, user names, paths and command lines out of what is shared."""

import functools
import getpass
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tb_itt_plugin.analysis.tables.rows import GROUPINGS
from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.runs.run import Run

_SEGMENT = r"""[^\s/\\"'`,;:()<>|]+"""
_HOME = re.compile(rf"(?:/home/|/Users/|[A-Za-z]:\\Users\\){_SEGMENT}|/root\b")
# Only a path's last name stays. That of a URL, or of a fraction, is none.
_FOLDERS = re.compile(
    rf"(?:(?<![\w:.~…])(?<!:/)|(?<=~))(?:/{_SEGMENT})+(?=/)|(?:\b[A-Za-z]:|(?<=~))(?:\\{_SEGMENT})+(?=\\)"
)
# The page goes by these words, and alone they give nobody away.
_OUR_WORDS = {
    *Role,
    *GROUPINGS,
    "train",
    "test",
    "val",
    "eval",
    "info",
    "code",
    "rest",
    "machine",
    "text",
    "count",
}


class Scrubber:
    """Without runs, it keeps everything."""

    def __init__(self, runs: Iterable[Run] | None) -> None:
        self.is_on = runs is not None
        facts = [fact for run in runs or () for info in run.shown.infos for fact in info.private.items()]
        facts += [("Host", platform.node()), ("Folder", str(Path.home()))]
        with suppress(OSError, KeyError):
            facts.append(("User", getpass.getuser()))
        facts += [(label, value.partition(".")[0]) for label, value in facts if label == "Host"]
        self._stand_ins = {value: f"[{label.lower()}]" for label, value in facts if len(value) > 1}
        known = "|".join(map(re.escape, sorted(self._stand_ins.keys() - _OUR_WORDS, key=len, reverse=True)))
        self._known = re.compile(rf"(?<![^\W_])(?:{known or '(?!)'})(?![^\W_])")
        self.text = functools.cache(self._scrubbed) if self.is_on else str

    def _scrubbed(self, text: str) -> str:
        text = _FOLDERS.sub("…", _HOME.sub("~", text))
        return self._known.sub(lambda match: self._stand_ins[match[0]], text)

    def value(self, value: Any) -> Any:
        """Takes what JSON holds. Keys that are not plain words may come from a file too."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {
                key if key.isidentifier() else self.text(key): self.value(each) for key, each in value.items()
            }
        if isinstance(value, list) and not (value and isinstance(value[0], int | float)):
            return list(map(self.value, value))
        return value
