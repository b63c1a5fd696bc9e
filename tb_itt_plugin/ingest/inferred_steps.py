"""Gives steps to a trace that marks none, from the calls of its DataLoaders."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tb_itt_plugin.ingest.roles import INFERRED_DOMAIN, Meaning, meaning_of
from tb_itt_plugin.model.labels import BACKWARD_NODE, Label, Role
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import Intervals, Ints, Mask, Recording

_NOTICE = Notice(
    "steps-inferred",
    "No step is marked here, so each batch of a DataLoader was taken for one; those without a backward pass are "
    "not training. To mark steps, give torch.profiler a `schedule` and call `prof.step()`.",
    "info",
)


class _Batch(NamedTuple):
    """Calls of loaders with no op between them, and what follows up to the next call."""

    waits: list[tuple[int, int]]
    end_ns: int
    ops: Ints  # Rows, in time order.


def with_inferred_steps(recording: Recording) -> Recording:
    # Our own captures are streams, whose steps the recorder marks or infers.
    if not all(isinstance(track.slices, Intervals | None) for track in recording.tracks):
        return recording
    meanings = [meaning_of(label) for label in recording.labels]
    is_wait = np.array([_is_loader_call(meaning) for meaning in meanings], bool)
    if not is_wait.any() or any(meaning.role is Role.STEP for meaning in meanings):
        return recording
    is_op = np.array([meaning.role is Role.OP for meaning in meanings], bool)
    is_backward = np.array([label.name.startswith(BACKWARD_NODE) for label in recording.labels], bool)
    names = np.unique([label.name for label in recording.labels], return_inverse=True)[1]
    # A loader's own range becomes a scope inside the wait, so its time shows even where no step is found.
    labels = [
        replace(label, role=Role.SCOPE) if wait else label
        for label, wait in zip(recording.labels, is_wait, strict=True)
    ]
    # With a GPU, backward runs on a thread of its own.
    timed = [(track.pid, track.slices) for track in recording.tracks if isinstance(track.slices, Intervals)]
    tracks = []
    for track in recording.tracks:
        if isinstance(own := track.slices, Intervals) and is_wait[own.label].any():
            backward_ns = np.concatenate(
                [s.start_ns[is_backward[s.label]] for pid, s in timed if pid == track.pid]
            )
            batches = _used_batches(_batches(own, is_wait, is_op), own, names, is_backward)
            track = replace(track, slices=_with_steps(own, batches, np.sort(backward_ns), labels))
        tracks.append(track)
    notices = [_NOTICE] if len(labels) > len(meanings) else []
    return replace(recording, labels=labels, tracks=tracks, notices=recording.notices + notices)


def _is_loader_call(meaning: Meaning) -> bool:
    return meaning.role is Role.WAIT and meaning.phase is None


def _batches(slices: Intervals, is_wait: Mask, is_op: Mask) -> list[_Batch]:
    in_order = np.argsort(slices.start_ns, kind="stable")
    waits, ops = in_order[is_wait[slices.label[in_order]]], in_order[is_op[slices.label[in_order]]]
    op_starts_ns = slices.start_ns[ops]
    calls: list[tuple[int, int]] = []
    for start_ns, end_ns in zip(slices.start_ns[waits].tolist(), slices.end_ns[waits].tolist(), strict=True):
        if not calls or start_ns >= calls[-1][1]:  # A dataset may use a loader of its own.
            calls.append((start_ns, end_ns))
    batches, first = [], 0
    ends_ns = [start_ns for start_ns, _ in calls[1:]] + [int(slices.end_ns[ops].max(initial=0))]
    for last, end_ns in enumerate(ends_ns):
        following = ops[slice(*np.searchsorted(op_starts_ns, (calls[last][1], end_ns)))]
        if len(following):
            batches.append(_Batch(calls[first : last + 1], end_ns, following))
            first = last + 1
    return batches


def _used_batches(batches: list[_Batch], slices: Intervals, names: Ints, is_backward: Mask) -> list[_Batch]:
    """The call that finds a loader exhausted is followed by a few ops too, but not by those of a forward pass."""

    def forward_names(batch: _Batch) -> set[int]:
        own = slices.label[batch.ops]
        return set(names[own[np.cumsum(is_backward[own]) == 0]].tolist())

    if not batches:
        return []
    usual = forward_names(sorted(batches, key=lambda batch: len(batch.ops))[len(batches) // 2])
    return [batch for batch in batches if 2 * len(usual & forward_names(batch)) >= len(usual)]


def _with_steps(
    slices: Intervals, batches: list[_Batch], backward_ns: Ints, labels: list[Label]
) -> Intervals:
    """Appends the labels that it uses."""
    label_ids: dict[str, int] = {}
    added = []
    for waits, end_ns, _ in batches:
        first, after = np.searchsorted(backward_ns, (waits[0][0], end_ns))
        phase = "train" if after > first else "test" if len(backward_ns) else "inference"
        for kind, spans in (("step", [(waits[0][0], end_ns)]), ("data_wait", waits)):
            label = label_ids.setdefault(f"{phase}_{kind}", len(labels) + len(label_ids))
            added += [(*span, label) for span in spans]
    labels += [Label(name, INFERRED_DOMAIN) for name in label_ids]
    starts_ns, ends_ns, label_id = np.array(added, np.int64).reshape(-1, 3).T
    # First, so that a wait is the parent of the loader's range, whose times it has.
    return Intervals(
        np.concatenate([starts_ns, slices.start_ns]),
        np.concatenate([ends_ns, slices.end_ns]),
        np.concatenate([label_id.astype(np.int32), slices.label]),
        None
        if slices.unfinished is None
        else np.concatenate([np.zeros(len(added), bool), slices.unfinished]),
    )
