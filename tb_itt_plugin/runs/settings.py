"""The settings under which steps ran. One that is not known is absent; one that is known to be unset has a value.

The recorder looks at the settings in some steps. The others have those of the last such step of their phase.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.model.arrays.columns import (
    Columns,
    Groups,
    changes,
    take,
)
from tb_itt_plugin.model.labels import Fact
from tb_itt_plugin.model.recording import Floats
from tb_itt_plugin.model.settings import (
    CATALOGUE,
    FIRST_VARIABLES,
    NONE,
    OUTSIDE_STEPS,
    SETTINGS,
    UNSET,
    VARIES,
)
from tb_itt_plugin.model.shapes import tensors
from tb_itt_plugin.model.tables import CaptureInfo
from tb_itt_plugin.runs.calls.op_calls import input_shapes
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.step_table import reading
from tb_itt_plugin.runs.steps import whole_numbers
from tb_itt_plugin.runs.steps.inputs import all_inputs, batch_sizes, usual_batch_size, usual_input
from tb_itt_plugin.store.remembering import RESULTS

Settings = dict[str, Fact]

_BATCH_OPS = [
    *("aten::conv1d", "aten::conv2d", "aten::conv3d", "aten::linear", "aten::layer_norm", "aten::lstm_cell"),
    *("aten::scaled_dot_product_attention", "aten::cross_entropy_loss", "aten::mse_loss"),
]
_OF_WORKERS = ("Prefetch factor", "Worker start method")
_MOST_SHAPES = 3


class SettingSpan(NamedTuple):
    """It lasts until the next begins."""

    start_ns: int
    value: Fact
    epoch: int | None  # Of its first step.
    step: int  # That step's number.


@dataclass(frozen=True)
class _Stretch:
    """Steps in a row with the same settings."""

    rank: int
    start_ns: int
    epoch: int | None
    number: int
    steps: int
    snapshot: int | None
    batch_size: int | None


@RESULTS
def settings_of(selection: Selection) -> Settings:
    """What held for most of the selected steps. Without a phase, those are the main phase's."""
    by_rank = _tallies(selection).values()
    return _usual(tally for own in by_rank for tally in own) | _of_inputs(selection)


def settings_by_rank(selection: Selection) -> dict[int, Settings]:
    inputs = _of_inputs(selection)
    return {rank: _usual(own) | inputs for rank, own in _tallies(selection).items()}


def setting_spans(selection: Selection) -> dict[str, list[SettingSpan]]:
    """Each setting's values in turn, over the same steps, on the lowest selected rank. One span means no change."""
    stretches = _stretches(selection, by_batch_size=True)
    own = [each for each in stretches if each.rank == stretches[0].rank]
    spans: dict[str, list[SettingSpan]] = defaultdict(list)
    for stretch, settings in zip(own, _settings_in(selection, own), strict=True):
        if stretch.batch_size is not None:
            settings["Batch size"] = stretch.batch_size
        for label, value in settings.items():
            if not spans[label] or spans[label][-1].value != value:
                spans[label].append(SettingSpan(stretch.start_ns, value, stretch.epoch, stretch.number))
    return dict(spans)


def _stretches(selection: Selection, by_batch_size: bool = False) -> list[_Stretch]:
    by_batch_size = by_batch_size and bool(all_inputs(selection.run))
    return _stretches_in_phase(replace(selection, phase=selection.main_phase), by_batch_size)


@RESULTS
def _stretches_in_phase(selection: Selection, by_batch_size: bool) -> list[_Stretch]:
    """A batch size is its epoch's commonest, since a last batch that is short is no change."""
    run, found = selection.run, list[_Stretch]()
    if selection.main_phase is None:
        return []
    names = ("step", "rank", "epoch", "number", "start_ns", "input")
    every = Selection(run, phase=selection.main_phase, rank=selection.rank).steps(*names)
    for rows in Groups(every["rank"]).members():
        steps = take(every, rows)
        said = reading(run, SETTINGS)[steps["step"]]
        is_said = ~np.isnan(said)
        last = np.maximum.accumulate(np.where(is_said, np.arange(len(rows)), is_said.argmax()))
        steps["snapshot"] = said[last]
        steps["batch_size"] = _commonest_sizes(run, steps) if by_batch_size else np.full(len(rows), np.nan)
        for name, value in (("epoch", selection.epoch), ("number", selection.step)):
            steps = steps if value is None else take(steps, steps[name] == value)
        runs = Groups(
            np.cumsum(changes(*(np.nan_to_num(steps[own], nan=-1) for own in ("snapshot", "batch_size"))))
        )
        first = take(steps, runs.rows)
        found += map(
            _Stretch,
            *(first[name].tolist() for name in ("rank", "start_ns")),
            whole_numbers(steps["epoch"][runs.argmax(np.isfinite(steps["epoch"]))]),
            first["number"].tolist(),
            runs.sizes.tolist(),
            *(whole_numbers(first[name]) for name in ("snapshot", "batch_size")),
        )
    return found


