"""Reads one trace file into a recording."""

from pathlib import Path

import numpy as np

from tb_itt_plugin.importers.chrome import devices, limits, training
from tb_itt_plugin.importers.chrome.collector import Collector
from tb_itt_plugin.importers.chrome.decoding.blocks import read_blocks
from tb_itt_plugin.importers.chrome.decoding.stream import EventStream
from tb_itt_plugin.importers.chrome.envelope import describe
from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.importers.chrome.ranges import OPEN, rows_by_track, without
from tb_itt_plugin.model.labels import TORCH_DOMAIN
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Intervals, Recording, Track
from tb_itt_plugin.model.sources import Progress


def read_trace(path: Path, progress: Progress) -> Recording:
    losses = Losses()
    collector = Collector(losses)
    try:
        with path.open("rb") as file:
            stream = EventStream(read_blocks(file, losses, progress), losses)
            for batch in stream.batches():
                collector.add(batch)
    except RecursionError:
        raise InputError(
            "An event's JSON is nested hundreds of levels deep, past the limit. Export it with flatter args."
        ) from None
    recording = _assemble(collector, stream.envelope, losses)
    recording.notices = losses.notices()
    recording.cut_short = bool(losses.counts[Loss.TRUNCATED] or losses.counts[Loss.CORRUPT_GZIP])
    return recording


def _assemble(collector: Collector, envelope: bytes, losses: Losses) -> Recording:
    ranges, table = collector.ranges(), collector.table
    if collector.span_ns and min(collector.span_ns) > 0 and (untimed := ranges.start_ns == 0).any():
        # Torch writes 0 for a device's event whose time it never learned.
        losses.add(Loss.BAD_TIME, int(untimed.sum()))
        ranges = without(ranges, untimed)
    counters = list(collector.counters.finish())
    if not len(ranges.label) and not counters:
        causes = " ".join(notice.text for notice in losses.notices() if notice.severity != "info")
        raise InputError(
            f"The trace holds no events to show. {causes or 'Check that the profiler was active.'}"
        )

    unfinished = ranges.end_ns == OPEN
    bounds_ns = list(collector.span_ns)
    for times_ns in (ranges.start_ns, ranges.end_ns[~unfinished], *(each.time_ns for each in counters)):
        if len(times_ns):
            bounds_ns += [int(times_ns.min()), int(times_ns.max())]
    origin_ns, last_ns = min(bounds_ns), max(bounds_ns)
    if last_ns - origin_ns >= 2**62:
        raise InputError("The trace spans more than a century. Its times must be in microseconds.")
    ranges.end_ns[unfinished] = last_ns

    devices.name_launchers(ranges, table, losses)
    training.demote_stub_steps(ranges, table, losses)
    training.charge_backward_to_modules(ranges, table, collector.tracks)
    training.add_allocated_bytes(ranges, table, collector.counters.allocations)

    from_torch = any(label.domain == TORCH_DOMAIN for label in table.labels)
    recording = Recording("PyTorch trace" if from_torch else "Chrome trace", end_ns=last_ns - origin_ns)
    describe(recording, envelope, origin_ns)
    recording.labels, recording.counters = table.labels, counters
    for counter in counters:
        counter.time_ns -= origin_ns
    for track_id, rows in rows_by_track(ranges.track).items():
        slices = Intervals(ranges.start_ns[rows], ranges.end_ns[rows], ranges.label[rows], unfinished[rows])
        slices.start_ns -= origin_ns
        slices.end_ns -= origin_ns
        _check_overlap(slices)
        recording.tracks.append(collector.tracks.track(track_id, slices))
    _join_devices_to_host(recording.tracks)
    return recording


def _check_overlap(slices: Intervals) -> None:
    most = limits.MAX_OPEN_RANGES
    # Too many are open if a range starts before the one `most` places earlier, among the ends, has ended.
    starts_ns, ends_ns = np.sort(slices.start_ns), np.sort(slices.end_ns)
    if (starts_ns[most:] < ends_ns[:-most]).any():
        raise InputError(
            f"More than {most:,} ranges are open at once on one thread, the limit. "
            "Check that every range is ended."
        )


def _join_devices_to_host(tracks: list[Track]) -> None:
    """Torch gives a device its number as a pid. Its kernels belong to the steps of the traced process."""
    device_pids = {track.pid for track in tracks if track.kind == "device"}
    hosts = {track.pid for track in tracks if track.kind == "thread" and track.pid > 0} - device_pids
    if len(hosts) == 1:
        for track in tracks:
            if track.pid in device_pids:
                track.parent_pid = min(hosts)
