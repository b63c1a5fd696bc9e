"""The file `settings`: the sets of settings that the steps' readings refer to."""

from pathlib import Path

import msgspec

from tb_itt_plugin.importers.capture.journal import read_lines
from tb_itt_plugin.model.labels import Fact


class _Line(msgspec.Struct):
    id: int
    base: int | None
    settings: dict[str, Fact | None]


def read_settings(capture: Path) -> tuple[dict[int, dict[str, Fact]], int]:
    """With the number of damaged lines. A line whose base is lost is left out."""
    lines, damaged_lines = read_lines(capture / "settings", _Line)
    sets: dict[int, dict[str, Fact]] = {}
    for line in lines:
        if line.base is None or line.base in sets:
            merged = {**({} if line.base is None else sets[line.base]), **line.settings}
            sets[line.id] = {label: value for label, value in merged.items() if value is not None}
    return sets, damaged_lines
