"""Exports the selections that a user names to a file."""

import gzip
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from tb_itt_plugin.export.answers import ExportedRuns, keys_of
from tb_itt_plugin.export.chrome import write_trace
from tb_itt_plugin.export.links import Keys, only, with_runs
from tb_itt_plugin.export.privacy import Privacy
from tb_itt_plugin.export.report import Report, links_of
from tb_itt_plugin.model.dashboards import Dashboard, parse_dashboard
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.sources import Progress
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.paths import open_sources, parse_selection, sources_at
from tb_itt_plugin.runs.run import Run, RunFolder
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store.atomic import replacing


class _Opened(NamedTuple):
    path: Path
    folder: RunFolder
    selection: Selection


class FileExport:
    """Runs get the names that TensorBoard would give them in the folder above them all."""

    def __init__(
        self,
        selections: Sequence[str],
        output: Path,
        keep_private: bool,
        progress_bar: Callable[[str], AbstractContextManager[Progress]],
    ) -> None:
        self._output, self._keep_private, self._progress_bar = output, keep_private, progress_bar
        parsed = [(Path(os.path.abspath(path)), keys) for path, keys in map(parse_selection, selections)]  # noqa: PTH100
        root = Path(os.path.commonpath([path.parent for path, _ in parsed]))
        self._opened: dict[str, _Opened] = {}
        self.selections: list[Selection] = []
        for path, keys in parsed:
            name, sources = path.relative_to(root).as_posix(), sources_at(path)
            if any(output.resolve() == source.path.resolve() for source in sources):
                raise InputError(f"{output} is one of the inputs. Choose another name.")
            with progress_bar(f"Reading {name}") as progress:
                folder, run = open_sources(name, sources, keys.pop("launch", None), progress)
            if any(keys_of(own.run) == keys_of(run) for own in self.selections):
                raise InputError(f"{name} is named twice.")
            self.selections.append(Selection(run, **keys))
            self._opened.setdefault(name, _Opened(path, folder, self.selections[-1]))
        output.parent.mkdir(parents=True, exist_ok=True)

    def write_trace(self, max_bytes: int | None) -> list[Notice]:
        if len(self._opened) < len(self.selections):
            raise InputError("A trace takes one launch of each run. Export the others to files of their own.")
        privacy = None if self._keep_private else Privacy([own.run for own in self.selections])
        selections = [
            replace(own, run=privacy.shared(own.run)) if privacy else own for own in self.selections
        ]
        with replacing(self._output) as file:
            if self._output.suffix == ".gz":
                with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                    write_trace(selections, cast(BinaryIO, packed))
            else:
                write_trace(selections, file)
            if max_bytes is not None and file.tell() > max_bytes:
                raise InputError(
                    f"The trace takes {quantity(file.tell(), 'bytes')}, and a trace is never cut. Narrow it, as in "
                    "RUN@epoch=2, or name it .json.gz."
                )
        return privacy.notices() if privacy else []

    def write_report(
        self, max_bytes: int, dashboard_file: Path | None, loss_in: Callable[[Path, Run], object]
    ) -> list[Notice]:
        first, dashboard = self.selections[0], self._dashboard(dashboard_file) if dashboard_file else None
        keys = keys_of(first.run) | {key: getattr(first, key) for key in ("epoch", "phase", "rank", "step")}
        link = {key: str(value) for key, value in keys.items() if value is not None}
        link |= {"view": "dashboard"} if dashboard else {}
        runs = ExportedRuns(
            [own.run for own in self.selections],
            links_of(link, dashboard),
            self._folder,
            lambda run: loss_in(self._opened[run.name].path, run),
            self._keep_private,
        )
        report = Report(runs, link, dashboard, max_bytes)
        with replacing(self._output) as file, self._progress_bar("Writing the report") as progress:
            html, notices = report.build(progress)
            file.write(html)
        return notices + (runs.privacy.notices() if runs.privacy else [])

    def _folder(self, name: str) -> RunFolder:
        if name not in self._opened:
            raise InputError(f"{name} was not exported.")
        return self._opened[name].folder

    def _dashboard(self, file: Path) -> Dashboard:
        try:
            dashboard = parse_dashboard(file.read_bytes())
        except (OSError, InputError) as error:
            raise InputError(f"{file}: {getattr(error, 'strerror', error)}") from error
        return dashboard.with_links(lambda link: with_runs(link, self._as_named_here))

    def _as_named_here(self, keys: Keys) -> Keys:
        """A dashboard names runs from its logdir, which may lie above the folder that holds these."""
        names = [
            name for name, own in self._opened.items() if own.path.as_posix().endswith(f"/{keys['run']}")
        ]
        opened = self._opened.get(names[0] if len(names) == 1 else keys["run"])
        # Without a launch of its own, a panel shows the one that is being exported.
        return keys_of(opened.selection.run) | only(keys, "launch") if opened else keys
