"""Says how much of a selection its shapes cover, and why not the rest."""

from collections import Counter

from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.shapes import ShapeState
from tb_itt_plugin.runs.calls.work import shape_coverage
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps.inputs import step_shapes

_WHY = {
    ShapeState.FROM_DATA: "some follow from the values in a tensor, so those of the described step may not hold",
    ShapeState.UNMATCHED: "no described step had the same ops and the same shapes between modules",
    ShapeState.NEW_INPUTS: "no described step had a batch of these shapes",
    ShapeState.OTHER_INSIDE: "the batch is like a described step's, but the ops or the shapes inside the model are not",
    ShapeState.OTHER_THREAD: "only whole, innermost steps of the thread that opened the profile are described",
    ShapeState.NO_OPS: "no ops were recorded",
}


def state_text(state: ShapeState) -> str:
    if state not in _WHY:
        return "Recorded" if state is ShapeState.DESCRIBED else "As in a described step"
    return f"{'Partly unknown' if state is ShapeState.FROM_DATA else 'Unknown'}: {_WHY[state]}"


def coverage_notices(selection: Selection) -> list[Notice]:
    covered = shape_coverage(selection)
    if not covered.calls:
        return []
    text = f"Shapes are known for {covered.known_calls:,} of {covered.calls:,} calls of ops"
    if covered.known_calls < covered.calls and covered.self_ns:
        text += f", which take {100 * covered.known_self_ns // covered.self_ns}% of the ops' time"
    states = Counter(own.state for own in step_shapes(selection) if own.state in _WHY)
    states.pop(ShapeState.NO_OPS, None)
    reasons = [
        f" In {count:,} step{'s' * (count > 1)}, {_WHY[state]}." for state, count in states.most_common()
    ]
    return [Notice("shape-coverage", "".join([text, ".", *reasons]), "info")]
