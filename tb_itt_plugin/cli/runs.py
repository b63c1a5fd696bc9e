"""List every launch under a folder, with its note, its figures and the settings that differ."""

import argparse
import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tb_itt_plugin.cli.terminal import print_csv, print_json, print_notices, print_table, progress_bar
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import is_url
from tb_itt_plugin.model.text.quantities import quantity

if TYPE_CHECKING:
    from tb_itt_plugin.analysis.summary.history import History, LaunchRow
    from tb_itt_plugin.runs.run import RunFolder

_FIGURES = (
    ("samples_per_s", "Samples/s", ""),
    ("step_s", "Step", "s"),
    ("data_wait_pct", "Data wait", "%"),
    ("peak_rss_bytes", "Peak memory", "bytes"),
)
_TABLE_SETTINGS = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logdir", metavar="LOGDIR", help="a folder of runs, one run, or a URL")
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")


def run(args: argparse.Namespace) -> int:
    from tb_itt_plugin.analysis.summary.history import history
    from tb_itt_plugin.api.history import public_row, read_rows

    runs, found = _find_runs(args.logdir), []
    with progress_bar(f"Reading {args.logdir}") as progress:
        for name, location in runs:
            found.append(read_rows(name, partial(_open, name, location)))
            progress(len(found) / len(runs))
    launches = history(row for own in found for row in own.rows.values())
    rows = list(map(public_row, launches.rows))
    if args.format == "json":
        print_json({"rows": rows})
    elif args.format == "csv" and rows:
        keys = [key for key in rows[0] if key != "settings"]
        headings = [*keys, *(f"settings.{name}" for name in launches.settings)]
        print_csv(headings, [[*map(row.get, keys), *row["settings"].values()] for row in rows])
    elif rows:
        _print_rows(launches)
    sys.stdout.flush()
    print_notices(notice for own in found for notice in own.notices)
    return 0 if rows else 2


def _find_runs(location: str) -> list[tuple[str, Path | str]]:
    from tb_itt_plugin import importers, logdir, remote

    folder = Path(location).expanduser()
    if not (is_url(location) or folder.exists()):
        raise InputError(f"{location} does not exist.")
    runs: list[tuple[str, Path | str]] = []
    if is_url(location):
        runs += remote.find_runs(location)
    else:
        runs += logdir.find_runs(folder, importers.recognise)
    if not runs:
        raise InputError(
            f"{location} holds no run. Record one: tb-itt run -o {location}/first -- python train.py"
        )
    return runs


def _open(name: str, location: Path | str) -> "RunFolder":
    from tb_itt_plugin import remote
    from tb_itt_plugin.runs.paths import open_sources, sources_at

    path = remote.fetch_run(location) if isinstance(location, str) else location
    return open_sources(name, sources_at(path), None, lambda _: None)[0]


def _print_rows(launches: "History") -> None:
    """A column that no launch has a value in is left out."""
    rows, settings = launches.rows, launches.settings[:_TABLE_SETTINGS]
    columns = [
        ("Run", True, [row.run for row in rows]),
        ("Launch", False, [str(row.launch) for row in rows]),
        ("Started", True, list(map(_started, rows))),
        ("Note", True, [row.note or "-" for row in rows]),
        *(
            (label, False, [quantity(getattr(row, key), unit) for row in rows])
            for key, label, unit in _FIGURES
        ),
        ("Commit", True, [row.commit[:7] + "+" * bool(row.dirty) if row.commit else "-" for row in rows]),
        *((name, True, [quantity(row.settings[name]) for row in rows]) for name in settings),
    ]
    headings, is_text, cells = zip(*(own for own in columns if set(own[2]) != {"-"}), strict=True)
    print_table(headings, list(zip(*cells, strict=True)), is_text)
    if any(row.dirty for row in rows):
        print("\n+ with changes that were not committed")
    if more := len(launches.settings) - len(settings):
        print(f"{more:,} more settings differ: see --format csv or json.")


def _started(row: "LaunchRow") -> str:
    if row.start_unix_s is None:
        return "-"
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(row.start_unix_s)) + " (running)" * row.growing
