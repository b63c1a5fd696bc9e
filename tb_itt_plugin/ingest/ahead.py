"""Fills the cache ahead of time, one source to a task, on local processes or on a Dask cluster."""

import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from tb_itt_plugin.ingest.captures import open_capture
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.store import cache

# A source, and why it could not be ingested.
Outcome = tuple[Source, str | None]

_CONNECT_TIMEOUT_S = 20


def on_processes(sources: Sequence[Source], workers: int) -> Iterator[Outcome]:
    pool = ProcessPoolExecutor(min(workers, len(sources)), multiprocessing.get_context("spawn"))
    try:
        tasks = {pool.submit(_ingest, source, _cache_setting()): source for source in sources}
        for task in as_completed(tasks):
            try:
                yield tasks[task], task.result()
            except BrokenProcessPool:
                yield tasks[task], "a worker was killed, perhaps for lack of memory. Try fewer --workers."
    finally:
        pool.shutdown(cancel_futures=True)


def on_cluster(sources: Sequence[Source], address: str) -> Iterator[Outcome]:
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
