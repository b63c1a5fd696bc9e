"""Digests the next pieces of a trace on other threads, on the guess that each holds only whole events.

The reader uses a digest only if it arrives at the piece's start between two events. So a wrong guess costs only time.
"""

import re
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import msgspec

from tb_itt_plugin.importers.chrome.digest import Digest, digest
from tb_itt_plugin.importers.chrome.events import checked_batch
from tb_itt_plugin.importers.chrome.skeletons import digest_by_skeletons
from tb_itt_plugin.model.cpus import usable_cpus

EVENT_START = rb'\{\s*"(?:ph|name|cat|pid|tid|ts|dur|args)"\s*:'
BETWEEN_EVENTS = re.compile(rb"\}\s*+,?\s*+(?=" + EVENT_START + rb")")
# Only the scanner runs without the GIL, so more would wait for each other.
_MOST_THREADS = 3


class Piece(NamedTuple):
    text: bytes
    events: Future[Digest | None] | None = None


def pieces_of(blocks: Iterator[bytes]) -> Generator[Piece, None, None]:
    """The same text, cut again where events seem to end."""
    threads = min(usable_cpus(), _MOST_THREADS)
    ahead: deque[Piece] = deque()
    rest = b""
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            if cut := last_cut(block, 0):
                text = b"".join((rest, memoryview(block)[: cut.end()]))
                ahead.append(Piece(text, pool.submit(digest_if_whole, text, 0, len(rest) + cut.start() + 1)))
                rest = block[cut.end() :]
            else:
                ahead.append(Piece(rest + block))
                rest = b""
            if len(ahead) > threads:
                yield ahead.popleft()
        yield from ahead
    yield Piece(rest)


def last_cut(data: bytes, start: int) -> re.Match[bytes] | None:
    for reach in (1 << 11, 1 << 16):
        if cuts := list(BETWEEN_EVENTS.finditer(data, max(start, len(data) - reach))):
            return cuts[-1]
    return None


def digest_if_whole(data: bytes, start: int, stop: int) -> Digest | None:
    try:
        return digest_by_skeletons(data, start, stop) or digest(checked_batch(memoryview(data)[start:stop]))
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
