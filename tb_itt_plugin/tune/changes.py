"""A change to how a program is set up, a set of them, and the command that runs a program with those."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from tb_itt._for_viewer import CHANGES_VARIABLE, SITE
from tb_itt_plugin.model.text.printable import printable

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL | re.ASCII)

Variables = Mapping[str, str | None]  # None unsets one.


@dataclass(frozen=True)
class Change:
    knob: str  # Of the changes to one knob, a set-up has at most one.
    text: str
    variables: Variables = field(default_factory=dict, compare=False)
    # What is changed inside the program. The recorder's `_launch/tuning.py` has the keys.
    overrides: Mapping[str, object] = field(default_factory=dict, compare=False)
    edit: str | None = field(default=None, compare=False)  # What does the same as the overrides.
    caveat: str | None = field(default=None, compare=False)
    shares_cores: bool = field(default=False, compare=False)  # Then the best value depends on others that do.
    is_numeric: bool = field(default=False, compare=False)
    compiles: bool = field(default=False, compare=False)  # Then its first steps may take any time.


def as_it_was(knob: str, shares_cores: bool = False) -> Change:
    """It takes a set-up's change to that knob back."""
    return Change(knob, "", shares_cores=shares_cores)


@dataclass(frozen=True)
class Setup:
    """Without changes, it is the baseline."""

    changes: tuple[Change, ...] = ()

    def plus(self, changes: Iterable[Change]) -> "Setup":
        by_knob = {change.knob: change for change in (*self.changes, *changes)}
        return Setup(tuple(by_knob[knob] for knob in sorted(by_knob) if by_knob[knob].text))

    def of(self, knob: str) -> Change | None:
        return next((change for change in self.changes if change.knob == knob), None)

    @property
    def text(self) -> str:
        return " + ".join(change.text for change in self.changes) or "baseline"

    @property
    def is_numeric(self) -> bool:
        return any(change.is_numeric for change in self.changes)

    @property
    def compiles(self) -> bool:
        return any(change.compiles for change in self.changes)

    @property
    def variables(self) -> dict[str, str | None]:
        variables = {name: value for change in self.changes for name, value in change.variables.items()}
        if overrides := {key: value for change in self.changes for key, value in change.overrides.items()}:
            variables[CHANGES_VARIABLE] = json.dumps(overrides, separators=(",", ":"))
        return variables


BASELINE = Setup()


@dataclass(frozen=True)
class Candidate:
    changes: tuple[Change, ...]
    promise: float = field(compare=False)  # The share of a step that it might save; below 0, that it costs.
    # A smaller move the same way, which is tried first. If that was slower, this is not tried.
    after: "Candidate | None" = field(default=None, compare=False)

    @property
    def shares_cores(self) -> bool:
        return any(change.shares_cores for change in self.changes)

    def on(self, setup: Setup) -> Setup:
        return setup.plus(self.changes)


@dataclass(frozen=True)
class Program:
    words: Sequence[str]
    variables: Variables  # Those that the command gave.

    @classmethod
    def of(cls, command: Sequence[str]) -> "Program":
        """A leading `env -u NAME NAME=VALUE` is taken apart, since it would undo a change to those variables."""
        is_env = Path(command[0]).name == "env"
        words = list(command[is_env:])
        variables: dict[str, str | None] = {}
        while is_env and len(words) > 1 and words[0] in ("-u", "--unset"):
            variables[words[1]] = None
            del words[:2]
        while words and (given := _ASSIGNMENT.fullmatch(words[0])):
            variables[given[1]] = given[2]
            del words[0]
        return cls(words, variables) if words and not words[0].startswith("-") else cls(command, {})

    @property
    def environment(self) -> dict[str, str]:
        return {name: value for name, value in {**os.environ, **self.variables}.items() if value is not None}

    @property
    def python_path(self) -> str:
        """With it, each Python process starts in the recorder."""
        own = self.environment.get("PYTHONPATH")
        return os.pathsep.join(dict.fromkeys([str(SITE), *(own.split(os.pathsep) if own else ())]))

    def variables_for(self, setup: Setup) -> dict[str, str | None]:
        """The command may be one that an earlier tuning printed, whose changes stay."""
        variables: dict[str, str | None] = {**self.variables, **setup.variables}
        earlier, own = self.environment.get(CHANGES_VARIABLE), variables.get(CHANGES_VARIABLE)
        if earlier and own:
            with suppress(ValueError):
                variables[CHANGES_VARIABLE] = json.dumps(_merged(json.loads(earlier), json.loads(own)))
        return variables

    def shell_line(self, setup: Setup) -> str:
        variables = self.variables_for(setup)
        if CHANGES_VARIABLE in variables:
            variables["PYTHONPATH"] = self.python_path
        unset = [f"-u {_quoted(name)}" for name, value in variables.items() if value is None]
        given = [f"{name}={_quoted(value)}" for name, value in variables.items() if value is not None]
        return " ".join([*["env"][: len(unset)], *unset, *given, *map(_quoted, self.words)])


def _quoted(word: str) -> str:
    """All but a line break that a terminal would not show as it is, or that is not UTF-8, is spelt out for printf."""
    parts = []
    for is_plain, letters in groupby(word, lambda letter: letter == "\n" or printable(letter) == letter):
        text = "".join(letters)
        octal = "".join(f"\\{byte:03o}" for byte in os.fsencode(text))
        parts.append(shlex.quote(text) if is_plain else f"\"$(printf '{octal}')\"")
    return "".join(parts) or "''"


def _merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}
