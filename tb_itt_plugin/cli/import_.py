"""Copy VTune reports, VTune results and traces into a run."""

import argparse
from pathlib import Path

from tb_itt_plugin.model.notices import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        type=Path,
        help="a report, a result directory, a trace, or a folder that holds some",
    )
    parser.add_argument("-o", "--output", metavar="RUN", type=Path, required=True, help="the run's folder")


def run(args: argparse.Namespace) -> int:
    from tb_itt_plugin.collect.copies import import_path

    if failures := [cause for path in args.paths for cause in import_path(path, args.output)]:
        raise InputError("\n".join(failures))
    return 0
