"""Cuts a trace into batches of events without ever holding the whole of it.

A block is cut where one event seems to end and the next to begin. If the piece then decodes as an array, the
cut was right. Only a block that does not is walked event by event, which also finds the damaged ones.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import msgspec

from tb_itt_plugin.importers.chrome import limits
from tb_itt_plugin.importers.chrome.decoding.batches import Batch, decode_batch
from tb_itt_plugin.importers.chrome.decoding.repair import is_event, repaired, without_args
from tb_itt_plugin.importers.chrome.decoding.scanner import scan_batch
from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.model.notices import InputError

_LIST_END = re.compile(rb"\}(?=\s*+,?\s*+(?:\]|\Z))")
_CLOSING = re.compile(rb'\]\s*+(?:(?P<seen>[}\[]|,\s*+["}])|,?\s*+\Z)')
_NEXT_EVENT = re.compile(rb'\{\s*"(?:ph|name|cat|pid|tid|ts|dur|args)"\s*:')
_BETWEEN_EVENTS = re.compile(rb"\}\s*+,?\s*+(?=%b)" % _NEXT_EVENT.pattern)
# Torch gives a name a line of its own. Whatever that holds, even JSON, starts no event.
_TORCH_NAME = re.compile(rb'\{\s*"ph": "\w",\s*"cat": "\w+",\s*"name": "[^\n]*",\r?\n\s*"pid"')
_SEPARATORS = re.compile(rb"[\s,]*")
_BARE_LIST = re.compile(rb"\s*\[")
_EVENT_LIST = re.compile(rb'"traceEvents"\s*:\s*\[')
_ONE_A_LINE = re.compile(rb'\s*(?=\{[^\n\[]*?"ph"\s*:\s*"[A-Za-z]")')
_PHASE = re.compile(rb'"ph"\s*:')
_BRACKET = re.compile(rb"\]")

_MAX_TRIES = 8
_MAX_BRACKETS = 256
_KEPT_TAIL_BYTES = 1 << 20
_scan = json.JSONDecoder(strict=False, parse_int=str, parse_float=str).raw_decode


class EventStream:
    def __init__(self, blocks: Iterator[bytes], losses: Losses) -> None:
        # The text before and after the list of events. Complete once the batches are exhausted.
        self.envelope = b""
        self._blocks = blocks
        self._losses = losses
        self._data = b""
        self._position = 0
        self._exhausted = False
        self._closed = False
        self._in_object = False
        self._count = 0

    def batches(self) -> Iterator[Batch]:
        self._in_object = self._open_list()
        while True:
            for take in (self._take_together, self._take_singly):
                if batch := take():
                    self._count += batch.events
                    yield batch
            if self._closed or self._exhausted:
                break
            if len(self._data) - self._position > limits.MAX_EVENT_BYTES:
                raise InputError(
                    f"Event {self._count + 1:,} is longer than {limits.MAX_EVENT_BYTES >> 20} MB, the limit. "
                    "The file is probably damaged; export the trace again."
                )
            self._read_more()
        if self._closed:
            self._read_tail()
        elif self._in_object or self._position < len(self._data):
            self._losses.add(Loss.TRUNCATED)

    def _read_more(self) -> None:
        """At least doubles what is pending, so that a long event is not scanned again for every block."""
        parts = [self._data[self._position :]]
        wanted = max(len(parts[0]), 1)
        while wanted > 0 and not self._exhausted:
            block = next(self._blocks, None)
            self._exhausted = block is None
            parts.append(block or b"")
            wanted -= len(parts[-1])
        self._data, self._position = b"".join(parts), 0

    def _open_list(self) -> bool:
        """Moves to the first event. The format lets a bare list go unclosed, but not one inside an object."""
        while not self._exhausted and len(self._data) <= limits.MAX_HEADER_BYTES:
            self._read_more()
            if start := _BARE_LIST.match(self._data) or _ONE_A_LINE.match(self._data):
                self._position = start.end()
                return False
            if start := _EVENT_LIST.search(self._data):
                self.envelope, self._position = self._data[: start.start()], start.end()
                return True
        if self._losses.counts[Loss.CORRUPT_GZIP]:
            raise InputError("The gzip data is corrupt. Copy the file again.")
        if not self._data.strip():
            raise InputError(
                "The trace file is empty. The profiler may have been stopped before it wrote anything, "
                "or the disk was full; record the trace again."
            )
        raise InputError(
            f'There is no "traceEvents" list in the file\'s first {limits.MAX_HEADER_BYTES >> 20} MB. '
            "It is truncated or is not a Chrome trace; export the trace again."
        )

    def _take_together(self) -> Batch | None:
        """All but the last, if they are well formed."""
        data, start = self._data, self._skip_separators()
        if (cut := _last_cut(data, start)) is None:
            return None
        try:
            batch = scan_batch(data, start, cut.start() + 1) or decode_batch(data[start : cut.start() + 1])
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None
        self._position = cut.end()
        return batch

    def _take_singly(self) -> Batch | None:
        """Stops at the end of the list, or at an event that is not all here yet."""
        pieces: list[bytes] = []
        while (start := self._skip_separators()) < len(self._data):
            if closing := _CLOSING.match(self._data, start):
                # At the end of the data so far, it may yet turn out to be a stray bracket.
                self._closed = self._exhausted or closing["seen"] is not None
                break
            taken = self._take_one(start)
            if taken is None:
                break
            piece, self._position = taken
            if piece is None:
                self._count_unreadable(len(pieces))
            elif piece:
                pieces.append(piece)
        return decode_batch(b",".join(pieces)) if pieces else None

    def _take_one(self, start: int) -> tuple[bytes | None, int] | None:
        """The event as valid JSON (None if it is beyond repair), and where it ends."""
        data = self._data
        if data.startswith(b"[", start):  # A stray bracket would make one list of all the events after it.
            return None, start + 1
        end, cut_off = _value_end(data, start)
        if end is not None:
            piece = data[start:end]
            if piece.startswith(b'"') and b"{" in piece:  # A stray quote, which reaches into the next event.
                return None, start + 1
            if piece == b"{}":  # Writers end their list with this, to follow the last comma.
                return b"", end
            return (piece if is_event(piece) else self._mend(piece)), end
        if cut_off and not self._exhausted:
            return None
        return self._take_damaged(start, cut_off)

    def _take_damaged(self, start: int, cut_off: bool) -> tuple[bytes | None, int] | None:
        data = self._data
        if not data.startswith(b"{", start) and (junk_end := _NEXT_EVENT.search(data, start)):
            return None, junk_end.start()
        name = _TORCH_NAME.match(data, start)
        body = name.end() if name else start + 1
        following = _BETWEEN_EVENTS.search(data, body)
        if not (following or self._exhausted):
            return None
        stop = following.start() + 1 if following else len(data)
        # Damage to an event's closing brace hides where the next one starts.
        for inner in islice(_NEXT_EVENT.finditer(data, body, stop), _MAX_TRIES):
            end, _ = _value_end(data, inner.start())
            if end is not None and is_event(data[inner.start() : end]):
                return self._mend(data[start : inner.start()]), inner.start()
        if not following and (end := self._end_of_list(start)) is not None:
            return self._mend(data[start:end].rstrip()), end
        if cut_off and not following:
            return None
        list_ends = [match.end() for match in islice(_LIST_END.finditer(data, body, stop), _MAX_TRIES)]
        for end in list_ends:
            if mended := repaired(data[start:end]):
                self._losses.add(Loss.REPAIRED)
                return mended, end
        if not following and not list_ends:
            return None
        end = stop if following else list_ends[0]
        return self._mend(data[start:end]), end

    def _end_of_list(self, start: int) -> int | None:
        """After a damaged last entry, the bracket from which the rest of the file is whole."""
        if _is_start_of_a_value(self._data[start:]):
            return None
        opening = b'{"": [' if self._in_object else b"["
        for bracket in islice(_BRACKET.finditer(self._data, start + 1), _MAX_BRACKETS):
            with suppress(msgspec.DecodeError):
                msgspec.json.decode(opening + self._data[bracket.start() :], type=msgspec.Raw)
                return bracket.start()
        return None

    def _mend(self, piece: bytes) -> bytes | None:
        if mended := repaired(piece):
            self._losses.add(Loss.REPAIRED)
        elif mended := without_args(piece):
            self._losses.add(Loss.UNREADABLE_ARGS)
        return mended

    def _count_unreadable(self, pending: int) -> None:
        self._losses.add(Loss.UNREADABLE)
        if self._losses.counts[Loss.UNREADABLE] > max(limits.MAX_UNREADABLE, self._count + pending):
            raise InputError("Most entries of the file are not trace events. Export the trace again.")

    def _skip_separators(self) -> int:
        separators = _SEPARATORS.match(self._data, self._position)
        self._position = separators.end() if separators else self._position
        return self._position

    def _read_tail(self) -> None:
        """Goes on to the file's end, because gzip keeps its checksum there."""
        tail = self._data[self._position :]
        for block in self._blocks:
            if len(tail) < _KEPT_TAIL_BYTES:
                tail += block
        if _PHASE.search(tail):
            self._losses.add(Loss.TRAILING)
        else:
            self.envelope += tail


def _last_cut(data: bytes, start: int) -> re.Match[bytes] | None:
    for reach in (1 << 11, 1 << 16):
        if cuts := list(_BETWEEN_EVENTS.finditer(data, max(start, len(data) - reach))):
            return cuts[-1]
    return None


def _is_start_of_a_value(data: bytes) -> bool:
    """Whether it breaks off between two tokens, as `{"sizes": [[]]}` may inside an event."""
    try:
        _scan(data.decode("latin-1"))
    except json.JSONDecodeError as error:
        return error.pos == len(data)
    return False


def _value_end(data: bytes, start: int) -> tuple[int | None, bool]:
    """Where the JSON value ends if it is well formed, and otherwise whether the data merely ran out."""
    # A decoding error takes time in proportion to its text, so the window starts small.
    width = 1 << 11
    while True:
        window = data[start : start + width].decode("latin-1")
        try:
            return start + _scan(window)[1], False
        except json.JSONDecodeError as error:
            # A word or an escape that is cut short is reported at its start.
            ran_out = error.msg.startswith("Unterminated") or error.pos > len(window) - len("-Infinity")
        if not ran_out or start + width >= len(data):
            return None, ran_out
        width *= 8
