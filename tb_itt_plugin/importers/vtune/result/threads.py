"""A result's threads, and which of them work for which."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_itt_plugin.importers.vtune.result.database import NONE, Database
from tb_itt_plugin.model.labels import EPOCH_DOMAIN, STEP_DOMAIN, TORCH_DOMAIN
from tb_itt_plugin.model.recording import Intervals, Ints, Mask, Recording, Track

_OPENMP_LIBRARY = re.compile(r"lib(gomp|iomp5|omp)\b")
_OPENMP_THREAD = re.compile(r"OMP Worker|gomp_thread_start|_*kmp_launch")
_HELPER_PROCESS = re.compile(r"amplxe-[\w-]+|vtune(-[\w-]+)?")
_TID_SUFFIX = re.compile(r" \(TID: \d+\)$")


class Threads:
    def __init__(self, database: Database) -> None:
        self.of_band = database.link("dd_band", "dd_thread")
        processes = database.records("dd_process", "pid", "name")
        self._tracks: dict[int, Track] = {}
        self._helpers: list[int] = []
        for rowid, (tid, name, process) in database.records(
            "dd_thread", "thread_id", "name", "process"
        ).items():
            pid, process_name = processes.get(process, (None, None))
            if _HELPER_PROCESS.fullmatch(str(process_name)):
                self._helpers.append(rowid)
            pid, tid = (number if isinstance(number, int) else NONE for number in (pid, tid))
            name = _TID_SUFFIX.sub("", str(name or "Thread"))
            # A process keeps its pid and tid through exec, so they alone are no key.
            self._tracks[rowid] = Track(
                f"{pid}/{tid}/{rowid}", pid, tid, name, str(process_name or "Process")
            )

    def track(self, rowid: int) -> Track:
        if rowid not in self._tracks:
            self._tracks[rowid] = Track(f"unknown/{rowid}", NONE, NONE, "Unknown thread", "Unknown process")
        return self._tracks[rowid]

    def is_helper(self, threads: Ints) -> Mask:
        return np.isin(threads, self._helpers)

    def used(self) -> list[Track]:
        return [track for track in self._tracks.values() if track.slices or track.samples]


class ThreadColumns:
    """Gathers batches of rows, and hands them over thread by thread."""

    def __init__(self) -> None:
        self._parts: defaultdict[int, list[tuple[NDArray[Any], ...]]] = defaultdict(list)

    def add(self, keep: Mask, thread: Ints, *columns: NDArray[Any]) -> None:
        rows = np.flatnonzero(keep)
        rows = rows[np.argsort(thread[rows], kind="stable")]
        for own in np.split(rows, np.flatnonzero(np.diff(thread[rows])) + 1):
            if len(own):
                self._parts[int(thread[own[0]])].append(tuple(column[own] for column in columns))

    def drain(self) -> Iterator[tuple[int, list[NDArray[Any]]]]:
        for thread in list(self._parts):
            yield thread, [np.concatenate(parts) for parts in zip(*self._parts.pop(thread), strict=True)]


def link_workers(recording: Recording) -> bool:
    """Where our recorder marks the training thread, its OpenMP workers work for it. Tells whether any do."""
    domains = {track.key: _domains(track, recording) for track in recording.tracks}
    trainers = defaultdict(list)
    for track in recording.tracks:
        if domains[track.key] & {STEP_DOMAIN, EPOCH_DOMAIN}:
            trainers[track.pid].append(track)
    for track in recording.tracks:
        if track.pid not in trainers:
            # Loader workers. With several ranks in one result, nothing says whose they are.
            track.parent_pid = next(iter(trainers)) if len(trainers) == 1 else None
        elif len(trainers[track.pid]) == 1 and _is_openmp_worker(track, domains[track.key], recording):
            track.works_for = trainers[track.pid][0].key
    return any(track.works_for for track in recording.tracks)


def _domains(track: Track, recording: Recording) -> set[str]:
    if not isinstance(track.slices, Intervals):
        return set()
    return {recording.labels[label].domain for label in np.unique(track.slices.label).tolist()}


def _is_openmp_worker(track: Track, domains: set[str], recording: Recording) -> bool:
    if domains & {STEP_DOMAIN, EPOCH_DOMAIN}:
        return False
    if _OPENMP_THREAD.match(track.name):
        return True
    # A thread that calls ops is in the OpenMP runtime too, as the leader of a team of its own.
    if any(domain == TORCH_DOMAIN or domain.startswith("tb_itt.") for domain in domains):
        return False
    sites = np.unique(track.samples.site).tolist() if track.samples else []
    return any(domain.startswith("dnnl::") for domain in domains) or any(
        _OPENMP_LIBRARY.match(recording.sites[site].library) for site in sites
    )
