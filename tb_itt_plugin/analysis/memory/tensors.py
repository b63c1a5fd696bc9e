"""The peak of tensor memory in a described step, and what it is made of."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from tb_itt_plugin.analysis.memory.thinning import telling_moments
from tb_itt_plugin.model.arrays.columns import take
from tb_itt_plugin.model.recording import Ints
from tb_itt_plugin.runs.memory import Blocks, TensorStep, blocks, tensor_steps
from tb_itt_plugin.runs.selection import Selection

# In the order in which they are stacked. "input" is whatever else is older than the step, such as its batch.
Kind = Literal["parameter", "optimizer", "input", "gradient", "activation", "temporary"]
KINDS: tuple[Kind, ...] = get_args(Kind)
KIND_NAMES: dict[Kind, str] = {
    "parameter": "Parameters",
    "optimizer": "Optimizer state",
    "input": "Inputs and buffers",
    "gradient": "Gradients",
    "activation": "Activations",
    "temporary": "Temporaries",
}
_STRETCHES = 300


@dataclass(frozen=True)
class TensorPart:
    kind: Kind
    name: str
    """The module of an activation, the op of a temporary, or else the kind's own name."""
    module: str | None
    source: str | None
    size_bytes: int
    storages: int


@dataclass(frozen=True)
class TensorLayer:
    kind: Kind
    name: str
    size_bytes: list[int]
    at_peak_bytes: int


@dataclass(frozen=True)
class TensorPeak:
    step: TensorStep
    size_bytes: int
    time_ns: int
    op: str | None
    """Whose allocation reached the peak."""
    module: str | None
    source: str | None
    parts: list[TensorPart]
    """The largest first. They add up to `size_bytes`."""
    times_ns: list[int]
    layers: list[TensorLayer]
    """At `times_ns`. Each size holds until the next."""


def tensor_peak(selection: Selection) -> TensorPeak | None:
    """Of the fullest described step. A phase's first counts only if it is alone, since it sets things up."""
    steps = tensor_steps(selection)
    steps = [step for step in steps if step.phase == selection.main_phase] or steps
    peaks = [
        _peak(step, blocks(selection.run, step)) for step in [own for own in steps if own.number] or steps
    ]
    return max(peaks, key=lambda peak: peak.size_bytes, default=None)


def _peak(step: TensorStep, own: Blocks) -> TensorPeak:
    moments = np.unique(np.append(own["start_ns"], own["end_ns"]))[:-1]
    sizes = {kind: _sizes_at(take(own, own["kind"] == kind), moments) for kind in KINDS}
    total = np.sum(list(sizes.values()), axis=0)
    top = int(total.argmax())
    alive = take(own, (own["start_ns"] <= moments[top]) & (moments[top] < own["end_ns"]))
    last = int(alive["start_ns"].argmax())
    shown = telling_moments(moments, total, _STRETCHES)
    layers = [
        TensorLayer(kind, KIND_NAMES[kind], each[shown].tolist(), int(each[top]))
        for kind, each in sizes.items()
        if each.any()
    ]
    place = alive["op"][last], alive["module"][last], alive["source"][last]
    return TensorPeak(
        step, int(total[top]), int(moments[top]), *place, _parts(alive), moments[shown].tolist(), layers
    )


def _sizes_at(own: Blocks, moments: Ints) -> Ints:
    changes = np.zeros(len(moments) + 1, np.int64)
    np.add.at(changes, np.searchsorted(moments, own["start_ns"]), own["size_bytes"])
    np.subtract.at(changes, np.searchsorted(moments, own["end_ns"]), own["size_bytes"])
    return np.cumsum(changes)[:-1]


def _parts(alive: Blocks) -> list[TensorPart]:
    sizes: dict[tuple[Kind, str, str | None, str | None], list[int]] = defaultdict(list)
    columns = alive["kind"], alive["module"], alive["op"], alive["source"], alive["size_bytes"].tolist()
    for kind, module, op, source, size_bytes in zip(*columns, strict=True):
        if kind == "activation" and module:
            sizes[kind, module, module, None].append(size_bytes)
        elif kind in ("activation", "temporary"):
            sizes[kind, op or "(outside any op)", module, source].append(size_bytes)
        else:
            sizes[kind, KIND_NAMES[kind], None, None].append(size_bytes)
    parts = [TensorPart(*key, sum(own), len(own)) for key, own in sizes.items()]
    return sorted(parts, key=lambda part: (-part.size_bytes, part.name))
