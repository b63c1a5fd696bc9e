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
    from tb_itt_plugin.collect.copies import import_source, sources_at

    failures: list[str] = []
    for path in args.paths:
        try:
            sources = sources_at(path)
        except InputError as error:
            failures.append(str(error))
            continue
        for source in sources:
            try:
                import_source(source, args.output)
            except InputError as error:
                failures.append(f"{source.path} was not imported: {error}")
    if failures:
        raise InputError("\n".join(failures))
    return 0
