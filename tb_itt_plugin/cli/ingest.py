"""Read every run of a logdir into the cache, so that each opens at once."""

import argparse
import sys

from tb_itt_plugin.cli.terminal import print_notices, progress_bar
from tb_itt_plugin.model.notices import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logdir", metavar="LOGDIR", help="a folder, or a URL such as s3://bucket/runs")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=int, metavar="N", help="local processes (default: one for each CPU)")
    where.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask cluster that shares the logdir and the cache"
    )


def run(args: argparse.Namespace) -> int:
    from tb_itt_plugin.ingest.ahead import fill_cache

    if args.workers is not None and args.workers < 1:
        raise InputError(f"--workers must be 1 or more, not {args.workers}.")
    with progress_bar("Ingesting") as progress:
        done = fill_cache(args.logdir, args.workers, args.scheduler, progress)
    print_notices(done.notices)
    counts = f"{done.ingested:,} ingested, {done.cached:,} already cached, {done.failed:,} failed"
    print(f"Captures: {counts}.", file=sys.stderr)
    return 2 if done.failed else 0
