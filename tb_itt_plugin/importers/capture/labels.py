"""One process's label file, joined to the recording's labels."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.importers.capture.journal import read_lines
from tb_itt_plugin.importers.capture.onednn import primitive_facts
from tb_itt_plugin.model.labels import Label, Role
from tb_itt_plugin.model.recording import END, Ids


class Entry(NamedTuple):
    id: int
    kind: str
    domain: str
    name: str
    description: str


_LOST = Entry(-1, "task", "", "(name lost)", "")
_SLICE_KINDS = ("task", "marker", "event", "frame", "region", "span")


class ProcessLabels:
    def __init__(self, folder: Path, numbers: dict[Label, int]) -> None:
        """`numbers` holds the recording's labels, and gains this process's."""
        entries, _ = read_lines(folder / "labels", Entry)
        self._entries: dict[int, Entry] = {entry.id: entry for entry in entries}
        lost = numbers.setdefault(_label_of(_LOST), len(numbers))
        # The last place stands for every ID beyond the file's.
        self._known = np.zeros(max(self._entries, default=-1) + 2, bool)
        self._numbers = np.array([END, *[lost] * len(self._known)], np.int32)
        for entry in entries:
            self._known[entry.id] = True
            if entry.kind in _SLICE_KINDS:
                self._numbers[entry.id + 1] = numbers.setdefault(_label_of(entry), len(numbers))
        self._first_lost = int(self._known.argmin())

    def entry(self, label_id: int) -> Entry:
        return self._entries.get(label_id, _LOST)

    def numbers_of(self, ids: Ids) -> Ids:
        """END for a negative ID."""
        return self._numbers.take(ids + 1, mode="clip")

    def count_lost(self, ids: Ids) -> int:
        return int(np.count_nonzero(~self._known.take(ids[ids >= self._first_lost], mode="clip")))


def _label_of(entry: Entry) -> Label:
    if entry.kind == "span":
        return Label(entry.name, entry.domain, Role.TASK)
    facts = primitive_facts(entry.description) if entry.domain.startswith("dnnl::") else ()
    notes = (("description", entry.description),) if entry.description else ()
    return Label(entry.name, entry.domain, Role.MARK if entry.kind == "marker" else None, facts, notes)
