"""The function and kind of instruction at each sampled place."""

from collections import defaultdict
from pathlib import Path

from tb_itt_plugin.importers.capture.journal import read_lines
from tb_itt_plugin.importers.capture.labels import ProcessLabels
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.sites import Site, kind_of
from tb_itt_plugin.symbols.places import Code, Place, resolve

_Line = tuple[int, list[tuple[str | None, str | None, list[int]]]]
_NOWHERE = Site("[unknown code]")
_MOST_REMEMBERED = 500_000

# A growing run is read again and again, mostly with the places that it had before.
_remembered: dict[tuple[Code, int], Place] = {}


def sites_at(capture: Path, labels: ProcessLabels, places: list[int]) -> tuple[list[Site], list[Notice]]:
    """From the file that closing wrote or, failing that, from this machine's libraries."""
    known = {
        label << 32 | offset: Place(function, work)
        for label, groups in read_lines(capture / "sites", _Line)[0]
        for function, work, offsets in groups
        for offset in offsets
    }
    entries = {label: labels.entry(label) for label in {place >> 32 for place in places}}
    codes = {label: Code(*entry[2:]) for label, entry in entries.items() if entry.kind == "code"}
    unknown: dict[int, list[int]] = defaultdict(list)
    for place in places:
        if place not in known and place >> 32 in codes:
            unknown[place >> 32].append(place & 0xFFFFFFFF)
    absent = set()
    for label, offsets in unknown.items():
        found = _resolved(capture, codes[label], offsets)
        absent |= set() if found or codes[label].library.startswith("linux-vdso") else {codes[label].library}
        known |= {label << 32 | offset: place for offset, place in found.items()}

    homes = {label: (code.library, kind_of(code.library)) for label, code in codes.items()}
    sites = []
    for place in places:
        home, (function, work) = homes.get(place >> 32), known.get(place, (None, None))
        sites.append(Site(function or f"[{home[0]}]", *home, *(work or "").split()[:2]) if home else _NOWHERE)
    text = (
        f"The capture does not name its functions, and this machine lacks the builds of "
        f"{', '.join(sorted(absent)[:5])} that it ran, so their functions and vector widths are unknown. "
        "Open the run where it was recorded."
    )
    return sites, [Notice("libraries-missing", text)] if absent else []


def _resolved(capture: Path, code: Code, offsets: list[int]) -> dict[int, Place]:
    if code.kind != "library":
        return resolve(capture, code, offsets, has_just_run=False) or {}
    found = {offset: place for offset in offsets if (place := _remembered.get((code, offset)))}
    if len(found) < len(offsets):
        found |= resolve(capture, code, set(offsets) - found.keys(), has_just_run=False) or {}
        if len(_remembered) > _MOST_REMEMBERED:
            _remembered.clear()
        _remembered.update(((code, offset), place) for offset, place in found.items())
    return found
