"""Reads every run's launches in the background, for the Runs view, which shows those that are done."""

import threading
from contextlib import suppress

from tb_itt_plugin import importers, logdir
from tb_itt_plugin.analysis.summary.history import History, history
from tb_itt_plugin.api.history import RunRows, read_rows
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.runs.run import RunFolder
from tb_itt_plugin.server.open_runs import NoSuchRunError, OpenRuns
from tb_itt_plugin.server.scanner import Scanner

_PATIENCE_S = 0.4


class Launches:
    """It reads only when asked, and then only runs that have changed."""

    def __init__(self, scanner: Scanner, runs: OpenRuns) -> None:
        self._scanner, self._runs = scanner, runs
        self._read: dict[str, tuple[list[Source], RunRows]] = {}
        self._reader: threading.Thread | None = None
        self._lock = threading.Lock()

    def answer(self) -> History:
        names, scanning = self._scanner.runs()
        with self._lock:
            if not (self._reader and self._reader.is_alive()):
                self._reader = threading.Thread(target=self._read_all, args=[names], daemon=True)
                self._reader.start()
            reader = self._reader
        reader.join(_PATIENCE_S)
        read = self._read.copy()
        found = [read[name][1] for name in names if name in read]
        return history(
            (row for own in found for row in own.rows.values()),
            (notice for own in found for notice in own.notices),
            max(len(names) - len(found), int(scanning)),
        )

    def _read_all(self, names: list[str]) -> None:
        for gone in self._read.keys() - set(names):
            del self._read[gone]
        for name in sorted(names, key=self._read.__contains__):
            sources: list[Source] = []
            with suppress(InputError, OSError):
                path = self._scanner.folder(name)
                sources = logdir.find_sources(path, importers.recognise) if path else []
            old_sources, earlier = self._read.get(name, ([], None))
            if earlier is None or sources != old_sources:
                self._read[name] = sources, read_rows(name, lambda name=name: self._open(name), earlier)  # type: ignore[misc]

    def _open(self, name: str) -> RunFolder:
        try:
            if (folder := self._runs.refresh(name, patience_s=None)).is_cached:
                return folder
            self._runs.forget_damaged()
            return self._runs.refresh(name, patience_s=None)
        except NoSuchRunError as error:
            raise InputError(str(error)) from error
