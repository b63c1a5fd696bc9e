"""Boils a batch of events down to columns. It needs nothing of other batches, so any thread can do it."""

import re
from collections.abc import Sequence
from itertools import compress, count
from operator import attrgetter
from typing import Any, NamedTuple, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from tb_itt_plugin.importers.chrome.events import Autograd, Batch, Event, PlainEvent, times_of
from tb_itt_plugin.importers.chrome.labels import BOOKKEEPING
from tb_itt_plugin.importers.chrome.ranges import NO_SEQUENCE, OPEN
from tb_itt_plugin.model.recording import Ids, Ints

INSTANT = {"i", "I", "R"}
ASYNC_BEGIN, ASYNC_END, ASYNC_INSTANT = {"b", "S"}, {"e", "F"}, {"n", "T", "p"}
ASYNC = ASYNC_BEGIN | ASYNC_END | ASYNC_INSTANT
_USED = {"X", "B", "E", "C", "M"} | INSTANT | ASYNC
IS_USED = np.array([chr(code) in _USED for code in range(128)])

_ID = rb'"(?:%b)": ?(?:-?\d++|null),? ?' % "|".join(BOOKKEEPING).encode()
_IDS = re.compile(rb"%b(?:%b)*+" % (_ID, _ID))
_decode_autograd = msgspec.json.Decoder(list[Autograd]).decode

Key = tuple[Any, ...]


class Complete(NamedTuple):
    """Events with a duration, which are nearly all of a big trace."""

    # One of each kind, by all that tells it from others.
    examples: dict[Key, Event]
    example: Ids
    sequence: Ints


class Digest(NamedTuple):
    events: int
    complete: Complete | None
    start_ns: Ints
    end_ns: Ints
    # Those of other phases that are used, with their times, or None where that is invalid.
    others: list[tuple[Event, int | None]]
    unused: dict[str, int]  # By phase.


def digest(batch: Batch) -> Digest:
    times, phases = times_of(batch), phases_of(batch.events)
    is_complete, used = (phases == ord("X")) & times.valid, IS_USED[phases]
    rows = np.flatnonzero(used & ~is_complete)
    others = zip(rows.tolist(), times.start_ns[rows].tolist(), times.valid[rows].tolist(), strict=True)
    return Digest(
        len(batch.events),
        complete_of(list(compress(batch.events, is_complete.tolist()))) if is_complete.any() else None,
        times.start_ns[is_complete],
        np.where(times.open_ended, OPEN, times.end_ns)[is_complete],
        [(batch.events[row], time_ns if valid else None) for row, time_ns, valid in others],
        tally(phases[~used]),
    )


def tally(phases: NDArray[np.uint8]) -> dict[str, int]:
    counts = np.bincount(phases)
    return {chr(phase): int(counts[phase]) for phase in np.flatnonzero(counts)}


def complete_of(events: list[Event]) -> Complete:
    # Made one at a time: a list of so many tuples would keep the garbage collector busy.
    keys: Any = map(attrgetter("name", "cat", "pid", "tid"), events)
    links: Sequence[Autograd]
    if isinstance(events[0], PlainEvent):
        links = [event.ids for event in cast(list[PlainEvent], events)]
    else:
        # JSON holds no NUL, so it can part the events' args while one pass takes the ids out of them all.
        args = b"\0".join([event.args for event in events])
        keys = zip(keys, _IDS.sub(b"", args).split(b"\0"), strict=True)
        links = _links_in(args)
    first_rows: dict[Key, int] = {}
    first_row = np.fromiter(map(first_rows.setdefault, keys, count()), np.int32, len(events))
    numbers = np.cumsum(first_row == np.arange(len(events)), dtype=np.int32) - 1
    examples = {key: events[row] for key, row in first_rows.items()}
    return Complete(examples, numbers[first_row], _sequences(links, len(events)))


def phases_of(events: Sequence[Event]) -> NDArray[np.uint8]:
    """Each event's letter, or "?"."""
    phases = [event.ph for event in events]
    letters = "".join(phases)
    if len(letters) != len(phases) or "" in phases:
        letters = "".join(phase if len(phase) == 1 else "?" for phase in phases)
    return np.frombuffer(letters.encode("ascii", "replace"), np.uint8)


def _links_in(args: bytes) -> Sequence[Autograd]:
    try:
        return _decode_autograd(b"[%b]" % args.replace(b"\0", b",")) if b'"Sequence number"' in args else ()
    except msgspec.ValidationError:  # Some other tool's use of the key.
        return ()


def _sequences(links: Sequence[Autograd], length: int) -> Ints:
    if not links:
        return np.full(length, NO_SEQUENCE, np.int64)
    codes = np.fromiter([link.number for link in links], np.int64, length) * 2
    numbered = codes >= 0
    codes[numbered] += np.array(
        [link.forward_thread > 0 for link in compress(links, numbered.tolist())], bool
    )
    return np.maximum(codes, NO_SEQUENCE)
