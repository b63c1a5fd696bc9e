"""The dashboards in a logdir's folder `itt-dashboards`."""

import hashlib
import re
from pathlib import Path

from filelock import FileLock, Timeout

from tb_itt_plugin.model.dashboards import MAX_BYTES, Dashboard, dashboard_file, parse_dashboard
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.server.bodies import DashboardTitle, StoredDashboard
from tb_itt_plugin.store.atomic import replacing

FOLDER = "itt-dashboards"
MOST_DASHBOARDS = 1000
_NAME = re.compile(r"\w[\w .()+-]{0,59}")


class ConflictError(Exception):
    """Saving would replace what someone else has saved."""


class Dashboards:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def listed(self) -> list[DashboardTitle]:
        entries: list[DashboardTitle] = []
        for name in self._names():
            try:
                entries.append({"name": name, "title": self.read(name)["dashboard"].title})
            except InputError:  # Opening it tells why.
                entries.append({"name": name, "title": ""})
        return entries

    def read(self, name: str) -> StoredDashboard:
        content = self._content(name) if name in self._names() else None
        if content is None:
            raise InputError(
                f"There is no dashboard named “{name}” in {FOLDER}/. It may have been moved or deleted."
            )
        try:
            return {"dashboard": parse_dashboard(content), "revision": _revision(content)}
        except InputError as error:
            raise InputError(f"{FOLDER}/{name}.json: {error}") from error

    def save(self, name: str, dashboard: Dashboard, replaces: str | None) -> str:
        """`replaces` is the revision that was edited, or None for a new dashboard. Gives the new revision."""
        if not _NAME.fullmatch(name):
            raise InputError(
                "A dashboard's name is up to 60 letters, digits, spaces and .()+-_, and starts with no sign."
            )
        content = dashboard_file(dashboard)
        parse_dashboard(content)  # Indented, it may have passed the limit.
        try:
            self._folder.mkdir(exist_ok=True)
            with FileLock(self._folder / ".lock", timeout=10):
                stored = self._content(name)
                # The same again is no conflict: the answer to the first request may have been lost.
                if stored not in (None, content) and _revision(stored or b"") != replaces:
                    raise ConflictError(
                        f"“{name}” has been saved by someone else since you opened it. "
                        "Save yours under another name, or discard your changes to see theirs."
                        if replaces
                        else f"A dashboard named “{name}” exists already. Save this one under another name."
                    )
                if stored is None and len(self._names()) >= MOST_DASHBOARDS:
                    raise InputError(
                        f"{FOLDER}/ holds {MOST_DASHBOARDS:,} dashboards, the limit. Remove some."
                    )
                with replacing(self._folder / f"{name}.json") as file:
                    file.write(content)
        except (OSError, Timeout) as error:
            raise InputError(
                f"{FOLDER}/ cannot be written ({error.strerror or error}). Download the file instead."
            ) from error
        return _revision(content)

    def _names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.json") if path.is_file())

    def _content(self, name: str) -> bytes | None:
        path = self._folder / f"{name}.json"
        if not path.is_file():
            return None
        try:
            with path.open("rb") as file:
                return file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"{FOLDER}/{path.name} cannot be read: {error.strerror}.") from error


def _revision(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
