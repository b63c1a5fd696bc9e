"""Gets a source's tables from the cache, or reads and ingests it."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin import importers
from tb_itt_plugin.ingest.pipeline import Checkpoint, ingest
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import Progress, Source
from tb_itt_plugin.store import cache
from tb_itt_plugin.store.writer import Writer

_READING_SHARE = 0.5
_LARGE_BLOCK_BYTES = 30 << 20


@dataclass
class Capture:
    source: Source
    entry: cache.Entry
    checkpoint: Checkpoint | None = None


def open_capture(source: Source, progress: Progress, earlier: Capture | None = None) -> Capture:
    """`earlier` is the same source as it was last opened; if it has only grown, ingest carries on from there."""
    if entry := cache.find(source):
        return earlier if earlier and earlier.entry.folder == entry.folder else Capture(source, entry)

    # Once it has freed a block this large, glibc keeps what is freed. Else every chunk's arrays are new pages.
    np.empty(_LARGE_BLOCK_BYTES, np.uint8)
    read = 0.0

    def reading(fraction: float) -> None:
        nonlocal read
        read = fraction * _READING_SHARE
        progress(read)

    if not (
        earlier and earlier.source.identity == source.identity is not None and cache.find(earlier.source)
    ):
        earlier = None
    resumed = earlier.checkpoint if earlier else None
    try:
        if resumed and resumed.read_on:
            recording = resumed.read_on(resumed.position.time_ns, reading)
        else:
            recording = importers.read(source, reading)
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror or error}.") from error

    with cache.building(source) as scratch:
        writer = Writer(scratch, earlier.entry.folder if earlier else None)
        info, checkpoint = ingest(
            recording,
            writer,
            lambda fraction: progress(read + fraction * (1 - read)),
            # A finished recording is ingested afresh, since closing may add to its past, such as functions' names.
            resumed if recording.growing else None,
        )
        entry = cache.publish(source, scratch, info, writer.flush())
    # If another viewer's entry won, its files are not the ones that the checkpoint names.
    return Capture(source, entry, checkpoint if entry.info is info else None)
