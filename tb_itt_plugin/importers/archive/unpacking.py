"""Unpacks what an importer may read of an archive."""

import re
from pathlib import Path, PureWindowsPath

from tb_itt_plugin.importers import names
from tb_itt_plugin.importers.archive.members import DAMAGE, Member, members_of, suffix_of
from tb_itt_plugin.importers.packing import check_expansion
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.store.cache import MAX_CACHE_BYTES

_MAX_FILES = 100_000
# The raw data of a VTune result, which is most of its size, and what macOS adds.
_UNREAD_FOLDER = re.compile(r"data\.\d+|__MACOSX")


def is_wanted(member: Member) -> bool:
    return not (
        names.is_never_a_profile(member.path) or any(map(_UNREAD_FOLDER.fullmatch, member.path.parts[:-1]))
    )


def unpack(path: Path, folder: Path) -> None:
    size, written = path.stat().st_size, 0
    try:
        with path.open("rb") as file:
            members = members_of(file, suffix_of(path) or "", size, lambda read: check_expansion(read, size))
            for count, member in enumerate(filter(is_wanted, members), 1):
                with member.open() as content, _new_file(folder, member).open("wb") as copy:
                    # Counted as written, since a tar's sparse files are larger than what is read.
                    while (block := content.read(1 << 20)) and written <= MAX_CACHE_BYTES:
                        written += copy.write(block)
                        check_expansion(written, size)
                if count > _MAX_FILES or written > MAX_CACHE_BYTES:
                    raise InputError(
                        f"The archive holds more than {_MAX_FILES:,} files or {MAX_CACHE_BYTES >> 30} GiB, the "
                        "limits. Unpack it first."
                    )
    except InputError:
        raise
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"The archive could not be unpacked ({cause}). If it is cut short, copy it again."
        ) from error


def _new_file(folder: Path, member: Member) -> Path:
    if PureWindowsPath(member.path).anchor or ".." in member.path.parts:
        raise InputError(f"The archive names a path outside itself, “{member.path}”, so it was not unpacked.")
    (folder / member.path).parent.mkdir(parents=True, exist_ok=True)
    return folder / member.path
