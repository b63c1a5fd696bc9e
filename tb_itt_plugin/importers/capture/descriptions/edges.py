"""Gives each step the facts of the described step that has its signature."""

from bisect import bisect_left, bisect_right
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.importers.capture.descriptions.backward import BackwardPasses
from tb_itt_plugin.importers.capture.descriptions.described_step import (
    Description,
    is_counted,
    labels_with_facts,
)
from tb_itt_plugin.importers.capture.edges import TaskEdges
from tb_itt_plugin.importers.capture.journal import read_lines
from tb_itt_plugin.model.labels import Label
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import CUT, Edges, Floats, Ids, Mask
from tb_itt_plugin.model.shapes import ShapeState

# Readings that the recorder leaves for each step with ops.
MARKS = ("first_record", "end_record", "signature", "backward_signature")


class _Template(NamedTuple):
    applies: Mask  # By label. The last two entries are for CUT and END.
    plain: Ids
    with_facts: Ids
    state: ShapeState


class _Step(NamedTuple):
    start: int
    stop: int
    template: _Template | None  # Without one, only its backward passes get facts.


class DescribedEdges:
    """The stepping thread's edges, with labels that carry facts."""

    def __init__(self, edges: TaskEdges, steps: list[_Step], backward: BackwardPasses) -> None:
        self._edges, self._steps, self._backward = edges, steps, backward
        self.time_at = edges.time_at

    def __len__(self) -> int:
        return len(self._edges)

    def read(self, start: int, stop: int) -> Edges:
        first = bisect_right(self._steps, start, key=lambda step: step.stop)
        steps = self._steps[first : bisect_left(self._steps, stop, key=lambda step: step.start)]
        low, high = (min(start, steps[0].start), max(stop, steps[-1].stop)) if steps else (start, stop)
        (time_ns, label), kept = self._edges.positions(low, high)
        # Most steps are the same as an earlier one, label for label.
        done: dict[int, tuple[bytes, Ids]] = {}
        for step in steps:
            own = label[step.start - low : step.stop - low]
            if step.template is None:
                self._backward.place(own, kept[step.start - low : step.stop - low])
                continue
            plain, earlier = own.tobytes(), done.get(id(step.template))
            if earlier and earlier[0] == plain:
                own[:] = earlier[1]
                continue
            places = np.flatnonzero(step.template.applies.take(own))
            # Anything else is damage, or two signatures that collide.
            if np.array_equal(own[places], step.template.plain):
                own[places] = step.template.with_facts
            done[id(step.template)] = plain, own
        asked = slice(start - low, stop - low)
        time_ns, label, kept = time_ns[asked], label[asked], kept[asked]
        return Edges(time_ns, label) if kept.all() else Edges(time_ns[kept], label[kept])


def describe_steps(
    capture: Path, edges: TaskEdges, marks: dict[str, Floats], numbers: dict[Label, int]
) -> tuple[DescribedEdges | TaskEdges, list[ShapeState], list[Notice]]:
    """`numbers` holds the recording's labels, and gains those with facts. A state is given for each mark."""
    descriptions, damaged = read_lines(capture / "descriptions", Description)
    notices = []
    if damaged or len({len(marks.get(key, ())) for key in MARKS}) > 1:
        notices.append(
            Notice("shapes-damaged", "Part of the capture is damaged, so some steps have no shapes.")
        )
    if not (descriptions and marks) or len({len(marks.get(key, ())) for key in MARKS}) > 1:
        return edges, [ShapeState.UNMATCHED] * len(marks.get("signature", ())), notices
    described, whole, backward = _templates(descriptions, edges, numbers)

    known: dict[int, bool] = {}

    def is_placed(start: int, stop: int, backward_signature: int) -> bool:
        if backward_signature not in known:
            (_, label), kept = edges.positions(start, stop)
            known[backward_signature] = backward.place(label, kept)
        return known[backward_signature]

    start, stop, signature, backward_signature = (marks[key].astype(np.int64).tolist() for key in MARKS)
    templates = list(map(described.get, start, map(whole.get, signature)))
    states = [template.state if template else ShapeState.UNMATCHED for template in templates]
    steps, unplaced, size = [], 0, len(edges)
    for first, end, template, own in zip(start, stop, templates, backward_signature, strict=True):
        if (template or own) and 0 <= first < end <= size:
            steps.append(_Step(first, end, template))
            unplaced += template is None and not is_placed(first, end, own)
    if unplaced:
        text = (
            f"In {unplaced:,} of {len(marks['signature']):,} steps with ops, a backward pass is unlike those of "
            "the described steps, so its modules are unknown."
        )
        notices.append(Notice("backward-unplaced", text, "info"))
    return DescribedEdges(edges, steps, backward), states, notices


def _templates(
    descriptions: list[Description], edges: TaskEdges, numbers: dict[Label, int]
) -> tuple[dict[int, _Template], dict[int, _Template], BackwardPasses]:
    """By the described step's first record, by signature, and for the backward pass, whatever its shapes."""
    labels = list(numbers)
    counted = np.array([*map(is_counted, labels), False, False])

    described, whole, backward = {}, {}, BackwardPasses(numbers)
    for description in descriptions:
        if not 0 <= description.first_record < description.end_record <= len(edges):
            continue
        (_, label), kept = edges.positions(description.first_record, description.end_record)
        if (label == CUT).any():
            continue
        # A range that reaches out of the step has left void records.
        positions = np.flatnonzero(kept) + description.first_record
        step = labels_with_facts(description, labels, label[kept], positions)
        ids = np.array([numbers.setdefault(own, len(numbers)) for own in step.labels], np.int32)
        state = ShapeState.MATCHED if np.array_equal(step.own, step.shared) else ShapeState.FROM_DATA
        plain = label[counted[label]]
        described[description.first_record] = _Template(counted, plain, ids[step.own], ShapeState.DESCRIBED)
        whole[description.signature] = _Template(counted, plain, ids[step.shared], state)
        backward.learn(label[kept], step)
    return described, whole, backward
