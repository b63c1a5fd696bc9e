"""Read every run of a logdir into the cache, so that each opens at once."""

import argparse
import sys
from pathlib import Path

from tb_itt_plugin.cli.terminal import print_notices, progress_bar
from tb_itt_plugin.model.cpus import usable_cpus
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.sources import Source, is_url


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logdir", metavar="LOGDIR", help="a folder, or a URL such as s3://bucket/runs")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=int, metavar="N", help="local processes (default: one for each CPU)")
    where.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask cluster that shares the logdir and the cache"
    )


def run(args: argparse.Namespace) -> int:
    from tb_itt_plugin.ingest import ahead
    from tb_itt_plugin.store import cache

    if args.workers is not None and args.workers < 1:
        raise InputError(f"--workers must be 1 or more, not {args.workers}.")
    sources = _sources(args.logdir)
    waiting = [source for source in sources if cache.find(source) is None]
    failures = []
    if waiting:
        outcomes = (
            ahead.on_cluster(waiting, args.scheduler)
            if args.scheduler
            else ahead.on_processes(waiting, args.workers or usable_cpus())
        )
        with progress_bar(f"Ingesting {len(waiting):,} captures") as progress:
            for done, (source, failure) in enumerate(outcomes, 1):
                progress(done / len(waiting))
                failures += (
                    [Notice("unreadable-file", f"{source.path}: {failure}", "error")] if failure else []
                )
    print_notices(failures)
    if evicted := sum(cache.find(source) is None for source in sources) - len(failures):
        text = (
            f"{evicted:,} captures do not fit into the cache beside the others, and will be read when opened."
        )
        print_notices([Notice("cache-full", text)])
    print(
        f"Captures: {len(waiting) - len(failures):,} ingested, {len(sources) - len(waiting):,} already cached, "
        f"{len(failures):,} failed.",
        file=sys.stderr,
    )
    return 2 if failures else 0


def _sources(location: str) -> list[Source]:
    from tb_itt_plugin import importers, logdir, remote

    if is_url(location):
        folders = [remote.fetch_run(url) for _, url in remote.find_runs(location)]
    elif Path(location).exists():
        folders = [folder for _, folder in logdir.find_runs(Path(location).absolute(), importers.recognise)]
    else:
        raise InputError(f"{location} does not exist.")
    if not folders:
        raise InputError(f"{location} holds no capture, VTune report, VTune result or trace.")
    found = (source for folder in folders for source in logdir.find_sources(folder, importers.recognise))
    return list({source.path.resolve(): source for source in found}.values())
