"""The threads, device streams and async lanes of a trace, and what its metadata events call them."""

import re
import zlib

from tb_itt_plugin.importers.chrome import limits
from tb_itt_plugin.importers.chrome.decoding.events import Event, Scalar, args_of
from tb_itt_plugin.importers.chrome.labels import Lane
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Intervals, Track, TrackKind

_INTEGER = re.compile(r"-?[0-9]{1,18}")
_KINDS: dict[Lane, TrackKind] = {
    Lane.THREAD: "thread",
    Lane.PYTHON: "thread",
    Lane.DEVICE: "device",
    Lane.DEVICE_RANGES: "async",
    Lane.ASYNC: "async",
}
_DEVICE_LANES = (Lane.DEVICE, Lane.DEVICE_RANGES)


def text_of(identifier: Scalar) -> str:
    """The same for 7, 7.0 and "7"."""
    if isinstance(identifier, float) and identifier.is_integer():
        identifier = int(identifier)
    return "" if identifier is None else str(identifier)


def number_of(identifier: Scalar) -> int:
    """A pid or tid as a number. A word gets a negative one, which is the same in every file."""
    text = text_of(identifier)
    return int(text) if _INTEGER.fullmatch(text) else -2 - (zlib.crc32(text.encode()) >> 2)


class Tracks:
    def __init__(self) -> None:
        # A process, a thread (or a category of async events), and a lane.
        self.places: list[tuple[str, str, Lane]] = []
        self._ids: dict[tuple[str, str, Lane], int] = {}
        self._metadata: dict[tuple[str, str, str], str] = {}

    def id_of(self, pid: Scalar, tid: Scalar, lane: Lane) -> int:
        place = (text_of(pid), text_of(tid), lane)
        if place not in self._ids:
            if len(self.places) >= limits.MAX_TRACKS:
                raise InputError(
                    f"The trace has more than {limits.MAX_TRACKS:,} threads, the limit. Record fewer."
                )
            self._ids[place] = len(self.places)
            self.places.append(place)
        return self._ids[place]

    def add_metadata(self, event: Event) -> None:
        if event.name in ("process_name", "process_labels", "thread_name"):
            args = args_of(event)
            tid = text_of(event.tid) if event.name == "thread_name" else ""
            text = text_of(args.get("name", args.get("labels"))).strip()
            self._metadata[event.name, text_of(event.pid), tid] = text[: limits.MAX_TEXT_CHARS]

    def track(self, track_id: int, slices: Intervals) -> Track:
        pid, tid, lane = self.places[track_id]
        process = self._metadata.get(("process_name", pid, "")) or _default_name("Process", pid)
        labels = self._metadata.get(("process_labels", pid, ""))
        if labels and labels != "CPU":
            process = f"{process} ({labels})"
        name = self._metadata.get(("thread_name", pid, tid)) or _default_name(
            "Stream" if lane in _DEVICE_LANES else "Thread", tid
        )
        if lane is Lane.ASYNC:
            name = f"{tid} (async)" if tid else "Async"
        elif lane is Lane.PYTHON:
            name = f"Python calls of {name}"
        elif lane is Lane.DEVICE_RANGES:
            name = f"Ranges of {name}"
        key = f"{pid!r}/{tid!r}/{lane}"
        return Track(key, number_of(pid), number_of(tid), name, process, slices, _KINDS[lane])


def _default_name(noun: str, identifier: str) -> str:
    return f"{noun} {identifier}".strip() if not identifier or _INTEGER.fullmatch(identifier) else identifier
