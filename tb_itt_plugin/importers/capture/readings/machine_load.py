"""A capture's readings of the machine: who used its CPUs, and how fast they were."""

import json
from enum import IntEnum
from typing import cast

import numpy as np

from tb_itt_plugin.importers.capture.journal import Start
from tb_itt_plugin.importers.capture.losses import Losses, whole_records
from tb_itt_plugin.importers.capture.records import StreamFile
from tb_itt_plugin.model.arrays.columns import Array, Columns
from tb_itt_plugin.model.machine.load import Readings, load_between
from tb_itt_plugin.model.recording import Counter, Floats, Recording

_RECORD = np.dtype(
    [("time_ns", "i8"), ("value", "i8"), ("second", "i8"), ("number", "i4"), ("kind", "u2"), ("check", "u2")]
)
# Times of another would be compared with this one's, so they are left out.
_PROBE_VERSION = 2
_LEAST_SHOWN_NS = 10**9


class _Kind(IntEnum):
    ROOT = 1
    ANCESTOR = 2
    PROGRAM = 3
    CPUS = 4
    THROTTLED = 5
    PROBE = 6


def add_machine_load(recording: Recording, start: Start, files: list[StreamFile], losses: Losses) -> None:
    records = whole_records(files, _RECORD, losses)
    records["time_ns"] = np.maximum(records["time_ns"] - start.time_ns, 0)
    roots, ancestors, program, cpus, throttled, probes = (records[records["kind"] == kind] for kind in _Kind)
    if not (len(roots) and len(program)):
        return
    stolen, probes = cpus[cpus["number"] > 0], probes[probes["number"] == _PROBE_VERSION]
    time_ns = np.unique(records["time_ns"][records["kind"] >= _Kind.PROGRAM])

    def column(own: Array, field: str, unit: float = 1e9) -> Floats:
        values = np.full(len(time_ns), np.nan)
        values[np.searchsorted(time_ns, own["time_ns"])] = own[field] / unit
        return values

    # A rank may bind itself to its CPUs after it has started.
    cpu_bits, counts = np.unique(program["second"], return_counts=True)
    meter = {
        "meter": 0,
        "rank": None,
        "space": start.process_space or "",
        "root": int(roots["number"][0]),
        "ancestors": json.dumps(ancestors["number"].tolist()),
        "cpu_bits": int(cpu_bits[counts.argmax()]),
    }
    recording.whole_tables["meters"] = {name: np.array([value], object) for name, value in meter.items()}
    readings = Readings(
        time_ns=time_ns,
        own_s=column(program, "value"),
        busy_s=column(cpus, "value"),
        stolen_s=column(stolen, "second"),
        throttled_s=column(throttled, "value"),
        probe_s=column(probes, "value"),
        quickest_probe_s=column(probes, "second"),
    )
    recording.whole_tables["meter_readings"] = {
        "meter": np.zeros(len(time_ns), np.int32),
        **cast(Columns, readings),
    }
    recording.counters += _counters(readings, start)


def _counters(readings: Readings, start: Start) -> list[Counter]:
    """Those that have something to show."""
    time_ns = readings["time_ns"]
    if time_ns[-1] - time_ns[0] < _LEAST_SHOWN_NS:
        return []
    load = load_between(readings, [(readings, True)], time_ns[:-1], time_ns[1:])
    series = {
        ("Machine speed", "%"): 100 * np.fmin.reduce(load["probe_s"]) / load["probe_s"],
        ("Stolen", "%"): 100 * load["stolen_share"],
        ("Throttled", "%"): 100 * load["throttled_share"],
    }
    # One capture cannot tell ranks that were started apart from strangers.
    if start.rank is None:
        series["Other programs' CPU", "CPUs"] = load["other_cores"].round(1)
    return [
        Counter(name, unit, time_ns[:-1], values.round(1), start.pid)
        for (name, unit), values in series.items()
        if (values.round(1) > 0).any()
    ]
