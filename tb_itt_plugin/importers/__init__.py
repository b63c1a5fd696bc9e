"""One importer for each format, all giving a `Recording`.

An importer is a module with two functions:

`recognise(path) -> Source | None` is asked about every file and folder of a logdir, so it is cheap, imports
little and reads only the start of a file. It claims a damaged file of its kind too, so that the user hears why.
What none claims is left to `strays`.

`read(source, progress) -> Recording` raises `InputError` with the cause when nothing can be read.

One whose sources are folders has a third, for stores such as S3, which list only files:
`source_holding(file) -> folder | None` tells by its path alone whether `read` opens a file.
"""

import tempfile
from importlib import import_module
from pathlib import Path, PurePosixPath

from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress, Source

IMPORTERS = ("capture", "vtune.result", "archive", "chrome", "vtune.report")


def recognise(path: Path) -> Source | None:
    for importer in (*IMPORTERS, "strays"):
        source: Source | None = import_module(f"{__name__}.{importer}").recognise(path)
        if source is not None:
            return source
    return None


def recognises_excerpt(name: str, excerpt: bytes) -> bool:
    """For a file that is not on a disk."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(excerpt)
        return recognise(Path(folder, name)) is not None


def source_holding(file: PurePosixPath) -> PurePosixPath | None:
    modules = (import_module(f"{__name__}.{importer}") for importer in IMPORTERS)
    folders = (module.source_holding(file) for module in modules if hasattr(module, "source_holding"))
    return next(filter(None, folders), None)


def unpacked(source: Source) -> list[Source]:
    """What is to be read in its place: an archive's sources, or else itself. Raises `InputError`."""
    if source.importer != "archive":
        return [source]
    sources: list[Source] = import_module(f"{__name__}.archive").sources_in(source)
    return sources


def read(source: Source, progress: Progress) -> Recording:
    recording: Recording = import_module(f"{__name__}.{source.importer}").read(source, progress)
    return recording
