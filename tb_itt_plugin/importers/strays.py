"""Files that no importer recognises but that were meant as profiles. They are claimed so that the user hears why."""

import re
from pathlib import Path

from tb_itt_plugin.importers import archive, names, packing
from tb_itt_plugin.importers.vtune.report import causes, content, lines
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import Source, file_fingerprint, remembered

_TABLES = {".csv", ".tsv", ".xlsx", ".xlsm"}
_PAGES = {".html", ".htm"}
_TEXTS = {".txt", ".report", ""}
# Their contents cannot be seen.
_CLOSED = {".xls", ".xlsb", ".ods", ".7z", ".rar", ".tar"}
_PACKINGS = {".gz", ".bz2", ".xz", ".zst"}

_JSON = re.compile(rb'\s*(\{\s*"|\[\s*[{\[\]"])')
_TRACE = re.compile(r"(?<![a-z])trace(?![a-z])", re.I)
_OF_VTUNE = re.compile(rb"vtune|cpu time|elapsed time|task t(ype|ime)|clockticks", re.I)
_OUR_EXPORT = b"<title>tb-itt report</title>"


def recognise(path: Path) -> Source | None:
    # Systems and Excel leave such files beside the real ones.
    if path.name.startswith((".", "~$")) or names.is_never_a_profile(path) or not path.is_file():
        return None
    return closest_source(path) if _was_meant_as_a_profile(path) else None


def closest_source(path: Path) -> Source:
    """For any file: with the importer that may yet read it, or that says best why it cannot."""
    if archive.is_archive(path):
        importer = "archive"
    elif _suffix(path) == ".json" or (_suffix(path) == "" and _starts_like_json(path)):
        importer = "chrome"
    else:
        importer = "vtune.report"
    return Source(path, importer, file_fingerprint(path))


@remembered
def _was_meant_as_a_profile(path: Path) -> bool:
    suffix = _suffix(path)
    if archive.is_archive(path) or names.is_ordinary(path.name):
        return False
    if suffix == ".json":
        return bool(_TRACE.search(path.name)) or not path.stat().st_size
    if suffix in _CLOSED or (suffix in _TABLES and names.names_vtune(path.name)):
        return True
    if suffix not in _TABLES | _PAGES | _TEXTS:
        return False
    # Markers such as DONE are empty too, and so are many of a dataset's labels and of ranks' logs.
    is_anonymous = not suffix or (suffix == ".txt" and any(map(str.isdigit, path.name)))
    tells_its_kind = not is_anonymous or names.names_a_profile(path.name)
    if path.suffix.lower() in _PACKINGS - {".gz"}:
        return tells_its_kind
    try:
        excerpt = content.excerpt_of(path)
    except (InputError, OSError):
        return tells_its_kind
    if lines.is_blank(excerpt) or packing.is_damaged_gzip(path):
        return tells_its_kind
    if suffix in _PAGES:
        return _OUR_EXPORT not in excerpt and (
            names.names_a_profile(path.name) or bool(_OF_VTUNE.search(excerpt))
        )
    output = lines.split(excerpt[: content.END_BYTES // 8])
    return output is not None and causes.lacks_only_a_header(output)


def _suffix(path: Path) -> str:
    """That of the file as it was before it was packed."""
    return (path.with_suffix("") if path.suffix.lower() in _PACKINGS else path).suffix.lower()


def _starts_like_json(path: Path) -> bool:
    try:
        return _JSON.match(packing.head_of(path, 4096)) is not None
    except OSError:
        return False
