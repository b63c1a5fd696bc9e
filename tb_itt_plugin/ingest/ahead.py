"""Fills the cache ahead of time, one source to a task, on local processes or on a Dask cluster."""

import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import NamedTuple

from tb_itt._for_viewer import machine_facts
from tb_itt_plugin import importers, logdir, remote
from tb_itt_plugin.ingest.captures import open_capture
from tb_itt_plugin.model.arrays.parallel import allow_forks
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.sources import Progress, Source, is_url
from tb_itt_plugin.store import cache

# A source, and why it could not be ingested.
Outcome = tuple[Source, str | None]

_CONNECT_TIMEOUT_S = 20


class Filled(NamedTuple):
    ingested: int
    cached: int
    failed: int
    notices: list[Notice]


def fill_cache(location: str, workers: int | None, scheduler: str | None, progress: Progress) -> Filled:
    sources, notices = [], []
    for found in _sources_in(location):
        try:
            sources += importers.unpacked(found)
        except InputError as error:
            notices.append(_failure(found, str(error)))
    unopened = len(notices)
    waiting = [source for source in sources if cache.find(source) is None]
    if waiting:
        outcomes = _on_cluster(waiting, scheduler) if scheduler else _on_processes(waiting, workers)
        for done, (source, failure) in enumerate(outcomes, 1):
            progress(done / len(waiting))
            if failure:
                notices.append(_failure(source, failure))
    failed = len(notices) - unopened
    if evicted := sum(cache.find(source) is None for source in sources) - failed:
        text = (
            f"{evicted:,} captures do not fit into the cache beside the others, and will be read when opened."
        )
        notices.append(Notice("cache-full", text))
    return Filled(len(waiting) - failed, len(sources) - len(waiting), failed + unopened, notices)


def _failure(source: Source, cause: str) -> Notice:
    return Notice(
        "unreadable-file", f"{(source.archive or source.path).parent / source.name}: {cause}", "error"
    )


def _sources_in(location: str) -> list[Source]:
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


def _on_processes(sources: Sequence[Source], workers: int | None) -> Iterator[Outcome]:
    workers = workers or int(machine_facts().get("Usable CPUs", os.cpu_count() or 1))
    workers = min(workers, len(sources))
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), allow_forks, (workers,))
    try:
        tasks = {pool.submit(_ingest, source, _cache_setting()): source for source in sources}
        for task in as_completed(tasks):
            try:
                yield tasks[task], task.result()
            except BrokenProcessPool:
                yield tasks[task], "a worker was killed, perhaps for lack of memory. Try fewer --workers."
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(sources: Sequence[Source], address: str) -> Iterator[Outcome]:
    """The scheduler hands a lost worker's sources to another."""
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "--scheduler needs `pip install 'tb-itt[dask]'`, here and on the workers."
        ) from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        tasks = {client.submit(_ingest, source, _cache_setting(), pure=False): source for source in sources}
        for task in distributed.as_completed(list(tasks), loop=client.loop):
            source = tasks[task]
            try:
                failure = task.result()
            except Exception as error:
                failure = f"the cluster failed ({error!r})."
            if failure is None and cache.find(source) is None:
                failure = (
                    f"a worker ingested it, but it is not in {cache.cache_folder()}. The logdir and TB_ITT_CACHE_DIR "
                    "must be shared with the workers under the same paths, and tb-itt's version must be the same."
                )
            yield source, failure


def _cache_setting() -> str:
    return str(cache.cache_folder().parent.absolute())


def _ingest(source: Source, cache_setting: str) -> str | None:
    os.environ["TB_ITT_CACHE_DIR"] = cache_setting
    if not source.path.exists():
        return "the worker cannot see it. It was deleted, or the logdir is not shared under the same path."
    try:
        open_capture(source, lambda _: None)
    except InputError as error:
        return str(error)
    return None
