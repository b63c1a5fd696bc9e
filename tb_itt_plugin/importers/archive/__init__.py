"""Zip and tar archives. One is unpacked into the cache, and stands for the sources in it."""

from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePath
from typing import IO

from tb_itt_plugin import importers, logdir
from tb_itt_plugin.importers import names
from tb_itt_plugin.importers.archive.members import DAMAGE, Member, members_of, suffix_of
from tb_itt_plugin.importers.archive.unpacking import is_wanted, unpack
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress, Source, file_fingerprint, remembered
from tb_itt_plugin.store import cache

# How far an archive is looked into, in a scan.
_MOST_MEMBERS = 32
_MEMBER_BYTES = 32 * 1024
_MOST_TAR_BYTES = 256 * 1024


class _SeenEnoughError(Exception):
    pass


def is_archive(path: PurePath) -> bool:
    return suffix_of(path) is not None


def recognise(path: Path) -> Source | None:
    if is_archive(path) and path.is_file() and _holds_profiles(path):
        return Source(path, "archive", file_fingerprint(path))
    return None


def may_hold_profiles(path: PurePath, file: IO[bytes], size: int) -> bool:
    """Reads little of the file, which may be on a store."""

    def stop_early(read_bytes: int) -> None:
        if read_bytes > _MOST_TAR_BYTES:
            raise _SeenEnoughError

    if names.is_never_a_profile(path) or path.name.startswith("."):
        return False
    if names.names_a_profile(path.name):
        return True
    # Most often a table's name, but people also give it to what they pack.
    is_of_results = "result" in path.name.lower()
    looks_left = _MOST_MEMBERS
    try:
        for member in members_of(file, suffix_of(path) or "", size, stop_early):
            if _has_a_profiles_path(member):
                return True
            if looks_left and is_wanted(member) and not is_archive(member.path):
                looks_left -= 1
                with member.open() as content:
                    if importers.recognises_excerpt(member.path.name, content.read(_MEMBER_BYTES)):
                        return True
    except _SeenEnoughError:
        return is_of_results
    except DAMAGE:
        return is_of_results or not names.is_ordinary(path.name)
    return False


def sources_in(source: Source) -> list[Source]:
    path = source.path
    # A result that was packed without its folder takes the archive's name.
    stem = path.name[: -len(suffix_of(path) or "")].strip(".") or "archive"
    folder = cache.unpacked(source, lambda scratch: unpack(path, scratch / stem)) / stem
    runs = list(islice(logdir.find_runs(folder, importers.recognise), 2))
    if not runs:
        raise InputError("The archive holds no capture, VTune report, VTune result or trace.")
    if len(runs) > 1:
        raise InputError(
            f"The archive holds several runs, such as {' and '.join(run.name for _, run in runs)}. Unpack it into "
            "the logdir."
        )
    return [replace(each, archive=path) for each in logdir.find_sources(runs[0][1], importers.recognise)]


def read(source: Source, progress: Progress) -> Recording:
    """Any other archive has been replaced by its sources."""
    raise InputError("An archive inside an archive is not unpacked. Unpack the outer one.")


@remembered
def _holds_profiles(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return may_hold_profiles(path, file, path.stat().st_size)
    except PermissionError:
        return not (names.is_never_a_profile(path) or names.is_ordinary(path.name))


def _has_a_profiles_path(member: Member) -> bool:
    return (
        f"/{logdir.CAPTURES.as_posix()}/" in f"/{member.path}"
        or importers.source_holding(member.path) is not None
        or (names.names_vtune(str(member.path)) and not names.is_never_a_profile(member.path))
    )
