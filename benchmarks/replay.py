"""Makes a long capture from a real one of a single epoch, by repeating its records with pauses between."""

import json
import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from tb_itt_plugin.importers.capture.records import (
    Words,
    label_ids_of,
    open_stream,
    stream_paths,
    tags_of,
    times_of,
)
from tb_itt_plugin.model.labels import EPOCH_DOMAIN

_PAUSE_NS = 300 * 10**9
_WHOLE_RANGE, _READING = 3, 4


def replay(run: str, target: str, epochs: int, ranks: int = 1, closed: bool = True) -> int:
    """Gives the number of slices. A capture that is not closed looks as if it ran on another machine."""
    [capture] = Path(run).glob("plugins/itt/*")
    journal, labels = _read_lines(capture / "journal"), _read_lines(capture / "labels")
    start, end = journal[0], next(entry for entry in journal if entry["type"] == "end")
    period_ns = end["time_ns"] - start["time_ns"] + _PAUSE_NS
    [first] = [label for label in labels if label[2] == EPOCH_DOMAIN]
    added = [[len(labels) + n, first[1], first[2], f"epoch_{n + 1}", *first[4:]] for n in range(epochs - 1)]
    positions = [label[0] for label in labels if label[3] in ("first_record", "end_record")]
    streams = [open_stream(path) for path in stream_paths(capture)]
    [tasks] = [own.count for own in streams if own.path.suffix == ".tasks" and own.tid == start["tid"]]

    folder = Path(target, "plugins/itt/rank-0")
    shutil.copytree(capture, folder, dirs_exist_ok=True)
    _write_lines(folder / "labels", labels + added)
    for stream in streams:
        original = stream.read(0, stream.count)
        with (folder / stream.path.name).open("r+b") as file:
            file.seek(8)
            file.write(_sealed(np.array([[stream.count * epochs]], np.uint64), 0).tobytes() + bytes(16))
            for epoch, label in enumerate([first, *added]):
                records = original.copy()
                times_of(records)[:] += epoch * period_ns
                ids, kinds = label_ids_of(records), tags_of(records)
                if stream.path.suffix == ".tasks":
                    ids[ids == first[0]] = label[0]
                elif stream.path.suffix == ".side":
                    records[kinds == _WHOLE_RANGE, 1] += np.uint64(epoch * period_ns)
                    records.view(np.float64)[(kinds == _READING) & np.isin(ids, positions), 1] += (
                        epoch * tasks
                    )
                file.write(_sealed(records, epoch * stream.count).tobytes())
    end["time_ns"] += (epochs - 1) * period_ns
    if not closed:
        journal.remove(end)
        start["process_space"] = "elsewhere:0"
        (folder / "control").write_bytes(b"\1" + (capture / "control").read_bytes()[1:])
    for rank in range(ranks):
        own = folder.with_name(f"rank-{rank}")
        if rank:
            shutil.copytree(folder, own)
        _write_lines(own / "journal", [start | {"id": f"rank-{rank}", "rank": rank}, *journal[1:]])
    return tasks // 2 * epochs * ranks


def _sealed(records: Words, position: int) -> Words:
    check = records.view(np.uint16)[:, -1]
    check[:] = 0
    folded = np.arange(position, position + len(records), dtype=np.uint64)
    for column in records.T:
        folded ^= column
    check[:] = np.bitwise_xor.reduce(folded.view(np.uint16).reshape(-1, 4).T.copy()) ^ 0xA55A
    return records


def _read_lines(path: Path) -> list[Any]:
    return [json.loads(line[9:]) for line in path.read_bytes().splitlines()]


def _write_lines(path: Path, values: list[Any]) -> None:
    texts = [json.dumps(value).encode() for value in values]
    path.write_bytes(b"".join(b"%08x %s\n" % (zlib.crc32(text), text) for text in texts))
