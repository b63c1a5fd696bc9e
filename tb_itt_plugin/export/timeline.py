"""A run's slices for a report: all of them in some stretches, and the longest elsewhere."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tb_itt_plugin.analysis.python import lanes
from tb_itt_plugin.analysis.timeline.slice_details import facts_as_text
from tb_itt_plugin.model.arrays.columns import AnyColumns, Columns, changes, column, concatenate, length, take
from tb_itt_plugin.model.arrays.pyramid import thin
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import StepPlaces, periods, selected_steps
from tb_itt_plugin.runs.timeline.slices import Slices, path_labels, slices_touching
from tb_itt_plugin.runs.timeline.tracks import counter_points, counter_tracks, echoing_tracks, tracks_by_id

_BUCKETS = 2048
_LEAST_BUCKETS = 128
_MOST_STEPS = 20_000
_ALL_STACK_SLICES_UP_TO = 20_000


class Stretch(NamedTuple):
    slices: Slices
    in_full: Span | None = None


def _zoom(span: Span, buckets: int) -> int:
    return max(int(np.ceil(np.log2((span.end_ns - span.start_ns + 1) / buckets))), 0)


def _in_order(slices: Slices) -> Slices:
    """A chunk's are in this order already, and sorting takes ten times as long as looking."""
    keys = [column(slices, name) for name in ("duration_ns", "start_ns", "depth", "track")]
    falls = np.zeros(max(length(slices) - 1, 0), bool)
    for key in keys:
        falls = np.where(key[1:] == key[:-1], falls, key[1:] < key[:-1])
    return take(slices, np.lexsort(keys)) if falls.any() else slices


class ExportedTimeline:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._tracks = [track.id for track in tracks_by_id(run).values() if track.slices]
        self.whole = Span(0, run.duration_ns + 1)
        self.stretches = [self.coarse(self.whole, _LEAST_BUCKETS)]

    def coarse(self, span: Span, buckets: int = _BUCKETS) -> Stretch:
        zoom = _zoom(span, buckets)
        pieces = slices_touching(self.run, self._tracks, span.start_ns, span.end_ns, zoom)
        return Stretch(thin(_in_order(concatenate([thin(_in_order(piece), zoom) for piece in pieces])), zoom))

    def full(self, span: Span, most_slices: int) -> Stretch | None:
        """None if there are too many."""
        pieces, count = [], 0
        for piece in slices_touching(self.run, self._tracks, span.start_ns, span.end_ns):
            pieces.append(piece)
            count += length(piece)
            if count > most_slices:
                return None
        return Stretch(_in_order(concatenate(pieces)), span)

    def has(self, span: Span) -> bool:
        return any(own.start_ns <= span.start_ns and span.end_ns <= own.end_ns for own in self._detailed)

    @property
    def _detailed(self) -> list[Span]:
        return [stretch.in_full for stretch in self.stretches if stretch.in_full]

    def answer(self) -> dict[str, Any]:
        run, echoing = self.run, echoing_tracks(self.run)
        slices = _in_order(concatenate([stretch.slices for stretch in self.stretches]))
        slices = take(
            slices,
            changes(*(column(slices, key) for key in ("track", "depth", "start_ns", "duration_ns", "node"))),
        )
        nodes, label = np.unique(slices["node"], return_inverse=True)
        labels = [
            {
                "name": own.name,
                "domain": own.domain,
                "role": own.role,
                "module": own.module,
                "facts": facts_as_text(own),
            }
            for own in path_labels(run, nodes.tolist())
        ]
        steps = selected_steps(Selection(run), StepPlaces, "phase")
        if length(steps) > _MOST_STEPS:
            inside = [
                (steps["start_ns"] < span.end_ns) & (steps["end_ns"] > span.start_ns)
                for span in self._detailed
            ]
            steps = take(steps, np.any([*inside, np.zeros(length(steps), bool)], axis=0))
        return {
            "run": run.name,
            "launch": run.shown.id,
            "slices": packed({**slices, "node": label}),
            "labels": labels,
            "stacks": self._stacks(),
            "periods": periods(run),
            "threads": [
                {"rank": track.rank, "kind": track.kind, "echoes": id in echoing}
                for id, track in sorted(tracks_by_id(run).items())
            ],
            "steps": steps,
            "counters": {
                str(counter.id): counter_points(run, counter.id, _zoom(self.whole, _BUCKETS), self.whole)
                for counter in counter_tracks(Selection(run))
            },
            "detailed": sorted(self._detailed, key=lambda span: span.start_ns),
        }

    @cached_property
    def _stack_slices(self) -> lanes.StackSlices:
        return lanes.folded_lanes(self.run, [own.id for own in lanes.stack_tracks(Selection(self.run))])

    def _stacks(self) -> dict[str, Any] | None:
        """In a long run, as with calls: all in the detailed stretches, and the longest elsewhere."""
        if not length(slices := self._stack_slices):
            return None
        if length(slices) > _ALL_STACK_SLICES_UP_TO:
            pieces = [thin(slices, _zoom(self.whole, _LEAST_BUCKETS))]
            pieces += [lanes.touching(slices, span.start_ns, span.end_ns) for span in self._detailed]
            slices = concatenate(pieces)
            slices = take(slices, np.lexsort((slices["start_ns"], slices["depth"], slices["track"])))
            slices = take(slices, changes(slices["track"], slices["depth"], slices["start_ns"]))
        nodes, label = np.unique(slices["node"], return_inverse=True)
        functions = lanes.lane_functions(self.run)
        return {
            "slices": packed({**slices, "node": label, "unfinished": np.zeros(len(label), bool)}),
            "labels": [lanes.named(functions[node]) for node in nodes.tolist()],
        }


def packed(slices: AnyColumns) -> Columns:
    """Differences compress several times better than starts."""
    return {key: values for key, values in slices.items() if key != "start_ns"} | {
        "start_step_ns": np.diff(slices["start_ns"], prepend=0),
        "unfinished": slices["unfinished"].astype(np.int8),
    }
