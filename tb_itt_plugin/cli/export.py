"""Write runs as one HTML file that opens without a server, or as a Chrome trace."""

import argparse
import gzip
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from tb_itt_plugin.cli.run import size_in_bytes
from tb_itt_plugin.cli.terminal import print_notices, progress_bar
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.printable import printable
from tb_itt_plugin.model.quantities import quantity

if TYPE_CHECKING:
    from tb_itt_plugin.runs.run import RunFolder
    from tb_itt_plugin.runs.selection import Selection

Opened = dict[str, tuple[Path, "RunFolder", "Selection"]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run, or a selection such as RUN@epoch=2")
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, required=True)
    parser.add_argument(
        "--format", choices=("html", "chrome"), help="default: chrome for .json and .json.gz, else html"
    )
    parser.add_argument(
        "--dashboard", metavar="FILE", type=Path, help="a dashboard for the report to open with"
    )
    parser.add_argument("--max-size", metavar="SIZE", type=size_in_bytes, help="default for a report: 10MB")
    parser.add_argument(
        "--keep-private", action="store_true", help="keep hosts, users, paths and command lines"
    )


def run(args: argparse.Namespace) -> int:
    is_trace = args.format == "chrome" or (
        not args.format and args.output.name.endswith((".json", ".json.gz"))
    )
    if is_trace and args.dashboard:
        raise InputError("A Chrome trace cannot hold a dashboard. Export it as HTML.")
    opened = _open(args.runs)
    if any(
        args.output.resolve() == source.path.resolve()
        for _, folder, _ in opened.values()
        for source in folder.sources
    ):
        raise InputError(f"{args.output} is one of the inputs. Choose another name.")
    (_write_trace if is_trace else _write_report)(opened, args)
    print(
        printable(f"Wrote {args.output} ({quantity(args.output.stat().st_size, 'bytes')})."), file=sys.stderr
    )
    return 0


def _open(texts: list[str]) -> Opened:
    """Under the names that TensorBoard would give them in the folder above them all."""
    from tb_itt_plugin.runs.paths import open_sources, parse_selection, sources_at
    from tb_itt_plugin.runs.selection import Selection

    parsed = [(Path(os.path.abspath(path)), keys) for path, keys in map(parse_selection, texts)]  # noqa: PTH100
    root = Path(os.path.commonpath([path.parent for path, _ in parsed]))
    opened = {}
    for path, keys in parsed:
        name = path.relative_to(root).as_posix()
        if name in opened:
            raise InputError(f"{name} is named twice.")
        with progress_bar(f"Reading {name}") as progress:
            folder, own = open_sources(name, sources_at(path), keys.pop("launch", None), progress)
        opened[name] = path, folder, Selection(own, **keys)
        print_notices(notice for notice in own.notices if notice.severity != "info")
    return opened


def _write_trace(opened: Opened, args: argparse.Namespace) -> None:
    from tb_itt_plugin.export.chrome import write_trace
    from tb_itt_plugin.export.privacy import Scrubber

    selections = [selection for *_, selection in opened.values()]
    scrubber = Scrubber(None if args.keep_private else [selection.run for selection in selections])
    with _replacing(args.output) as file:
        if args.output.suffix == ".gz":
            with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                write_trace(selections, scrubber, cast(BinaryIO, packed))
        else:
            write_trace(selections, scrubber, file)
        if args.max_size is not None and file.tell() > args.max_size:
            raise InputError(
                f"The trace takes {quantity(file.tell(), 'bytes')}, and a trace is never cut. Narrow it, as in "
                "RUN@epoch=2, or name it .json.gz."
            )


def _write_report(opened: Opened, args: argparse.Namespace) -> None:
    from tb_itt_plugin.export.report import DEFAULT_BYTES, Order, build_report
    from tb_itt_plugin.model.dashboards import parse_dashboard
    from tb_itt_plugin.server.loss import loss_curves_in

    def folder_named(name: str) -> "RunFolder":
        if name not in opened:
            raise InputError(f"{name} was not exported.")
        return opened[name][1]

    name, (_, _, first) = next(iter(opened.items()))
    narrowing = {key: getattr(first, key) for key in ("epoch", "phase", "rank")}
    link = {"run": name} | {key: str(value) for key, value in narrowing.items() if value is not None}
    dashboard = None
    if args.dashboard:
        try:
            dashboard = parse_dashboard(args.dashboard.read_bytes())
        except (OSError, InputError) as error:
            raise InputError(f"{args.dashboard}: {getattr(error, 'strerror', error)}") from error
        link["view"] = "dashboard"
        # A dashboard names runs from its logdir, which may lie above the folder that holds these.
        by_path = {path: name for name, (path, _, _) in opened.items()}
        for panel in dashboard.panels:
            for key in {"run", "base_run"} & panel.link.keys():
                matches = [
                    own for path, own in by_path.items() if path.as_posix().endswith(f"/{panel.link[key]}")
                ]
                panel.link[key] = matches[0] if len(matches) == 1 else panel.link[key]
    order = Order(
        [{"run": name, "launch": str(selection.run.launch)} for name, (_, _, selection) in opened.items()],
        folder_named,
        lambda own: loss_curves_in(opened[own.name][0], own),
        link,
        dashboard,
        DEFAULT_BYTES if args.max_size is None else args.max_size,
        args.keep_private,
    )
    with _replacing(args.output) as file, progress_bar("Writing the report") as progress:
        html, notices = build_report(order, progress)
        file.write(html)
    print_notices(notices)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A failure leaves what was there before."""
    draft = path.with_name(f".{secrets.token_hex(4)}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
