"""Digests events that differ only in their times and ids by decoding one of each kind. See skeletons.c."""

import ctypes
from collections.abc import Callable
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from tb_itt_plugin.importers.chrome.digest import IS_USED, Digest, complete_of, digest, phases_of, tally
from tb_itt_plugin.importers.chrome.events import Batch, checked_batch
from tb_itt_plugin.importers.chrome.labels import BOOKKEEPING
from tb_itt_plugin.importers.chrome.ranges import NO_SEQUENCE
from tb_itt_plugin.model.recording import Ints

LIBRARY = Path(__file__).with_name("libtb_itt_skeletons.so")
# The thread tells a backward op from a forward one, so it stays in the skeleton.
_IDS = b"".join(bytes([len(key)]) + key.encode() for key in BOOKKEEPING if key != "Fwd thread id")
_FIELDS = 7
_SHORTEST_EVENT_BYTES = 32


@cache
def _scanner() -> Callable[..., int] | None:
    if not LIBRARY.exists():  # Installed without a compiler.
        return None
    scan = ctypes.CDLL(str(LIBRARY)).tbitt_skeletons
    text, number = ctypes.c_char_p, ctypes.c_int64
    scan.argtypes, scan.restype = (text, number, number, text, ctypes.c_void_p, number), number
    return scan


def digest_by_skeletons(data: bytes, start: int, stop: int) -> Digest | None:
    """The same as `digest` gives, or None where only that can tell. Raises as `checked_batch` does."""
    if (scan := _scanner()) is None:
        return None
    rows = np.empty(((stop - start) // _SHORTEST_EVENT_BYTES + 1, _FIELDS), np.int64)
    if (count := scan(data, start, stop, _IDS, rows.ctypes.data, len(rows))) < 0:
        return None
    rows = rows[:count]
    skeleton = rows[:, 2]
    is_new = np.diff(np.maximum.accumulate(skeleton), prepend=-1) > 0
    examples = _decoded(data, rows[is_new]).events
    example_phases = phases_of(examples)
    phases, is_example = example_phases[skeleton], example_phases == ord("X")
    is_complete, used = is_example[skeleton], IS_USED[phases]
    _, _, skeleton, start_ns, duration_ns, sequence, _ = rows[is_complete].T
    if (start_ns < 0).any() or (duration_ns < 0).any():
        return None

    complete = None
    if len(skeleton):
        kinds = complete_of(list(compress(examples, is_example.tolist())))
        kind = (np.cumsum(is_example) - 1)[skeleton]
        is_numbered = kinds.sequence[kind] != NO_SEQUENCE
        if (sequence[is_numbered] < 0).any():
            return None
        sequence = np.where(is_numbered, sequence * 2 + kinds.sequence[kind] % 2, NO_SEQUENCE)
        complete = kinds._replace(example=kinds.example[kind], sequence=sequence)
    rest = rows[used & ~is_complete]
    others = digest(_decoded(data, rest)).others if len(rest) else []
    return Digest(count, complete, start_ns.copy(), start_ns + duration_ns, others, tally(phases[~used]))


def _decoded(data: bytes, rows: Ints) -> Batch:
    return checked_batch(b",".join([data[start:stop] for start, stop in rows[:, :2].tolist()]))
