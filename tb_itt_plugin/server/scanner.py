"""Looks for runs in the background, so that a large or slow logdir holds nothing up."""

import logging
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from tb_itt_plugin import logdir
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import is_url

# TensorBoard lists no tab at all until every plugin has said whether it is active.
_PATIENCE_S = 1.0

# A folder, or a URL.
Location = Path | str
# With the name that its runs' names start with.
Root = tuple[str, Location]


def logdir_roots(logdir_flag: str | None, spec_flag: str | None) -> list[Root]:
    if logdir_flag:
        return [("", _folder(logdir_flag))]
    roots = []
    for part in filter(None, (spec_flag or "").split(",")):
        named = ":" in part and not (is_url(part) or part.startswith("/") or os.path.splitdrive(part)[0])
        name, _, location = part.partition(":") if named else ("", "", part)
        roots.append((name, _folder(location)))
    return roots


def _folder(location: str) -> Location:
    if location.startswith("file://"):
        location = url2pathname(urlsplit(location).path)
    return location if is_url(location) else Path(location).expanduser().absolute()


class Scanner:
    def __init__(self, roots: list[Root]) -> None:
        self.roots = roots
        self._runs: dict[str, Location] = {}
        self._failure: InputError | None = None
        self._scanning = False
        self._changed = threading.Condition()

    def any_run(self) -> bool:
        with self._changed:
            if not self._runs:
                self._start()
                self._changed.wait_for(lambda: self._runs or not self._scanning, _PATIENCE_S)
            return bool(self._runs)

    def runs(self) -> tuple[list[str], bool]:
        """Scans again. Gives the names found, and whether the scan is still going on."""
        with self._changed:
            self._start()
            self._changed.wait_for(lambda: not self._scanning, _PATIENCE_S)
            if self._failure and not self._runs:
                raise self._failure
            return sorted(self._runs), self._scanning

    def folder(self, name: str) -> Path | None:
        """Only scanning turns a name into a path, so no request can point outside the logdir."""
        with self._changed:
            if name not in self._runs:
                self._start()
                self._changed.wait_for(lambda: name in self._runs or not self._scanning)
            location = self._runs.get(name)
        if not isinstance(location, str):
            return location
        from tb_itt_plugin import remote

        return remote.fetch_run(location)

    def _start(self) -> None:
        if not self._scanning:
            self._scanning = True
            threading.Thread(target=self._scan, name="tb-itt scan", daemon=True).start()

    def _scan(self) -> None:
        found: dict[str, Location] = {}
        try:
            self._failure = None
            for prefix, root in self.roots:
                for name, folder in self._runs_in(root):
                    name = f"{prefix}/{name}" if prefix else name
                    # Unnamed logdirs may hold runs of one name, which must not hide one another.
                    name = f"{name} ({root})" if name in found else name
                    found[name] = folder
                    with self._changed:
                        self._runs[name] = folder
                        self._changed.notify_all()
        finally:
            with self._changed:
                self._runs, self._scanning = found, False
                self._changed.notify_all()

    def _runs_in(self, root: Location) -> Iterable[tuple[str, Location]]:
        from tb_itt_plugin import importers

        if isinstance(root, Path):
            return logdir.find_runs(root, importers.recognise)
        from tb_itt_plugin import remote

        try:
            return remote.find_runs(root)
        except InputError as error:
            logging.getLogger("tb_itt_plugin").error("%s", error)
            self._failure = error
            return []
