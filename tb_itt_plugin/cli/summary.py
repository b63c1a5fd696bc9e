"""Say on one screen how fast a run was, where its time went, and what to try."""

import argparse
import sys

from tb_itt_plugin.cli.terminal import print_json, print_notices, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "selection", help="PATH, or PATH@epoch=2,phase=train,rank=1,launch=0 with any of those keys"
    )
    parser.add_argument("--format", choices=("table", "markdown", "json"), default="table")


def run(args: argparse.Namespace) -> int:
    from tb_itt_plugin.analysis.summary.summary import Summary
    from tb_itt_plugin.api.summary import public_summary
    from tb_itt_plugin.export.text.summary_report import markdown, screen
    from tb_itt_plugin.runs.paths import open_selection

    with progress_bar(f"Reading {args.selection}") as progress:
        summary = Summary(open_selection(args.selection, progress))
    if args.format == "json":
        print_json(public_summary(summary))
    else:
        print(*(markdown if args.format == "markdown" else screen)(summary), sep="\n")
    sys.stdout.flush()
    # The other formats hold all of them. Notes would push the figures off the screen.
    print_notices(notice for notice in summary.notices if notice.severity != "info")
    return 0
