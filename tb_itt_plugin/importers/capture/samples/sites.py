"""The function and kind of instruction at each sampled place."""

from collections import defaultdict
from pathlib import Path

from tb_itt_plugin.importers.capture.journal import Start, read_journal, read_lines
from tb_itt_plugin.importers.capture.labels import ProcessLabels
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.sites import Site, kind_of
from tb_itt_plugin.symbols.places import Code, Place, resolve

_Line = tuple[int, list[tuple[str | None, str | None, list[int]]]]
_NOWHERE = Site("[unknown code]")
_MOST_REMEMBERED = 500_000

# A growing run is read again and again, mostly with the places that it had before.
_remembered: dict[tuple[object, int], Place] = {}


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
    start, absent = read_journal(capture).start if unknown else None, []
    for label, offsets in unknown.items():
        found = _resolved(capture, start, codes[label], offsets)
        absent += [] if found or codes[label].library.startswith("linux-vdso") else [codes[label]]
        known |= {label << 32 | offset: place for offset, place in found.items()}

    homes = {label: (code.library, kind_of(code.library)) for label, code in codes.items()}
    sites = []
    for place in places:
        home, (function, work) = homes.get(place >> 32), known.get(place, (None, None))
        sites.append(Site(function or f"[{home[0]}]", *home, *(work or "").split()[:2]) if home else _NOWHERE)
    return sites, _notices(absent)


def _notices(absent: list[Code]) -> list[Notice]:
    def listed(has_id: bool) -> str:
        return ", ".join(sorted({code.library for code in absent if bool(code.detail) == has_id})[:5])

    notices = []
    if missing := listed(has_id=True):
        text = (
            f"The capture does not name its functions, and this machine lacks the builds of {missing} that it "
            "ran, so their functions and vector widths are unknown. Open the run where it was recorded."
        )
        notices.append(Notice("libraries-missing", text))
    if unmarked := listed(has_id=False):
        text = (
            f"Functions and vector widths in {unmarked} are unknown: without a build ID, nothing shows that a "
            "file here is the one that ran. A profile that closes names them itself."
        )
        notices.append(Notice("no-build-id", text, "info"))
    return notices


def _has_run_here(start: Start | None, library: str) -> bool:
    """Whether the process ran on this machine, and the file has not changed since it started."""
    from tb_itt._for_viewer import process_space

    if start is None or start.process_space is None or start.process_space != process_space():
        return False
    try:
        return Path(library).stat().st_ctime_ns < start.unix_ns
    except (OSError, ValueError):
        return False


def _resolved(capture: Path, start: Start | None, code: Code, offsets: list[int]) -> dict[int, Place]:
    if code.kind != "library":
        return resolve(capture, code, offsets, has_just_run=False) or {}
    if not (code.detail or _has_run_here(start, code.name)):
        return {}
    # Without a build ID, only the capture tells one build from the next.
    build = code if code.detail else (code, capture)
    found = {offset: place for offset in offsets if (place := _remembered.get((build, offset)))}
    if len(found) < len(offsets):
        found |= resolve(capture, code, set(offsets) - found.keys(), has_just_run=True) or {}
        if len(_remembered) > _MOST_REMEMBERED:
            _remembered.clear()
        _remembered.update(((build, offset), place) for offset, place in found.items())
    return found
