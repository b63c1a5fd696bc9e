"""The file `inputs`: the shapes and batch sizes that the steps' readings refer to."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from tb_itt_plugin.importers.capture.journal import read_lines
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import INPUTS, Inputs, Recording, StepReadings

_Size = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
# A full batch, a short last one, and the same two for evaluation.
_MOST_BATCH_SIZES = 4


class _Line(msgspec.Struct):
    id: int
    names: list[str]
    shapes: list[list[_Size]]
    batch_size: _Size | None
    is_counted: bool


def add_inputs(capture: Path, readings: list[StepReadings], recording: Recording) -> None:
    lines, _ = read_lines(capture / "inputs", _Line)
    doubtful = _lengths_first(lines)
    recording.inputs = [
        Inputs(line.names, line.shapes, None if line.id in doubtful else line.batch_size) for line in lines
    ]
    places, lost = {line.id: place for place, line in enumerate(lines)}, 0
    for each in (each for each in readings if each.key == INPUTS):
        own = np.array([places.get(line, -1) for line in each.value.tolist()], np.float64)
        recording.step_readings.append(replace(each, time_ns=each.time_ns[own >= 0], value=own[own >= 0]))
        lost += int((own < 0).sum())
    if lost:
        text = f"Part of the capture is damaged, so {lost:,} steps have no input shapes or batch size."
        recording.notices.append(Notice("inputs-damaged", text))


def _lengths_first(lines: list[_Line]) -> set[int]:
    """A first dimension that keeps changing, before a second that does not, may be a sequence's length."""
    alike = defaultdict(list)
    for line in lines:
        first = line.shapes[0] if line.shapes and not line.is_counted else []
        has_labels = any(len(shape) == 1 for shape in line.shapes)
        if len(first) in (2, 3) and first[0] == line.batch_size and not has_labels:
            alike[tuple(line.names), tuple(first[1:])].append(line)
    changing = {
        key[0] for key, own in alike.items() if len({line.batch_size for line in own}) > _MOST_BATCH_SIZES
    }
    return {line.id for key, own in alike.items() if key[0] in changing for line in own}
