"""Everything that is known of one slice."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.analysis.tables.shape_coverage import state_text
from tb_itt_plugin.model.arrays.columns import concatenate, take
from tb_itt_plugin.model.labels import Named
from tb_itt_plugin.model.metrics.catalogue import METRICS
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.shapes import IN_DOUBT, ShapeState, fact_text
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import periods, step_at
from tb_itt_plugin.runs.steps.inputs import all_inputs, step_shapes, step_sizes
from tb_itt_plugin.runs.timeline.slices import PathLabel, Slices, path_labels, slice_at, slices_touching
from tb_itt_plugin.runs.timeline.tracks import tracks_by_id

_SHOWN_FACTS = (*(key for key in METRICS if METRICS[key].source == "framework"), "flops", "allocated_bytes")
_FROM_DATA = "Unknown: they follow from the values in a tensor, so those of the described step may not hold"


@dataclass
class LabelledText:
    label: str
    value: str


@dataclass
class NamedSlice(Named):
    start_ns: int
    end_ns: int
    track: int
    depth: int


@dataclass
class SliceDetails(NamedSlice):
    self_ns: int | None
    unfinished: bool
    epoch: int | None
    phase: str | None
    step: int | None
    module: str | None
    ancestors: list[NamedSlice]
    """Outermost first."""
    facts: list[LabelledText]


def no_such_slice() -> InputError:
    return InputError(
        "That slice is not in this run. It may have been recorded again since the link was made."
    )


def slice_details(run: Run, track: int, depth: int, start_ns: int) -> SliceDetails:
    stack = concatenate(list(slices_touching(run, [track], start_ns, start_ns + 1)))
    stack = take(stack, np.lexsort((stack["duration_ns"], stack["start_ns"], stack["depth"])))
    # On each level, the last to start: one before it may end in this very nanosecond.
    levels = {int(level): row for row, level in enumerate(stack["depth"]) if level <= depth}
    row = levels.pop(depth, None)
    if row is None or stack["start_ns"][row] != start_ns:
        raise no_such_slice()

    [label] = path_labels(run, [int(stack["node"][row])])
    period, own = periods(run)[stack["period"][row]], tracks_by_id(run)[track]
    nests = own.kind != "async"
    in_steps = period.phase in run.phases
    selection = Selection(run, None, period.phase, own.rank) if in_steps else None
    step = step_at(selection, start_ns) if selection else None
    named = _named_slice(run, stack, row)
    facts = facts_as_text(label)
    if selection and step is not None:
        facts += _step_facts(selection, step, named, label)
    return SliceDetails(
        **vars(named),
        **vars(period),
        self_ns=int(stack["duration_ns"][row] - stack["child_ns"][row]) if nests else None,
        unfinished=bool(stack["unfinished"][row]),
        step=step,
        module=label.module,
        ancestors=[_named_slice(run, stack, outer) for outer in levels.values()] if nests else [],
        facts=facts,
    )


def _step_facts(selection: Selection, number: int, named: NamedSlice, label: PathLabel) -> list[LabelledText]:
    """A step's inputs, and why it or an op in it has no shapes."""
    is_step = named.role == "step"
    if not is_step and ("shapes" in label.facts or not named.name.startswith("aten::")):
        return []
    facts = []
    sizes = step_sizes(selection) if is_step else None
    for own in sizes["input"][(sizes["number"] == number) & (sizes["input"] >= 0)] if sizes else ():
        inputs = all_inputs(selection.run)[own]
        known = {"input_shapes": fact_text(inputs.shapes), "batch_size": inputs.batch_size}
        facts += [LabelledText(METRICS[key].label, str(value)) for key, value in known.items() if value]
    for step in step_shapes(selection, number):
        if is_step or IN_DOUBT in label.facts or step.state > ShapeState.FROM_DATA:
            text = state_text(step.state)
            facts.append(
                LabelledText(METRICS["op_shapes"].label, text)
                if is_step
                else LabelledText(METRICS["shapes"].label, _FROM_DATA if IN_DOUBT in label.facts else text)
            )
    return facts


def facts_as_text(label: PathLabel) -> list[LabelledText]:
    known = [(METRICS[key], label.facts[key]) for key in _SHOWN_FACTS if key in label.facts]
    facts = {
        own.label: fact_text(fact) if own.unit == "text" else quantity(fact, own.unit) for own, fact in known
    }
    return [LabelledText(heading, str(value)) for heading, value in (facts | label.notes).items()]


def _named_slice(run: Run, slices: Slices, row: int) -> NamedSlice:
    return NamedSlice(**vars(run.named(slices["node"][row])), **vars(slice_at(slices, row)))
