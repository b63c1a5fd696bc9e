"""Reads one result directory into a recording."""

import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

from tb_itt_plugin.importers.vtune.result.clock import Clock, read_clock
from tb_itt_plugin.importers.vtune.result.database import Database
from tb_itt_plugin.importers.vtune.result.files import DATABASE
from tb_itt_plugin.importers.vtune.result.machine import describe_machine
from tb_itt_plugin.importers.vtune.result.remarks import Remark, how_to_export, how_to_finalize
from tb_itt_plugin.importers.vtune.result.samples import SampleReader
from tb_itt_plugin.importers.vtune.result.tasks import read_tasks
from tb_itt_plugin.importers.vtune.result.threads import Threads, link_workers
from tb_itt_plugin.model.metrics.events import metrics_from_events
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.recording import CPU_NS, Recording
from tb_itt_plugin.model.sources import Progress


def read_result(folder: Path, progress: Progress) -> Recording:
    if not (folder / DATABASE).is_file():
        raise InputError(
            f"The VTune result has no {DATABASE.as_posix()}: it is still being collected, or was not "
            f"finalised. {how_to_finalize(folder)}"
        )
    try:
        with closing(Database(folder / DATABASE)) as database:
            return _read(folder, database, progress)
    # SQLite's message may quote a damaged name, which Python then fails to decode.
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_INTERRUPT):
            raise _unknown_schema(folder, str(error)) from error
        raise InputError(
            f"The VTune result's database cannot be read ({error}); it may be an incomplete copy. "
            f"{how_to_finalize(folder)}"
        ) from error


def _read(folder: Path, database: Database, progress: Progress) -> Recording:
    clock = read_clock(database)
    if clock is None:
        raise InputError(
            "The VTune result's database holds no times: it was not finalised, or has an unknown schema. "
            f"{how_to_finalize(folder)} Failing that, {how_to_export(folder)}"
        )
    recording = Recording("VTune result", clock.start_unix_ns, end_ns=clock.elapsed_ns, metric_source="vtune")
    nominal_hz = describe_machine(recording, folder, database)
    remarks: Counter[Remark] = Counter()
    faults: list[str] = []

    threads = Threads(database)
    recording.labels = read_tasks(database, clock, threads, remarks, faults)
    progress(0.5)
    samples = SampleReader(database, clock, threads, remarks, faults)
    samples.read_cpu_samples()
    samples.read_event_samples()
    samples.give_to_threads(nominal_hz)
    recording.sites, recording.tracks = samples.sites.all(), threads.used()
    progress(1)

    if not recording.tracks and not samples.totals:
        if remarks[Remark.PAUSED_SAMPLES] or clock.paused_ns >= clock.elapsed_ns > 0:
            raise InputError(
                "Collection was paused throughout, so the VTune result is empty. Check that the program "
                "enters `tb_itt.profile`, or collect without -start-paused."
            )
        if faults:
            raise InputError(" ".join([*faults, how_to_finalize(folder)]))
        raise _unknown_schema(folder, "it holds no tasks or samples that tb-itt knows")
    if not faults:
        remarks[Remark.NO_TASKS] = not any(track.slices for track in recording.tracks)
        remarks[Remark.NO_SAMPLES] = not any(track.samples for track in recording.tracks)
    remarks[Remark.WORKERS] = link_workers(recording) and bool(samples.totals)
    if clock.paused_ns:
        recording.counters.append(clock.pause_counter())
    recording.summary = _summary(clock, samples.totals)
    advice = f"{how_to_finalize(folder)} Failing that, {how_to_export(folder)}"
    recording.notices += [Notice("vtune-unreadable-table", f"{fault} {advice}") for fault in faults]
    recording.notices += [remark.notice(remarks[remark], folder) for remark in Remark if remarks[remark]]
    return recording


def _summary(clock: Clock, totals: dict[str, float]) -> dict[str, float | str | None]:
    summary: dict[str, float | str | None] = {"elapsed_s": clock.elapsed_ns / 1e9}
    if clock.paused_ns:
        summary["paused_s"] = clock.paused_ns / 1e9
    if CPU_NS in totals:
        summary["cpu_s"] = totals[CPU_NS] / 1e9
        if collecting_ns := clock.elapsed_ns - clock.paused_ns:
            summary["cores_used"] = totals[CPU_NS] / collecting_ns
    events = {name: count for name, count in totals.items() if name != CPU_NS}
    return summary | metrics_from_events(events)


def _unknown_schema(folder: Path, cause: str) -> InputError:
    return InputError(
        f"The VTune result is empty or has an unknown schema ({cause}). {how_to_export(folder)}"
    )
