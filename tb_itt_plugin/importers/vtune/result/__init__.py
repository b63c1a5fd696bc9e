"""VTune result directories, such as `r000hs/`, read in place and never written to."""

from pathlib import Path, PurePosixPath

from tb_itt_plugin.importers.vtune.result.files import (
    DATABASE,
    DESCRIPTOR_SUFFIXES,
    SIDE_TABLES,
    is_descriptor,
    viewer_files,
)
from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress, Source, file_fingerprint


def recognise(path: Path) -> Source | None:
    try:
        # VTune's GUI opens a result by its descriptor, so people name that too.
        if path.suffix in DESCRIPTOR_SUFFIXES and path.is_file() and is_descriptor(path):
            path = path.parent
        files = viewer_files(path) if path.is_dir() else []
        return Source(path, "vtune.result", file_fingerprint(*files)) if files else None
    except OSError:
        return None


def source_holding(file: PurePosixPath) -> PurePosixPath | None:
    for path in (file, *file.parents):
        if path.parent.name == DATABASE.parent.name and path.name in (DATABASE.name, *SIDE_TABLES):
            return path.parents[1]
    return file.parent if file.suffix in DESCRIPTOR_SUFFIXES else None


def read(source: Source, progress: Progress) -> Recording:
    from tb_itt_plugin.importers.vtune.result.reader import read_result

    return read_result(source.path, progress)
