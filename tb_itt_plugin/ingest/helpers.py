"""Fills the cache on several cores, just before a run is opened. The opener reads whatever it does not find there.

An opener that must not fork, such as TensorBoard or a notebook, starts a process of our own, which may.
"""

import os
import pickle
import select
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress

from tb_itt_plugin.ingest.captures import open_capture
from tb_itt_plugin.model.arrays.parallel import forkable_cores, forks, in_order
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import Progress, Source
from tb_itt_plugin.store import cache

# Roughly what a source takes, however small, and for its size.
_SOURCE_S, _BYTES_A_SECOND = 0.04, 120e6
# How long a helper takes to start, and the least work for which it makes up for that.
_START_S, _LEAST_HELPED_S = 0.2, 0.8
_MOST_SHARE_OF_A_FORK = 0.3
_PROGRAM = f"""
from tb_itt_plugin.model.own_process import tune_process
tune_process()
from {__name__} import main
main()
"""


def read_ahead(sources: Sequence[Source], progress: Progress) -> None:
    # The opener keeps a checkpoint of one that grows.
    work_s = {own: _work_s(own) for own in sources if not (own.growing or cache.has(own))}
    if forks() > 1 and len(work_s) > 1:
        _read_all(work_s, progress)
    elif not forks() and forkable_cores() > 1 and sum(work_s.values()) >= _LEAST_HELPED_S:
        with suppress(OSError, ValueError):
            _in_helper(work_s, progress)


def _work_s(source: Source) -> float:
    with suppress(OSError):
        files = source.path.iterdir() if source.path.is_dir() else [source.path]
        return _SOURCE_S + sum(file.stat().st_size for file in files) / _BYTES_A_SECOND
    return _SOURCE_S


def _largest_first(work_s: dict[Source, float]) -> list[Source]:
    """Taking turns, each fork then gets about as much."""
    return sorted(work_s, key=lambda own: -work_s[own])


def _read_all(work_s: dict[Source, float], progress: Progress) -> None:
    total_s, done_s = sum(work_s.values()), 0.0
    waiting = _largest_first(work_s)
    # Such a one would keep a core busy long after the others, so the cores share its chunks instead.
    while waiting and work_s[waiting[0]] > total_s * _MOST_SHARE_OF_A_FORK:
        own_s = work_s[waiting[0]]
        _read(waiting.pop(0), lambda fraction: progress((done_s + fraction * own_s) / total_s))  # noqa: B023
        done_s += own_s
    for number, _ in enumerate(in_order(_read, waiting, total_s - done_s)):
        done_s += work_s[waiting[number]]
        progress(min(done_s / total_s, 1))


def _read(source: Source, progress: Progress = lambda _: None) -> None:
    with suppress(InputError):
        open_capture(source, progress)


def _in_helper(work_s: dict[Source, float], progress: Progress) -> None:
    with tempfile.TemporaryFile() as task:
        pickle.dump(work_s, task)
        task.seek(0)
        command = [sys.executable, "-P", "-c", _PROGRAM]
        with subprocess.Popen(
            command, stdin=task, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as helper:
            assert helper.stdout
            # It takes a while to start, and comes to the smallest last.
            for source in [own for own in _largest_first(work_s) if work_s[own] < _START_S][::-1]:
                if select.select([helper.stdout], [], [], 0)[0]:
                    break
                _read(source)
            for line in helper.stdout:
                progress(float(line))


def main() -> None:
    """It ends when it has progress to tell and the opener is gone."""

    def tell(fraction: float) -> None:
        try:
            print(fraction, flush=True)
        except OSError:
            sys.exit()

    tell(0)
    _read_all(pickle.load(sys.stdin.buffer), tell)
    # The opener is waiting, and taking the libraries apart is slow.
    os._exit(0)
