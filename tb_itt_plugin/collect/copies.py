"""Puts copies of sources into a run. Each appears whole or not at all, and none replaces another."""

import filecmp
import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tb_itt_plugin import importers, logdir
from tb_itt_plugin.collect import vtune
from tb_itt_plugin.importers.vtune.result.files import viewer_files
from tb_itt_plugin.ingest.captures import open_capture
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.model.text.printable import printable
from tb_itt_plugin.runs.paths import recognised_sources


def import_path(path: Path, run: Path) -> Iterator[str]:
    """Imports all that can be, and gives the cause of each failure."""
    try:
        sources = recognised_sources(path)
    except InputError as error:
        yield str(error)
        return
    if not sources:
        yield f"{path} is no VTune report, VTune result or trace."
    for source in sources:
        try:
            import_source(source, run)
        except InputError as error:
            yield f"{source.path} was not imported: {error}"


def import_source(source: Source, run: Path) -> None:
    try:
        captures = run / logdir.CAPTURES
        # Not resolved, so that a link keeps the name that the user knows.
        original = Path(os.path.abspath(source.path))  # noqa: PTH100
        in_run = original.parent.resolve() in (run.resolve(), captures.resolve())
        copy = original if in_run else _place_for(source, captures / original.name)
        is_new = not copy.exists()
        # First, because VTune finalises a result that still needs it before it reports.
        if source.importer == "vtune.result":
            _add_task_report(source.path, captures / f"{copy.name}.tasks.csv")
        if is_new:
            with _staged(copy) as staged:
                for file in _files(source):
                    (staged / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source.path / file, staged / file)
        _open(copy, remove_on_failure=is_new)
    except OSError as error:
        raise InputError(f"{error.filename or run}: {error.strerror}.") from error
    _say(f"Imported {source.path} as {copy}" if is_new else f"The run holds {copy}")


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _files(source: Source) -> list[Path]:
    """Relative to the source, which for a single file is that file."""
    if source.importer == "vtune.result":
        files = viewer_files(source.path)
    else:
        files = [path for path in (source.path, *source.path.rglob("*")) if path.is_file()]
    return [file.relative_to(source.path) for file in files]


def _place_for(source: Source, wanted: Path) -> Path:
    """A free name, or that of an earlier copy of the same source."""
    # A trace's name goes on with its time and kind, which must stay as they are.
    stem, dot, rest = wanted.name.partition(".")
    place, files = wanted, _files(source)
    for number in itertools.count(2):
        if not place.exists() or all(_is_same(source.path / file, place / file) for file in files):
            break
        place = wanted.with_name(f"{stem}-{number}{dot}{rest}")
    return place


def _is_same(original: Path, copy: Path) -> bool:
    return copy.is_file() and filecmp.cmp(original, copy, shallow=False)


@contextmanager
def _staged(destination: Path) -> Iterator[Path]:
    """A running TensorBoard does not look inside the folders that lie beside a run's captures."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".importing-", dir=destination.parent) as folder:
        staged = Path(folder, destination.name)
        yield staged
        staged.rename(destination)


def _add_task_report(result: Path, report: Path) -> None:
    """Top-down percentages are not stored in a result; only VTune can compute them."""
    program = vtune.executable()
    if program is None or report.exists():
        return
    try:
        with _staged(report) as staged:
            vtune.write_task_report(program, result, staged)
        _open(report, remove_on_failure=True)
    except (InputError, OSError) as error:
        _say(f"VTune's report by task was not added: {error}")
    else:
        _say(f"Added VTune's report by task as {report}")


def _open(path: Path, remove_on_failure: bool) -> None:
    """Shows that the copy can be read, and leaves it in the cache for the tab."""
    try:
        source = importers.recognise(path)
        if source is None:
            raise InputError(f"{path.name} is in no format that tb-itt reads.")
        captures = [open_capture(each, lambda fraction: None) for each in importers.unpacked(source)]
    except InputError:
        if remove_on_failure:
            (shutil.rmtree if path.is_dir() else os.unlink)(path)
        raise
    for capture in captures:
        for notice in capture.entry.info.notices:
            if notice.severity != "info":
                _say(f"{capture.source.name}: {notice.text}")
