"""A batch of events as columns, by decoding only one event of each template. See scanner.c."""

import ctypes
from collections.abc import Callable
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from tb_itt_plugin.importers.chrome.decoding.batches import (
    IS_USED,
    Batch,
    complete_of,
    decode_batch,
    phases_of,
    tally,
)
from tb_itt_plugin.importers.chrome.decoding.events import decode_events
from tb_itt_plugin.importers.chrome.labels import BOOKKEEPING
from tb_itt_plugin.importers.chrome.ranges import NO_SEQUENCE
from tb_itt_plugin.model.recording import Ints

LIBRARY = Path(__file__).with_name("libtb_itt_scanner.so")
# The thread tells a backward op from a forward one, so it stays in the template.
_IDS = b"".join(bytes([len(key)]) + key.encode() for key in BOOKKEEPING if key != "Fwd thread id")
_FIELDS = 7
_SHORTEST_EVENT_BYTES = 32


@cache
def _scanner() -> Callable[..., int] | None:
    if not LIBRARY.exists():  # Installed without a compiler.
        return None
    scan = ctypes.CDLL(str(LIBRARY)).tbitt_scan
    text, number = ctypes.c_char_p, ctypes.c_int64
    scan.argtypes, scan.restype = (text, number, number, text, ctypes.c_void_p, number), number
    return scan


def scan_batch(data: bytes, start: int, stop: int) -> Batch | None:
    """The same as `decode_batch` gives, or None where only that can tell. Raises as that does."""
    if (scan := _scanner()) is None:
        return None
    rows = np.empty(((stop - start) // _SHORTEST_EVENT_BYTES + 1, _FIELDS), np.int64)
    if (count := scan(data, start, stop, _IDS, rows.ctypes.data, len(rows))) < 0:
        return None
    rows = rows[:count]
    template = rows[:, 2]
    is_new = np.diff(np.maximum.accumulate(template), prepend=-1) > 0
    examples, _ = decode_events(_text_of(data, rows[is_new]))
    example_phases = phases_of(examples)
    phases, is_example = example_phases[template], example_phases == ord("X")
    is_complete, used = is_example[template], IS_USED[phases]
    _, _, template, start_ns, duration_ns, sequence, _ = rows[is_complete].T
    if (start_ns < 0).any() or (duration_ns < 0).any():
        return None

    complete = None
    if len(template):
        kinds = complete_of(list(compress(examples, is_example.tolist())))
        kind = (np.cumsum(is_example) - 1)[template]
        is_numbered = kinds.sequence[kind] != NO_SEQUENCE
        if (sequence[is_numbered] < 0).any():
            return None
        sequence = np.where(is_numbered, sequence * 2 + kinds.sequence[kind] % 2, NO_SEQUENCE)
        complete = kinds._replace(example=kinds.example[kind], sequence=sequence)
    rest = rows[used & ~is_complete]
    others = decode_batch(_text_of(data, rest)).others if len(rest) else []
    return Batch(count, complete, start_ns.copy(), start_ns + duration_ns, others, tally(phases[~used]))


def _text_of(data: bytes, rows: Ints) -> bytes:
    return b",".join([data[start:stop] for start, stop in rows[:, :2].tolist()])
