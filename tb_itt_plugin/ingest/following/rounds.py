"""Takes a capture's new chunks from time to time, and publishes its entry once it can no longer change."""

import os
import time
from pathlib import Path

from tb_itt_plugin import importers
from tb_itt_plugin.importers.capture.journal import read_journal
from tb_itt_plugin.importers.capture.records import open_stream
from tb_itt_plugin.ingest.captures import keep_freed_memory
from tb_itt_plugin.ingest.chunks.chunker import CHUNK_EDGES
from tb_itt_plugin.ingest.following.head_start import HeadStart
from tb_itt_plugin.ingest.following.room import NoRoomError, Room
from tb_itt_plugin.store import cache

# After each round, for so many times as long as it took.
_REST = 3
_LEAST_REST_S = 0.1
_POLL_S = 0.005
# Under `tb-itt run`, a program may go on for long after its profile.
_MOST_CLOSING_S = 20
# From the program's end, or from when its capture is whole. What takes longer is left to whoever opens the run.
_GRACE_S = 2


def follow(capture: Path, room: Room) -> None:
    ended_s: float | None = None

    def go_on(fraction: float = 0) -> None:
        nonlocal ended_s
        # By this, those who open the run know that its entry is still coming.
        os.utime(scratch)
        room.wait()
        if ended_s is None and not room.is_recording() and (_is_whole(capture) or not room.is_alive()):
            ended_s = time.monotonic()
        if ended_s and time.monotonic() > ended_s + _GRACE_S:
            raise NoRoomError

    keep_freed_memory()
    if not (source := importers.recognise(capture)):
        return
    with cache.building(source, is_awaited=True) as scratch:
        head_start, seen = HeadStart(scratch, go_on), 0
        while room.is_recording():
            before_s = time.process_time()
            if (records := _records(capture)) >= seen + CHUNK_EDGES:
                head_start.advance(source)
                seen = records
            room.wait(max(_REST * (time.process_time() - before_s), _LEAST_REST_S))
            go_on()
        closed_s = time.monotonic()
        while not _is_whole(capture):
            if time.monotonic() > closed_s + _MOST_CLOSING_S:
                return
            time.sleep(_POLL_S)
            go_on()
        if source := importers.recognise(capture):
            head_start.publish(source)


def _records(capture: Path) -> int:
    return sum(open_stream(path).count for path in capture.glob("[0-9]*-*.tasks"))


def _is_whole(capture: Path) -> bool:
    """The last that `tb-itt run` does is to note the exit of a process for all of which the capture stands."""
    journal = read_journal(capture)
    is_launched = journal.start and journal.start.parent_pid is not None
    return (journal.exit_ns if is_launched else journal.end_ns) is not None
