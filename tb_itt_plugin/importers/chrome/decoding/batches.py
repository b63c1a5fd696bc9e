"""A batch of events as columns, by decoding every one of them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, count
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tb_itt_plugin.importers.chrome.decoding.events import Event, decode_events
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

Key = tuple[Any, ...]


_Number = Annotated[int, msgspec.Meta(ge=-(2**61), le=2**61)]


class _Link(msgspec.Struct, gc=False):
    number: _Number = msgspec.field(name="Sequence number", default=NO_SEQUENCE)
    correlation: _Number | None = None
    forward_thread: int = msgspec.field(name="Fwd thread id", default=0)


class Complete(NamedTuple):
    """Events with a duration, which are nearly all of a big trace."""

    # One of each kind, by all that tells it from others.
    examples: dict[Key, Event]
    example: Ids
    sequence: Ints


class Batch(NamedTuple):
    events: int
    complete: Complete | None
    start_ns: Ints
    end_ns: Ints
    # Those of other phases that are used, with their times, or None where that is invalid.
    others: list[tuple[Event, int | None]]
    unused: dict[str, int]  # By phase.


def decode_batch(text: bytes) -> Batch:
    """Takes and raises what `decode_events` does."""
    events, times = decode_events(text)
    phases = phases_of(events)
    is_complete, used = (phases == ord("X")) & times.valid, IS_USED[phases]
    rows = np.flatnonzero(used & ~is_complete)
    others = zip(rows.tolist(), times.start_ns[rows].tolist(), times.valid[rows].tolist(), strict=True)
    return Batch(
        len(events),
        complete_of(list(compress(events, is_complete.tolist()))) if is_complete.any() else None,
        times.start_ns[is_complete],
        np.where(times.open_ended, OPEN, times.end_ns)[is_complete],
        [(events[row], time_ns if valid else None) for row, time_ns, valid in others],
        tally(phases[~used]),
    )


def tally(phases: NDArray[np.uint8]) -> dict[str, int]:
    counts = np.bincount(phases)
    return {chr(phase): int(counts[phase]) for phase in np.flatnonzero(counts)}


def complete_of(events: list[Event]) -> Complete:
    # JSON holds no NUL, so it can part the events' args while one pass takes the ids out of them all.
    args = b"\0".join([event.args for event in events])
    places = map(attrgetter("name", "cat", "pid", "tid"), events)
    keys = zip(places, _IDS.sub(b"", args).split(b"\0"), strict=True)
    first_rows: dict[Key, int] = {}
    first_row = np.fromiter(map(first_rows.setdefault, keys, count()), np.int32, len(events))
    numbers = np.cumsum(first_row == np.arange(len(events)), dtype=np.int32) - 1
    examples = {key: events[row] for key, row in first_rows.items()}
    return Complete(examples, numbers[first_row], _sequences(args, len(events)))


def phases_of(events: Sequence[Event]) -> NDArray[np.uint8]:
    """Each event's letter, or "?"."""
    phases = [event.ph for event in events]
    letters = "".join(phases)
    if len(letters) != len(phases) or "" in phases:
        letters = "".join(phase if len(phase) == 1 else "?" for phase in phases)
    return np.frombuffer(letters.encode("ascii", "replace"), np.uint8)


def _sequences(args: bytes, length: int) -> Ints:
    if b'"Sequence number"' in args or b'"correlation"' in args:
        with suppress(msgspec.ValidationError):  # Some other tool's use of the key.
            links = msgspec.json.decode(b"[%b]" % args.replace(b"\0", b","), type=list[_Link], strict=False)
            codes = [
                link.number * 2 + (link.forward_thread > 0)
                if link.correlation is None
                else link.correlation * 2
                for link in links
            ]
            return np.maximum(np.array(codes, np.int64), NO_SEQUENCE)
    return np.full(length, NO_SEQUENCE, np.int64)
