"""Turns an event's category, name and args into a label and a choice of lane."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Any

import msgspec
import numpy as np

from tb_itt_plugin.importers.chrome import limits
from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.importers.chrome.ranges import Ranges
from tb_itt_plugin.model.dtypes import dtype_name
from tb_itt_plugin.model.labels import TORCH_DOMAIN, AnyFact, Fact, Label, Role
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Ints

_Shapes = tuple[tuple[int | tuple[int, ...], ...], ...]


class Lane(StrEnum):
    THREAD = "thread"
    # Python's calls straddle `record_function` ranges, and would break the nesting of their thread.
    PYTHON = "python"
    DEVICE = "device"
    # Ranges over a stream's kernels, which do none of the work themselves.
    DEVICE_RANGES = "device ranges"
    ASYNC = "async"


# Numbers that differ for every event, and would give each a label of its own.
BOOKKEEPING = (
    "External id",
    "Record function id",
    "Ev Idx",
    "Sequence number",
    "Fwd thread id",
    "Python parent id",
    "Python id",
    "Python module id",
    "correlation",
    "external id",
)
# Early versions of torch spelled categories and keys differently, hence the lower case.
_OP_CATEGORIES = {"cpu_op", "operator"}
_KERNEL_CATEGORIES = {"kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset", "mtia_ccp_events"}
_DEVICE_RANGE_CATEGORIES = {"gpu_user_annotation", "cuda_sync"}
LAUNCH_CATEGORIES = {"cuda_runtime", "cuda_driver", "runtime", "xpu_runtime", "xpu_driver", "mtia_runtime"}
_FACTS = {"input dims": "shapes", "input type": "dtypes", "input strides": "strides"}
_NOT_TENSORS = {"", "Scalar", "ScalarList"}

_MODULE_PREFIX = "nn.Module: "
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
# Before 1.12, torch filed annotations as ops.
_ANNOTATION = re.compile(r"[\w.()]+#.*|epoch_\d+|step_\d+|(train|test|val|eval)_step")


def classify(category: str, name: str) -> tuple[Label, Lane]:
    kind = category.lower()
    if kind in _OP_CATEGORIES:
        return Label(name, TORCH_DOMAIN, None if _ANNOTATION.fullmatch(name) else Role.OP), Lane.THREAD
    if kind == "user_annotation":
        return Label(name, TORCH_DOMAIN), Lane.THREAD
    if kind == "python_function":
        if name.startswith(_MODULE_PREFIX):
            return Label(name.removeprefix(_MODULE_PREFIX), TORCH_DOMAIN, Role.MODULE), Lane.THREAD
        return Label(_ADDRESS.sub("", name), "Python", Role.TASK), Lane.PYTHON
    if kind in _KERNEL_CATEGORIES:
        return Label(name, category, Role.KERNEL), Lane.DEVICE
    if kind in _DEVICE_RANGE_CATEGORIES:
        return Label(name, category, Role.SCOPE), Lane.DEVICE_RANGES
    return Label(name, category), Lane.THREAD


class LabelTable:
    """Each distinct label once. It stays bounded however much the events' args vary."""

    def __init__(self, losses: Losses) -> None:
        self.labels: list[Label] = []
        self._ids: dict[Label, int] = {}
        self._names: set[tuple[str, str]] = set()
        self._note_sets: Counter[tuple[str, str]] = Counter()
        self._losses = losses

    def add(self, plain: Label, args: dict[str, Any]) -> int:
        if not args:
            return self.intern(plain)
        facts, args = _input_facts(args) if plain.domain == TORCH_DOMAIN else ({}, args)
        notes = [
            (key[: limits.MAX_TEXT_CHARS], value)
            for key, value in args.items()
            if key not in BOOKKEEPING
            and not (key == "Concrete Inputs" and isinstance(value, list) and not any(value))
        ]
        if len(notes) > limits.MAX_NOTES:
            self._losses.add(Loss.NOTES)
        kept = tuple((key, self._note(value)) for key, value in notes[: limits.MAX_NOTES])
        return self.intern(Label(plain.name, plain.domain, plain.role, tuple(sorted(facts.items())), kept))

    def rows_where(self, ranges: Ranges, wanted: Callable[[Label], bool]) -> Ints:
        return np.flatnonzero(np.array([wanted(label) for label in self.labels], bool)[ranges.label])

    def add_fact(self, ranges: Ranges, rows: Ints, key: str, choice: Ints, values: Sequence[AnyFact]) -> None:
        """Relabels the rows. Each gets the value that its `choice` points to."""
        pairs, pair = np.unique(ranges.label[rows].astype(np.int64) << 32 | choice, return_inverse=True)
        labels = [self._with_fact(code >> 32, key, values[code & 0xFFFFFFFF]) for code in pairs.tolist()]
        ranges.label[rows] = np.array(labels, np.int32)[pair]

    def _with_fact(self, label_id: int, key: str, value: AnyFact) -> int:
        label = self.labels[label_id]
        facts = tuple(sorted({**dict(label.facts), key: value}.items()))
        return self.intern(replace(label, facts=facts), fallback=label_id)

    def with_notes_of(self, label_id: int, other_id: int) -> int:
        label, notes = self.labels[label_id], self.labels[other_id].notes
        if not notes:
            return label_id
        return self.intern(replace(label, notes=tuple(dict(label.notes + notes).items())), fallback=label_id)

    def intern(self, label: Label, fallback: int | None = None) -> int:
        if (known := self._ids.get(label)) is not None:
            return known
        name = (label.domain, label.name)
        self._names.add(name)
        if len(self._names) > limits.MAX_NAMES:
            raise InputError(
                f"The trace has more than {limits.MAX_NAMES:,} different event names, the limit. "
                "Put numbers that change from call to call in an event's args, not in its name."
            )
        full = len(self.labels) >= limits.MAX_DETAILED_LABELS
        if label.notes and (full or self._note_sets[name] >= limits.MAX_NOTE_SETS_PER_NAME):
            self._losses.add(Loss.NOTES)
            return self.intern(replace(label, notes=()), fallback)
        if label.facts and full:
            self._losses.add(Loss.FACTS)
            return self.intern(replace(label, facts=())) if fallback is None else fallback
        if label.notes:
            self._note_sets[name] += 1
        self._ids[label] = len(self.labels)
        self.labels.append(label)
        return len(self.labels) - 1

    def _note(self, value: Any) -> Fact:
        if type(value) in (int, float) and abs(value) < 2**53:
            return value  # type: ignore[no-any-return]
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        if len(text) <= limits.MAX_TEXT_CHARS:
            return text
        self._losses.add(Loss.NOTES)
        return text[: limits.MAX_TEXT_CHARS] + "…"


def _input_facts(args: dict[str, Any]) -> tuple[dict[str, Fact | _Shapes], dict[str, Any]]:
    """Shapes, dtypes and strides of an op's tensors, and the other args. Scalar inputs have none, and are left out."""
    keys = {_FACTS[key.lower()]: key for key in args if key.lower() in _FACTS and isinstance(args[key], list)}
    lists = {fact: args[key] for fact, key in keys.items()}
    if dtypes := lists.get("dtypes"):
        others = {position for position, dtype in enumerate(dtypes) if str(dtype) in _NOT_TENSORS}
    else:
        others = {position for position, shape in enumerate(lists.get("shapes", ())) if shape == []}
    facts: dict[str, Fact | _Shapes] = {}
    for fact, values in lists.items():
        kept = [value for position, value in enumerate(values) if position not in others]
        try:
            facts[fact] = (
                ", ".join(dtype_name(str(own)) for own in kept)
                if fact == "dtypes"
                else msgspec.convert(kept, _Shapes)
            )
        except msgspec.ValidationError:
            del keys[fact]  # What is not a list of sizes stays among the args.
    rest = {key: value for key, value in args.items() if key not in keys.values()}
    return {fact: value for fact, value in facts.items() if value}, rest
