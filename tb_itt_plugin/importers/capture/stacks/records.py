"""The samples of all of a capture's processes, as far as they have been read."""

import copy
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tb_itt_plugin.importers.capture.losses import Losses
from tb_itt_plugin.importers.capture.records import StreamFile, Words, label_ids_of, tags_of, times_of, whole
from tb_itt_plugin.importers.capture.stacks.names import NO_ROOM_ID, TORN_ID, FileNames, Kind
from tb_itt_plugin.importers.capture.stacks.tree import StackTree
from tb_itt_plugin.model.arrays.columns import Typed, concatenate, take
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import Ids
from tb_itt_plugin.model.stacks import Collections, PythonStacks, StackSamples, StackThread, ThreadState

_BLOCK_RECORDS = 1 << 18
_FRAME_BITS = 24
_LAST_SAMPLES = 200
_MOST_HZ = 1000
_INLINE = re.compile(r"\S+( -[WX] \S+| -\S+)* -[a-zA-Z]*c ")


class StackRecords:
    def __init__(self, origin_ns: int, python_hz: int, command: str) -> None:
        self._origin_ns, self._python_hz = origin_ns, min(python_hz, _MOST_HZ)
        # These only grow, so copies share them.
        self._tree = StackTree(is_inline=bool(_INLINE.match(command)))
        self._names: dict[Path, FileNames] = {}
        self._thread_ids: dict[Path, dict[int, int]] = {}
        self._threads: list[StackThread] = []

        self._counts: dict[Path, int] = {}
        self._samples: list[StackSamples] = []
        self._collections: list[Collections] = []
        self._damaged = 0
        self._wall_ns: Counter[int | None] = Counter()  # Of the reserved frames, and under None of all.
        self._last_period_ns = 0.0

    def since(self, time_ns: int) -> "StackRecords":
        """A copy without the samples before that time, for reading on."""
        later = copy.copy(self)
        later._counts, later._wall_ns = self._counts.copy(), self._wall_ns.copy()
        later._samples = [take(own, own["time_ns"] >= time_ns) for own in _in_order(self._samples)]
        later._collections = [take(own, own["time_ns"] >= time_ns) for own in _in_order(self._collections)]
        return later

    def read(self, folder: Path, files: list[StreamFile], thread_of: Callable[[int], StackThread]) -> None:
        """One process's files."""
        for file in files:
            for start in range(self._counts.get(file.path, 0), file.count, _BLOCK_RECORDS):
                records = file.read(start, min(start + _BLOCK_RECORDS, file.count))
                is_whole = whole(records, start)
                self._damaged += int((~is_whole).sum()) * file.header_is_whole
                self._add(file.path, records[is_whole])
            self._counts[file.path] = file.count
        # A thread may have been given a name or a track since.
        for tid, number in self._thread_ids.get(folder, {}).items():
            self._threads[number] = thread_of(tid)

    def resolved(self, losses: Losses) -> PythonStacks | None:
        losses.damaged_records += self._damaged
        if not self._samples:
            return None
        self._samples, self._collections = _in_order(self._samples), _in_order(self._collections)
        tree, threads = self._tree, self._threads[:]
        return PythonStacks(
            tree.functions[:], tree.stacks[:], threads, self._samples[0], self._collections[0]
        )

    def notices(self) -> list[Notice]:
        notices, all_ns = [], max(self._wall_ns[None], 1)
        # In a short run, a single sample is more than 1%.
        if (torn := self._wall_ns[TORN_ID] / all_ns) >= 0.01 and self._wall_ns[TORN_ID] >= 0.2e9:
            text = (
                f"For {torn:.0%} of the threads' time, Python stacks changed too fast to be read. That time is in the "
                "row [stack not read], and is missing from the functions that had it."
            )
            notices.append(Notice("stacks-torn", text, "info"))
        if self._wall_ns[NO_ROOM_ID]:
            text = (
                f"There was no room to keep new Python stacks, so {self._wall_ns[NO_ROOM_ID] / all_ns:.1%} of the "
                "threads' time is in the row [stack not kept]. They may take a sixteenth of max_bytes, up to 64 MiB."
            )
            notices.append(Notice("stacks-not-kept", text, "info"))
        if self._python_hz and self._last_period_ns > 1.7e9 / self._python_hz:
            text = (
                f"Python stacks came {1e9 / self._last_period_ns:,.3g} times a second in the end, and not "
                f"{self._python_hz:,}: their sampler slows down to stay within its share of max_bytes and of a core. "
                "Each sample stands for more time, so totals hold."
            )
            notices.append(Notice("stacks-thinned", text, "info"))
        return notices

    def _add(self, path: Path, records: Words) -> None:
        names, kinds = self._names.setdefault(path, FileNames(self._tree)), tags_of(records)
        defining = records[kinds <= Kind.FRAME]
        for kind, own_id, words in zip(
            tags_of(defining).tolist(), label_ids_of(defining).tolist(), defining[:, :3].tolist(), strict=True
        ):
            names.define(kind, own_id, *words)

        collected = records[kinds == Kind.COLLECTED]
        self._collections.append(
            Collections(
                time_ns=np.maximum(times_of(collected) - self._origin_ns, 0),
                thread=self._numbered(path.parent, collected),
                wall_ns=collected[:, 1].astype(np.int64),
                count=collected[:, 2].astype(np.int64),
            )
        )
        is_sample = np.isin(kinds & ~np.uint16(15), (Kind.SAMPLE, Kind.SAMPLE_COLLECTING))
        self._add_samples(path.parent, names, records[is_sample & (kinds % 16 <= max(ThreadState))])

    def _add_samples(self, folder: Path, names: FileNames, records: Words) -> None:
        kinds, wall_ns = tags_of(records), records[:, 1].astype(np.int64)
        frame = (records[:, 2] % (1 << _FRAME_BITS)).astype(np.int64)
        keys, which = np.unique(2 * frame + (kinds >= Kind.SAMPLE_COLLECTING), return_inverse=True)
        samples = StackSamples(
            time_ns=np.maximum(times_of(records) - self._origin_ns, 0),
            thread=self._numbered(folder, records),
            wall_ns=wall_ns,
            cpu_ns=(records[:, 2] >> _FRAME_BITS).astype(np.int64) * 1000,
            stack=np.array([names.stack(key // 2, bool(key % 2)) for key in keys.tolist()], np.int32)[which],
            state=(kinds % 16).astype(np.int8),
        )
        self._samples.append(samples)
        self._wall_ns[None] += int(wall_ns.sum())
        self._wall_ns.update({own: int(wall_ns[frame == own].sum()) for own in (TORN_ID, NO_ROOM_ID)})
        # An idle thread's records are longer, so only those of running threads tell the rate.
        periods_ns = wall_ns[samples["state"] == ThreadState.RUNNING][-_LAST_SAMPLES:]
        if folder.parent.name != "workers" and len(periods_ns) >= 5:
            self._last_period_ns = float(np.median(periods_ns))

    def _numbered(self, folder: Path, records: Words) -> Ids:
        tids, which = np.unique(label_ids_of(records), return_inverse=True)
        own = self._thread_ids.setdefault(folder, {})
        for tid in tids.tolist():
            if tid not in own:
                own[tid] = len(self._threads)
                self._threads.append(StackThread(0, tid, "", "thread", None, None))
        numbers: Ids = np.array([own[tid] for tid in tids.tolist()], np.int32)[which]
        return numbers


def _in_order(pieces: list[Typed]) -> list[Typed]:
    """As one piece, if there is any."""
    if not pieces:
        return []
    joined = concatenate(pieces)
    return [take(joined, np.argsort(joined["time_ns"], kind="stable"))]
