"""A trace file as blocks of UTF-8, whether or not it is compressed or complete."""

import codecs
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain

from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.importers.packing import GZIP_MAGIC, check_expansion
from tb_itt_plugin.model.sources import Progress

# Smaller blocks decode the same kinds of event more often, and larger ones leave the CPU's cache.
BLOCK_BYTES = 1 << 22


def read_blocks(file: io.BufferedReader, losses: Losses, progress: Progress) -> Iterator[bytes]:
    blocks = _stored_blocks(file, losses, progress)
    first = next(blocks, b"")
    encoding = json.detect_encoding(first)
    blocks = chain([first], blocks)
    if encoding == "utf-8":
        return blocks
    # Invalid UTF-8 after a byte order mark passes through, to be repaired and counted like any other.
    errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
    return (text.encode("utf-8", errors) for text in codecs.iterdecode(blocks, encoding, errors))


def _stored_blocks(file: io.BufferedReader, losses: Losses, progress: Progress) -> Iterator[bytes]:
    read = partial(file.read, BLOCK_BYTES)
    size = max(os.fstat(file.fileno()).st_size, 1)
    for block in _inflate(file, losses) if file.peek(2).startswith(GZIP_MAGIC) else iter(read, b""):
        progress(min(file.tell() / size, 1))
        yield block


def _inflate(file: io.BufferedReader, losses: Losses) -> Iterator[bytes]:
    block = bytearray()
    with gzip.GzipFile(fileobj=file) as stream:
        try:
            # Unlike `read`, `read1` loses nothing when the stream breaks off.
            while piece := stream.read1(BLOCK_BYTES):
                block += piece
                if len(block) < BLOCK_BYTES:
                    continue
                check_expansion(stream.tell(), file.tell())
                yield bytes(block)
                block.clear()
        except EOFError:
            losses.add(Loss.TRUNCATED)
        except (zlib.error, gzip.BadGzipFile):
            losses.add(Loss.CORRUPT_GZIP)
    yield bytes(block)
