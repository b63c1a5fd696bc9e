"""Other processes that decode the later parts of a large trace while the reader is at the first.

A helper guesses where an event starts, and stops at anything irregular. Its work is used only if the reader
arrives at that very place between two events. So a helper can fail in any way, and costs only time.
"""

import io
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path
from typing import IO

from tb_itt_plugin.importers.chrome.blocks import BLOCK_BYTES
from tb_itt_plugin.importers.chrome.digest import Digest
from tb_itt_plugin.importers.chrome.stream import BETWEEN_EVENTS, whole_events

LEAST_PART_BYTES = 64 << 20
_MOST_PARTS = 4
# About what the reader gets through while a helper starts.
_HEAD_START_BYTES = 64 << 20


class Helpers:
    def __init__(self, path: Path, file: io.BufferedReader) -> None:
        self._file = file
        self._running = ExitStack()
        self._by_start: dict[int, tuple[subprocess.Popen[bytes], IO[bytes]]] = {}
        size = path.stat().st_size
        with suppress(OSError):
            for start, stop in pairwise([*_starts(path, size), size]):
                output = self._running.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                # Not through multiprocessing, which would run the user's script again.
                command = [sys.executable, "-P", "-m", __name__, str(path), str(start), str(stop)]
                helper = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.DEVNULL
                )
                self._running.enter_context(helper)
                self._running.callback(helper.kill)
                self._by_start[start] = helper, output
        self.starts = list(self._by_start)

    def skip_ahead(self) -> Iterator[Digest]:
        if self._file.tell() not in self._by_start:
            return
        helper, output = self._by_start.pop(self._file.tell())
        helper.wait()
        output.seek(0)
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                reached, batch = pickle.load(output)
                self._file.seek(reached)
                yield batch

    def close(self) -> None:
        self._running.close()


def _starts(path: Path, size: int) -> list[int]:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    parts, lead = min(cpus, _MOST_PARTS, size // LEAST_PART_BYTES), min(_HEAD_START_BYTES, size // 4)
    starts = []
    with path.open("rb") as file:
        # Neither compressed nor marked as another encoding.
        is_plain = file.read(16).lstrip()[:1] in (b"{", b"[")
        for part in range(1, parts) if is_plain else ():
            near = file.seek(lead + (size - lead) * part // parts)
            if found := BETWEEN_EVENTS.search(file.read(BLOCK_BYTES)):
                starts.append(near + found.end())
    return starts


def _decode(path: Path, position: int, stop: int) -> None:
    with path.open("rb") as file:
        while True:
            file.seek(position)
            batch, taken = whole_events(file.read(min(BLOCK_BYTES, stop - position)), 0)
            if batch is None:
                return
            position += taken
            pickle.dump((position, batch), sys.stdout.buffer)


if __name__ == "__main__":
    _decode(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
