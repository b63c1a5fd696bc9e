"""Opens runs in the background, keeps the recently used ones open, and reads again what has changed."""

import logging
import threading
from collections import OrderedDict

from tb_itt_plugin import importers, logdir
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.runs.paths import open_sources
from tb_itt_plugin.runs.run import RunFolder
from tb_itt_plugin.server.scanner import Scanner

# Beside the tables that the store bounds for all runs together.
OPEN_BYTES = 512 << 20
_EMPTY_RUN_BYTES = 256 << 10
_READERS = threading.Semaphore(2)
# A run that opens this quickly needs no progress bar.
_PATIENCE_S = 0.4

_log = logging.getLogger("tb_itt_plugin")


class NoSuchRunError(Exception):
    pass


class StillReadingError(Exception):
    def __init__(self, name: str, fraction: float) -> None:
        super().__init__(f"Reading {name}")
        self.fraction = fraction


class _Reading(threading.Thread):
    """One reading of a run. Until it ends, `folder` is that of the reading before."""

    def __init__(self, name: str, sources: list[Source], folder: RunFolder | None) -> None:
        super().__init__(name=name, daemon=True)
        self.sources, self.folder = sources, folder
        self.fraction = 0.0
        self.failure: str | None = None
        self.size_bytes = _EMPTY_RUN_BYTES
        # Each is handed out before the next starts, or a run that keeps growing would never be shown.
        self.handed_out = False

    def run(self) -> None:
        try:
            with _READERS:
                self.folder, _ = open_sources(self.name, self.sources, None, self._advance, self.folder)
        except Exception as error:
            is_fault = not isinstance(error, InputError)
            _log.error("%s could not be read: %s", self.name, error, exc_info=is_fault)
            self.failure, self.folder = str(error), None
            return
        for notice in self.folder.failures:
            _log.error("%s: %s", self.name, notice.text)
        self.size_bytes += self.folder.memory_bytes

    def _advance(self, fraction: float) -> None:
        self.fraction = fraction


class OpenRuns:
    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._readings: OrderedDict[str, _Reading] = OrderedDict()  # The most recently used last.
        self._lock = threading.Lock()

    def open(self, name: str, patience_s: float | None = _PATIENCE_S) -> RunFolder:
        """The run as it was last read."""
        reading = self._last_reading(name)
        return (reading and reading.folder) or self.refresh(name, patience_s)

    def refresh(self, name: str, patience_s: float | None = _PATIENCE_S) -> RunFolder:
        """The run as it is now."""
        reading = self._last_reading(name)
        if reading is None or reading.handed_out:
            reading = self._read_if_changed(name)
        reading.join(patience_s)
        if reading.is_alive():
            raise StillReadingError(name, reading.fraction)
        reading.handed_out = True
        self._close_least_used()
        if reading.folder is None:
            raise InputError(reading.failure)
        return reading.folder

    def forget_damaged(self) -> None:
        with self._lock:
            for name, reading in list(self._readings.items()):
                if reading.folder and not reading.folder.is_cached:
                    del self._readings[name]

    def _last_reading(self, name: str) -> _Reading | None:
        with self._lock:
            if name in self._readings:
                self._readings.move_to_end(name)
            return self._readings.get(name)

    def _read_if_changed(self, name: str) -> _Reading:
        path = self._scanner.folder(name)
        sources = logdir.find_sources(path, importers.recognise) if path else []
        with self._lock:
            last = self._readings.get(name)
            if not sources:
                self._readings.pop(name, None)
                raise NoSuchRunError(
                    f"There is no run named “{name}” in this logdir. It may have been moved or deleted."
                )
            # What failed is tried again, since the cause may have been a full disk or a permission.
            if last is None or (last.handed_out and (last.folder is None or last.sources != sources)):
                last = self._readings[name] = _Reading(name, sources, last.folder if last else None)
                last.start()
            return last

    def _close_least_used(self) -> None:
        """The last two stay whatever their size, so that they can be compared."""
        with self._lock:
            used_bytes = sum(reading.size_bytes for reading in self._readings.values())
            for name, reading in list(self._readings.items())[:-2]:
                if used_bytes > OPEN_BYTES and not reading.is_alive():
                    used_bytes -= self._readings.pop(name).size_bytes
