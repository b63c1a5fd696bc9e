"""A capture's file `sites`, so that its samples can be read where the libraries are not."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

from tb_itt_plugin.symbols.places import Code, Place, resolve

_USER_SAMPLE = 1


def write_sites(folder: Path, max_bytes: int) -> None:
    """Unless the capture has no room for it."""
    texts = [json.dumps(entry, separators=(",", ":")).encode() for entry in _sites_of(folder)]
    lines = b"".join(b"%08x %s\n" % (zlib.crc32(text), text) for text in texts)
    used_bytes = sum(path.stat().st_size for path in folder.iterdir() if path.is_file())
    # The journal may still get its last lines.
    if lines and used_bytes + len(lines) + 1024 <= max_bytes:
        (folder / "sites.new").write_bytes(lines)
        (folder / "sites.new").replace(folder / "sites")


def _sites_of(folder: Path) -> Iterator[object]:
    offsets: dict[int, set[int]] = defaultdict(set)
    for place in _sampled_places(folder):
        offsets[place >> 32].add(place & 0xFFFFFFFF)
    if not offsets:
        return
    with (folder / "labels").open(encoding="utf-8", errors="replace") as labels:
        codes = [json.loads(line[9:]) for line in labels if ',"code",' in line[:32]]
    for label, _, *fields in codes:
        # What cannot be named here is written all the same, so that no viewer tries again.
        places = resolve(folder, Code(*fields), offsets[label], has_just_run=True)
        by_place: dict[Place, list[int]] = defaultdict(list)
        for offset in offsets[label]:
            by_place[places[offset] if places else Place(None, None)].append(offset)
        yield [label, [[*place, own] for place, own in by_place.items()]]


def _sampled_places(folder: Path) -> set[int]:
    places: set[int] = set()
    for path in folder.glob("*.samples"):
        with path.open("rb") as file:
            file.seek(32)
            while piece := file.read(1 << 20):
                records = memoryview(piece[: len(piece) // 32 * 32])
                places.update(
                    compress(records.cast("Q")[1::4], map(_USER_SAMPLE.__eq__, records.cast("H")[14::16]))
                )
    return places
