"""Decoded events, and their times in exact nanoseconds."""

from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tb_itt_plugin.model.recording import Floats, Ints, Mask

Scalar = str | int | float | None
_NO_ARGS = msgspec.Raw(b"{}")

# Below this, a double tells microseconds with three decimals apart. Torch's times stay below it.
_EXACT_FRACTION_US = 2.0**43
# Keeps sums and differences of times inside int64. As Unix time, this is the year 2112.
_MAX_US = 4.5e15


class Event(msgspec.Struct, gc=False):
    ph: str
    name: Scalar = None
    cat: Scalar = None
    pid: Scalar = 0
    tid: Scalar = 0
    ts: int | float | None = None
    dur: float | None = None
    id: Scalar = None
    id2: dict[str, Scalar] | None = None
    scope: Scalar = None
    args: msgspec.Raw = _NO_ARGS


class _ExactTime(msgspec.Struct, gc=False):
    ts: Decimal | None = None


# Not strict, because some tools write numbers as strings.
_decode_events = msgspec.json.Decoder(list[Event], strict=False).decode
decode_event = msgspec.json.Decoder(Event, strict=False).decode
_decode_exact_times = msgspec.json.Decoder(list[_ExactTime]).decode
_decode_any = msgspec.json.Decoder(float_hook=float).decode


class Times(NamedTuple):
    start_ns: Ints
    end_ns: Ints
    valid: Mask
    open_ended: Mask  # Has no duration, or -1 as Perfetto writes it.


def decode_events(text: bytes) -> tuple[list[Event], Times]:
    """Takes events with commas between them. Raises msgspec.DecodeError or UnicodeDecodeError."""
    array = b"[%b]" % text
    if not array.isascii():
        array.decode()  # The decoder does not check what it skips.
    events = _decode_events(array)
    return events, _times_of(events, array)


def args_of(event: Event) -> dict[str, Any]:
    try:
        args = _decode_any(event.args)
    except msgspec.ValidationError:  # An integer of thousands of digits.
        return {"args": bytes(event.args).decode()}
    return args if isinstance(args, dict) else {} if args is None else {"args": args}


def _times_of(events: list[Event], array: bytes) -> Times:
    stamps = [event.ts for event in events]
    start_us = _floats(stamps)
    duration_us = _floats([event.dur for event in events])
    open_ended = np.isnan(duration_us) | (duration_us == -1)
    duration_us[open_ended] = 0
    valid = (np.abs(start_us) < _MAX_US) & (duration_us >= 0) & (duration_us < _MAX_US)
    start_us[~valid] = duration_us[~valid] = 0

    fraction, whole = np.modf(start_us)
    rounded = np.flatnonzero(np.abs(start_us) >= _EXACT_FRACTION_US).tolist()
    if rounded := [row for row in rounded if isinstance(stamps[row], float)]:
        exact = _decode_exact_times(array)
        fraction[rounded] = [float((exact[row].ts or 0) - int(whole[row])) for row in rounded]

    # The end is rounded once, not as start plus duration, so ranges that end together still do.
    duration_fraction, duration_whole = np.modf(duration_us)
    end_ns = _nanoseconds(whole + duration_whole, fraction + duration_fraction)
    return Times(_nanoseconds(whole, fraction), end_ns, valid, open_ended)


def _floats(values: list[Any]) -> Floats:
    try:
        return np.fromiter(values, np.float64, len(values))
    except OverflowError:
        return np.array([value and min(max(value, -_MAX_US), _MAX_US) for value in values], np.float64)


def _nanoseconds(whole_us: Floats, fraction_us: Floats) -> Ints:
    # Halves go up rather than to even, and a little early, so the last bit of a sum cannot tip them.
    return whole_us.astype(np.int64) * 1000 + np.floor(fraction_us * 1000 + 0.501).astype(np.int64)
