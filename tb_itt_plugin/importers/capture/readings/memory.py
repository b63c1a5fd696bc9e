"""A capture's readings of resident memory, and what it found to hold more and more."""

from enum import IntEnum
from pathlib import Path

import msgspec
import numpy as np

from tb_itt_plugin.importers.capture.journal import Start, read_lines
from tb_itt_plugin.importers.capture.losses import Losses, whole_records
from tb_itt_plugin.importers.capture.records import StreamFile
from tb_itt_plugin.model.arrays.columns import Array, Columns
from tb_itt_plugin.model.recording import Counter, Recording

_RECORD = np.dtype([("time_ns", "i8"), ("kib", "u4", 4), ("pid", "i4"), ("kind", "u2"), ("check", "u2")])
_UNKNOWN_KIB = 2**32 - 1


class _Kind(IntEnum):
    OWN = 1
    SHARES = 2
    BIRTH = 3
    DEATH = 4


class _Holder(msgspec.Struct):
    name: str
    place: str
    kind: str
    size: int
    added: int
    item_bytes: int


class _Census(msgspec.Struct):
    since_ns: int
    time_ns: int
    holders: list[_Holder]


def add_memory(
    recording: Recording, capture: Path, start: Start, files: list[StreamFile], losses: Losses
) -> None:
    records = whole_records(files, _RECORD, losses)
    records["time_ns"] = np.maximum(records["time_ns"] - start.time_ns, 0)
    own = records[records["kind"] == _Kind.OWN]
    if not len(own):
        return
    readings = _sizes(own, "data_bytes", "file_bytes", "swapped_bytes", "peak_bytes")
    limit = start.memory_limit
    watcher: dict[str, object] = {
        "rank": None,
        "pid": start.pid,
        "space": start.process_space or "",
        "limit_bytes": limit and limit.size_bytes,
        "limit_group": limit and limit.group,
    }
    tables = {
        "watchers": _columns([watcher]),
        "memory_readings": readings,
        "memory_shares": _shares(records),
        "memory_holders": _holders(capture, start, losses),
    }
    for name, columns in tables.items():
        if columns:
            rows = len(next(iter(columns.values())))
            recording.whole_tables[name] = columns | {"watcher": np.zeros(rows, np.int32)}
    # It replaces the readings at the steps' ends, which are all that an older capture has.
    resident = readings["data_bytes"] + readings["file_bytes"]
    recording.counters = [each for each in recording.counters if each.name != "Resident memory"]
    recording.counters.append(Counter("Resident memory", "bytes", own["time_ns"].copy(), resident, start.pid))


def _sizes(records: Array, *names: str) -> Columns:
    sizes = np.where(records["kib"] == _UNKNOWN_KIB, np.nan, records["kib"] * 1024.0)
    return {"time_ns": records["time_ns"].copy(), **dict(zip(names, sizes.T.copy(), strict=True))}


def _shares(records: Array) -> Columns:
    """Each row with the lifetime of its process. An ID may come round again."""
    is_share = records["kind"] == _Kind.SHARES
    start_ns, end_ns = records["time_ns"].copy(), np.full(len(records), records["time_ns"].max())
    order = np.flatnonzero(records["kind"] != _Kind.OWN)
    order = order[np.argsort(records["pid"][order], kind="stable")]
    kind, pid = records["kind"][order], records["pid"][order]
    is_first = (kind[1:] == _Kind.BIRTH) | (kind[:-1] == _Kind.DEATH) | (pid[1:] != pid[:-1])
    for life in np.split(order, np.flatnonzero(is_first) + 1) if len(order) else ():
        start_ns[life] = records["time_ns"][life[0]]
        if records["kind"][life[-1]] == _Kind.DEATH:
            end_ns[life] = records["time_ns"][life[-1]]
    shares = _sizes(records[is_share], "data_bytes", "file_bytes", "proportional_bytes", "private_bytes")
    lives = {"start_ns": start_ns[is_share], "end_ns": end_ns[is_share]}
    return shares | lives | {"pid": records["pid"][is_share].astype(np.int64)}


def _holders(capture: Path, start: Start, losses: Losses) -> Columns:
    censuses, damaged = read_lines(capture / "holders", _Census)
    if damaged:
        losses.damaged_files.add("holders")
    return _columns(
        [
            {"start_ns": census.since_ns - start.time_ns, "end_ns": census.time_ns - start.time_ns}
            | msgspec.structs.asdict(holder)
            for census in censuses
            for holder in census.holders
        ]
    )


def _columns(rows: list[dict[str, object]]) -> Columns:
    return {name: np.array([row[name] for row in rows], object) for name in (rows[0] if rows else ())}
