"""Opens runs in the background, keeps the recently used ones open, and reads again what has changed."""

import logging
import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from tb_itt_plugin import importers, logdir
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.runs.run import RunFolder
from tb_itt_plugin.server.scanner import Scanner
from tb_itt_plugin.store.cache import CacheDamagedError

_OPEN_RUNS = 32
_READERS = 2
# A run that opens this quickly needs no progress bar.
_PATIENCE_S = 0.4

_log = logging.getLogger("tb_itt_plugin")


class NoSuchRunError(Exception):
    pass


class StillReadingError(Exception):
    def __init__(self, name: str, fraction: float) -> None:
        super().__init__(f"Reading {name}")
        self.fraction = fraction


@dataclass
class _Shelf:
    lock: threading.Lock = field(default_factory=threading.Lock)
    sources: list[Source] = field(default_factory=list)
    folder: RunFolder | None = None
    failure: str | None = None
    reader: threading.Thread | None = None
    fraction: float = 0
    # Each reading is handed out before the next starts, or a run that keeps growing would never be shown.
    handed_out: bool = True


class Library:
    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._shelves: OrderedDict[str, _Shelf] = OrderedDict()
        self._lock = threading.Lock()
        self._readers = threading.Semaphore(_READERS)

    def open(self, name: str) -> RunFolder:
        """The run as it was last read."""
        return self._shelf(name).folder or self.refresh(name)

    def refresh(self, name: str) -> RunFolder:
        """The run as it is now."""
        shelf = self._shelf(name)
        with shelf.lock:
            if shelf.handed_out:
                self._read_if_changed(name, shelf)
            reader = shelf.reader
        if reader:
            reader.join(_PATIENCE_S)
            if reader.is_alive():
                raise StillReadingError(name, shelf.fraction)
        with shelf.lock:
            shelf.handed_out = shelf.handed_out or shelf.reader is reader
        if shelf.folder is None:
            raise InputError(shelf.failure)
        return shelf.folder

    def forget(self, name: str) -> None:
        with self._lock:
            self._shelves.pop(name, None)

    def forget_damaged(self) -> None:
        with self._lock:
            folders = {name: shelf.folder for name, shelf in self._shelves.items()}
        for name, folder in folders.items():
            if folder and not folder.is_cached:
                self.forget(name)

    def _shelf(self, name: str) -> _Shelf:
        with self._lock:
            shelf = self._shelves.setdefault(name, _Shelf())
            self._shelves.move_to_end(name)
            for old in list(self._shelves)[:-_OPEN_RUNS]:
                if not ((reader := self._shelves[old].reader) and reader.is_alive()):
                    del self._shelves[old]
            return shelf

    def _read_if_changed(self, name: str, shelf: _Shelf) -> None:
        path = self._scanner.folder(name)
        sources = logdir.find_sources(path, importers.recognise) if path else []
        if not sources:
            self.forget(name)
            raise NoSuchRunError(
                f"There is no run named “{name}” in this logdir. It may have been moved or deleted."
            )
        # What failed is tried again, since the cause may have been a full disk or a permission.
        if sources != shelf.sources or shelf.folder is None:
            shelf.sources, shelf.fraction, shelf.handed_out = sources, 0, False
            shelf.reader = threading.Thread(
                target=self._read, args=(name, shelf), name="tb-itt read", daemon=True
            )
            shelf.reader.start()

    def _read(self, name: str, shelf: _Shelf) -> None:
        def progress(fraction: float) -> None:
            shelf.fraction = fraction

        def opened() -> RunFolder:
            folder = RunFolder(name, shelf.sources, progress, shelf.folder)
            folder.run()
            return folder

        with self._readers:
            try:
                try:
                    folder = opened()
                except CacheDamagedError:
                    folder = opened()
            except Exception as error:
                _log.error(
                    "%s could not be read: %s", name, error, exc_info=not isinstance(error, InputError)
                )
                shelf.failure, shelf.folder = str(error), None
                return
        for notice in folder.failures:
            _log.error("%s: %s", name, notice.text)
        shelf.folder = folder
