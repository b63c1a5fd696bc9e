"""Tables that VTune keeps as flat files in `sqlite-db/<table>/`, leaving the SQL table empty.

`container.metadata` names the fields. A record is little-endian and unaligned: its int64 key, an int32 for each
index field, then the int64 and double fields, padded to a multiple of 8 bytes.
"""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from tb_itt_plugin.importers.vtune.result.database import BATCH_ROWS
from tb_itt_plugin.model.recording import Ints

_FIELD_TYPES = {"indexFields": "<i4", "int64Fields": "<i8", "doubleFields": "<f8"}


class UnreadableStore(Exception):
    """The message says what is wrong with the files."""


def read_side_table(folder: Path, *fields: str) -> Iterator[Ints]:
    """Batches with one row for each field. Raises after the last whole record if some are missing."""
    if not folder.is_dir():
        return
    try:
        record, count, files = _layout(folder)
        if missing := [field for field in fields if count and field not in (record.names or ())]:
            raise UnreadableStore(f"has no field {missing[0]}")
        stored = 0
        for path in files:
            records, spare_bytes = divmod(path.stat().st_size, record.itemsize)
            if spare_bytes and stored + records >= count:
                raise UnreadableStore("has records of an unknown size")
            for start in range(0, min(records, count - stored), BATCH_ROWS):
                length = min(BATCH_ROWS, min(records, count - stored) - start)
                batch = np.fromfile(path, record, length, offset=start * record.itemsize)
                yield np.array([batch[field] for field in fields], np.int64)
            stored += records
    except (OSError, ElementTree.ParseError, KeyError, ValueError) as error:
        cause = f"lacks {Path(error.filename).name}" if isinstance(error, FileNotFoundError) else "is damaged"
        raise UnreadableStore(cause) from error
    if stored < count:
        raise UnreadableStore(f"holds only {stored:,} of its {count:,} records")


def _layout(folder: Path) -> tuple[np.dtype[np.void], int, list[Path]]:
    entry = ElementTree.parse(folder / "container.metadata").find("entry")
    if entry is None:
        return np.dtype([]), 0, []
    key = entry.attrib["path"]
    fields = [(key, "<i8")]
    for group, kind in _FIELD_TYPES.items():
        fields += [(field.attrib["path"], kind) for field in entry.iterfind(f"{group}/field")]
    names, formats = [name for name, _ in fields], [kind for _, kind in fields]
    padded_bytes = -(-np.dtype(fields).itemsize // 8) * 8
    record = np.dtype({"names": names, "formats": formats, "itemsize": padded_bytes})
    count = int({name.rpartition("}")[2]: value for name, value in entry.attrib.items()}["size"])
    if not count:
        return record, 0, []
    if not key.isidentifier():
        raise UnreadableStore("is damaged")
    mapping = ElementTree.parse(folder / key / "mapping.xml")
    return (
        record,
        count,
        [folder / key / str(int(file.attrib["value"])) for file in mapping.iter("fileEntry")],
    )
