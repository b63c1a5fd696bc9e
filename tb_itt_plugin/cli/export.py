"""Write runs as one HTML file that opens without a server, or as a Chrome trace."""

import argparse
import sys
from pathlib import Path

from tb_itt_plugin.cli.run import size_in_bytes
from tb_itt_plugin.cli.terminal import print_notices, progress_bar
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.text.printable import printable
from tb_itt_plugin.model.text.quantities import quantity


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
    import pyarrow as pa

    from tb_itt_plugin.export.files import FileExport
    from tb_itt_plugin.export.report import DEFAULT_BYTES
    from tb_itt_plugin.server.loss import loss_curves_in

    # Arrow's own pool keeps tens of megabytes that it has freed, in each of a report's two processes.
    pa.set_memory_pool(pa.system_memory_pool())
    is_trace = args.format == "chrome" or (
        not args.format and args.output.name.endswith((".json", ".json.gz"))
    )
    if is_trace and args.dashboard:
        raise InputError("A Chrome trace cannot hold a dashboard. Export it as HTML.")
    try:
        export = FileExport(args.runs, args.output, args.keep_private, progress_bar)
        print_notices(
            each for own in export.selections for each in own.run.notices if each.severity != "info"
        )
        if is_trace:
            print_notices(export.write_trace(args.max_size))
        else:
            max_bytes = DEFAULT_BYTES if args.max_size is None else args.max_size
            print_notices(export.write_report(max_bytes, args.dashboard, loss_curves_in))
    except OSError as error:
        raise InputError(f"{args.output} cannot be written: {error.strerror}.") from error
    print(
        printable(f"Wrote {args.output} ({quantity(args.output.stat().st_size, 'bytes')})."), file=sys.stderr
    )
    return 0
