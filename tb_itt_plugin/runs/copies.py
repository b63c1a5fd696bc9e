"""One recording can lie in a folder twice, as when it was packed and the original kept. It must count once."""

from tb_itt_plugin.ingest.captures import Capture
from tb_itt_plugin.model.notices import Notice


def without_copies(captures: list[Capture]) -> tuple[list[Capture], list[Notice]]:
    originals: dict[object, Capture] = {}
    notices = []
    for capture in sorted(
        captures, key=lambda own: (own.entry.info.cut_short, own.source.archive is not None)
    ):
        original = originals.setdefault(_identity(capture), capture)
        if original is not capture:
            text = f"{capture.source.name} is a copy of {original.source.name}, so it was left out."
            notices.append(Notice("copy-left-out", text, "info"))
    return [own for own in captures if originals[_identity(own)] is own], notices


def _identity(capture: Capture) -> object:
    """Only what would be added up needs one: any other copy is a launch of its own."""
    source, info = capture.source, capture.entry.info
    if source.series and info.start_unix_ns:
        return source.series, info.rank, info.start_unix_ns
    return source.identity or source.path