def _commonest_sizes(run: Run, steps: Columns) -> Floats:
    """For each step, its epoch's. Of several, the first."""
    epochs, sizes = np.unique(steps["epoch"], return_inverse=True)[1], batch_sizes(run, steps["input"])
    alike, groups = Groups(epochs, np.nan_to_num(sizes, nan=-1).astype(np.int64)), Groups(epochs)
    return groups.spread(sizes[groups.argmax(alike.spread(alike.sizes) * ~np.isnan(sizes))])


def _settings_in(selection: Selection, stretches: list[_Stretch]) -> list[Settings]:
    placed = selection.run.shown.placements()
    found = []
    for stretch in stretches:
        own = [each for each in placed if each.rank == stretch.rank and each.entry.info.has_timeline]
        begun = [each for each in own if each.offset_ns <= stretch.start_ns] or own or placed
        found.append(_of_capture(begun[-1].entry.info, stretch.snapshot))
    return found


def _of_capture(info: CaptureInfo, snapshot: int | None) -> Settings:
    is_ours = "Op detail" in info.setup
    unset: Settings = {**dict.fromkeys(FIRST_VARIABLES, UNSET), "CPU quota": NONE} if is_ours else {}
    return unset | info.setup | info.settings.get(snapshot or OUTSIDE_STEPS, {})


@RESULTS
def _tallies(selection: Selection) -> dict[int, list[tuple[Settings, int]]]:
    """For each rank, its settings with the number of steps that had them."""
    tallies: dict[int, list[tuple[Settings, int]]] = defaultdict(list)
    stretches = _stretches(selection)
    for stretch, settings in zip(stretches, _settings_in(selection, stretches), strict=True):
        tallies[stretch.rank].append((settings, stretch.steps))
    # Such as a report beside the recording. It adds only what the steps do not know.
    for each in selection.run.shown.placements():
        if selection.rank in (None, each.rank):
            tallies[each.rank].append((_of_capture(each.entry.info, None), 0))
    return tallies


def _usual(tallies: Iterable[tuple[Mapping[str, Fact], int]]) -> Settings:
    counts: dict[str, Counter[Fact]] = defaultdict(Counter)
    for settings, steps in tallies:
        for label, value in settings.items():
            counts[label][value] += steps
    labels = dict.fromkeys([*filter(counts.__contains__, CATALOGUE), *counts])
    usual = {label: counts[label].most_common(1)[0][0] for label in labels}
    # Only steps with workers know these, and they may be the few.
    absent = _OF_WORKERS if usual.get("Loader workers") == 0 else ()
    return {label: value for label, value in usual.items() if label not in absent}


def _of_inputs(selection: Selection) -> Settings:
    """Without steps' inputs, the batch size is the first dimension that most ops which take a whole batch share."""
    if inputs := all_inputs(selection.run):
        size, usual = usual_batch_size(selection), usual_input(selection)
        settings: Settings = {"Batch size": size} if size else {}
        if usual is None:
            settings["Input shapes"] = VARIES
        elif usual >= 0 and (shapes := inputs[usual].shapes):
            settings["Input shapes"] = ", ".join(
                [*map(str, shapes[:_MOST_SHAPES]), *["…"][: len(shapes) > _MOST_SHAPES]]
            )
        return settings
    sizes: Counter[int] = Counter()
    for shapes_of_op, count in input_shapes(replace(selection, phase=selection.main_phase), _BATCH_OPS):
        if len(first := next(tensors(shapes_of_op), ())) > 1:
            sizes[first[0]] += count
    shared = [size for size, count in sizes.most_common(1) if 2 * count >= sizes.total()]
    return {"Batch size": shared[0]} if shared else {}
