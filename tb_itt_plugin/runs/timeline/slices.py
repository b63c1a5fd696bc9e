"""Reads single slices, touching only the chunks that can hold them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from tb_itt_plugin.model.arrays.columns import (
    Columns,
    Groups,
    column,
    concatenate,
    take,
)
from tb_itt_plugin.model.arrays.pyramid import MAX_ZOOM
from tb_itt_plugin.model.labels import Named, Role
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Ids, Ints, Mask
from tb_itt_plugin.model.spans import SliceRef, Span
from tb_itt_plugin.runs.lookups import (
    Json,
    facts_of,
    threads,
)
from tb_itt_plugin.runs.run import Run, typed
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store.database import narrowed

# A DataFrame of this many takes about 1 GB while it is built.
MAX_SLICES_AT_ONCE = 10_000_000


class Slices(TypedDict):
    track: Ids
    depth: Ids
    start_ns: Ints
    duration_ns: Ints
    child_ns: Ints
    node: Ids  # An index into `Run.paths`.
    period: Ids
    unfinished: Mask


@dataclass(frozen=True)
class Chunk(Span):
    chunk: int  # -1 stands for the long slices, which lie anywhere.
    count: int  # Of the slices that are wanted.


@dataclass
class PathLabel(Named):
    """What the slices of one call path have in common."""

    module: str | None
    facts: Json
    notes: Json


def slice_at(slices: Slices, row: int) -> SliceRef:
    start_ns, track, depth = (
        int(slices["start_ns"][row]),
        int(slices["track"][row]),
        int(slices["depth"][row]),
    )
    return SliceRef(start_ns, start_ns + int(slices["duration_ns"][row]), track, depth)


def path_labels(run: Run, nodes: list[int] | None = None) -> list[PathLabel]:
    """In the order of their nodes."""
    paths, own = (
        run.paths,
        np.arange(len(run.paths["name"])) if nodes is None else np.unique(np.array(nodes, int)),
    )
    texts = run.database.table("labels")["notes"][paths["label"][own]].tolist()
    notes, roles = {text: json.loads(text) for text in set(texts)}, {role.value: role for role in Role}
    columns = (
        *(column(paths, name)[own].tolist() for name in ("name", "domain")),
        map(roles.get, paths["role"][own].tolist()),
        paths["module"][own].tolist(),
        facts_of(run, own),
        map(notes.get, texts),
    )
    return list(map(PathLabel, *columns))


def has_coarse_slices(run: Run, span: Span, zoom: int) -> bool:
    """Whether `slices_touching` leaves any out at this zoom."""
    chunks = run.database.table("chunks")
    return bool(
        (
            (chunks["zoom"] <= zoom)
            & (chunks["start_ns"] < span.end_ns)
            & (chunks["end_ns"] >= span.start_ns)
        ).any()
    )


def slices_touching(
    run: Run, tracks: list[int], start_ns: int, end_ns: int, zoom: int = -1
) -> Iterator[Slices]:
    """In pieces. With a zoom, slices that it would hide may be left out."""
    database = run.database
    chunks, on_tracks = database.table("chunks"), np.isin(database.table("tracks")["track"], tracks)

    def touching(slices: Columns) -> Slices:
        starts = slices["start_ns"]
        rows = np.flatnonzero((starts < end_ns) & (starts + slices["duration_ns"] >= start_ns))
        return typed(Slices, slices, rows=rows[on_tracks[slices["track"][rows]]])

    near = (chunks["start_ns"] < end_ns) & (chunks["end_ns"] >= start_ns) & database.chunks_with(on_tracks)
    is_coarse, pieces = chunks["zoom"] <= zoom, [database.table("long_slices")]
    if (near & is_coarse).any():
        # One zoom closer, since a capture's buckets are not aligned with its run's.
        zooms = np.arange(MAX_ZOOM + 1) >= zoom - 1
        pieces.append(
            database.select("coarse_slices", chunk=near & is_coarse, track=on_tracks, last_zoom=zooms)
        )
    yield concatenate(list(map(touching, pieces)))
    for chunk in np.flatnonzero(near & ~is_coarse).tolist():
        yield touching(database.chunk(chunk))


def _lowered(text: str) -> str:
    """Letter by letter, as the tab does. `lower` alone has a final sigma, and two letters for a dotted I."""
    return text.replace("\u0130", "i").replace("\u03a3", "\u03c3").lower()


class SliceFilter:
    """The slices of a selection, or the calls among them whose names hold a text in any case, or are that text."""

    def __init__(self, selection: Selection, text: str | None = None, whole_name: bool = False) -> None:
        run, self._run, self._step = selection.run, selection.run, selection.one_step
        self._wanted = {"period": selection.periods, "track": selection.tracks}
        if text is not None:
            names, part = run.paths["name"], _lowered(text)
            self._wanted["node"] = (
                names == text if whole_name else np.array([part in _lowered(own) for own in names], bool)
            )
            self._wanted["track"] &= ~threads(run)["echoes"]
        calls, spans = selection.rollup("calls", True, **self._wanted), run.database.table("chunks")
        groups = Groups(calls["chunk"])
        chunks = calls["chunk"][groups.rows]
        start_ns, end_ns = (
            np.append(spans["start_ns"], 0)[chunks],
            np.append(spans["end_ns"], run.duration_ns)[chunks],
        )
        found = map(Chunk, *(own.tolist() for own in (start_ns, end_ns, chunks, groups.sum(calls["count"]))))
        self.chunks = sorted(found, key=lambda chunk: chunk.start_ns)
        self.count = sum(chunk.count for chunk in self.chunks)

    def read(self, chunk: int) -> Slices:
        database = self._run.database
        slices = narrowed(
            database.chunk(chunk) if chunk >= 0 else database.table("long_slices"), **self._wanted
        )
        return typed(Slices, slices, rows=self._step.holds(slices) if self._step else slice(None))


def selected_slices(selection: Selection) -> Slices:
    """In time order, parents before their children."""
    chosen = SliceFilter(selection)
    if chosen.count > MAX_SLICES_AT_ONCE:
        raise InputError(
            f"The selection holds {chosen.count:,} slices, and at most {MAX_SLICES_AT_ONCE:,} are loaded at once. "
            "Narrow it, as in PATH@epoch=2,phase=train,rank=0."
        )
    slices = concatenate([chosen.read(chunk) for chunk in {-1, *(chunk.chunk for chunk in chosen.chunks)}])
    return take(slices, np.lexsort((slices["depth"], slices["track"], slices["start_ns"])))
