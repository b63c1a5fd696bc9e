"""The launches of a logdir, in the shape that `tb-itt runs` promises."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any

from tb_itt_plugin.analysis.summary.figures import KeyFigures
from tb_itt_plugin.analysis.summary.history import LaunchRow, launch_row
from tb_itt_plugin.model.notices import CacheDamagedError, InputError, Notice
from tb_itt_plugin.runs.run import RunFolder


@dataclass
class RunRows:
    rows: dict[object, LaunchRow] = field(default_factory=dict)  # By what each was made from.
    notices: list[Notice] = field(default_factory=list)


def read_rows(name: str, open_folder: Callable[[], RunFolder], earlier: RunRows | None = None) -> RunRows:
    """Whatever goes wrong becomes a notice, so that the other runs and launches are still listed."""
    try:
        return _read_rows(name, open_folder, earlier, may_repeat=True)
    except CacheDamagedError:
        return _read_rows(name, open_folder, earlier, may_repeat=False)


def _read_rows(
    name: str, open_folder: Callable[[], RunFolder], earlier: RunRows | None, may_repeat: bool
) -> RunRows:
    found = RunRows()

    def attempt(what: str, read: Callable[[], object]) -> None:
        try:
            read()
        except Exception as error:
            if may_repeat and isinstance(error, CacheDamagedError):
                raise
            text = str(error)
            if not isinstance(error, InputError | OSError | CacheDamagedError):
                logging.getLogger("tb_itt_plugin").debug("%s failed", what, exc_info=True)
                text = f"This is a fault in tb-itt ({error!r})."
            found.notices.append(Notice("unreadable-run", f"{what} is not listed. {text}", "error"))

    def read_launch(folder: RunFolder, number: int) -> None:
        key = number, tuple(capture.entry.folder for capture in folder.launches[number].captures)
        found.rows[key] = (earlier and earlier.rows.get(key)) or launch_row(folder.run(number))

    def read_folder() -> None:
        folder = open_folder()
        found.notices += [replace(own, text=f"{name}: {own.text}") for own in folder.failures]
        for number in range(len(folder.launches)):
            attempt(f"Launch {number} of {name}", lambda number=number: read_launch(folder, number))  # type: ignore[misc]

    attempt(name, read_folder)
    return found


def public_row(row: LaunchRow) -> dict[str, Any]:
    started = None if row.start_unix_s is None else datetime.fromtimestamp(row.start_unix_s).astimezone()
    return {
        "run": row.run,
        "launch": row.launch,
        "started": started and started.isoformat(timespec="seconds"),
        **{key: getattr(row, key) for key in ("note", "command", "commit", "dirty", "settings")},
        **{own.name: getattr(row, own.name) for own in fields(KeyFigures)},
        "data_wait_pct": row.data_wait_pct,
    }
