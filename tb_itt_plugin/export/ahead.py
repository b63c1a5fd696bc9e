"""A second process that answers some of a report's questions while the first is busy with the others."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress

import pyarrow as pa

from tb_itt_plugin.export.questions import Question

Answering = Callable[[Question], bytes | None]
# An answer may wait long for its turn, so it is compressed. With its size.
_Packed = tuple[bytes, int]

_in_helper: list[Answering] = []


class Ahead:
    """It is forked, so that it starts with the runs open. That is safe only on Linux, and without other threads.

    Elsewhere, as in the server, or if it is killed, each question is answered when it is asked.
    """

    def __init__(self, answer: Answering) -> None:
        self._answer, self._pool = answer, None
        self._expected: dict[Question, Future[_Packed | None]] = {}
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        if can_fork and len(os.sched_getaffinity(0)) > 1:
            with suppress(OSError, NotImplementedError):  # No more processes are allowed, or no semaphores.
                pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _start, (answer,))
                pool.submit(int)
                self._pool = pool

    def expect(self, questions: Iterable[Question]) -> None:
        """In the order in which they will be asked."""
        with suppress(BrokenProcessPool):
            for question in questions:
                if self._pool and question not in self._expected:
                    self._expected[question] = self._pool.submit(_answered, question)

    def answer(self, question: Question) -> bytes | None:
        if (future := self._expected.pop(question, None)) and not future.cancel():
            with suppress(BrokenProcessPool):
                packed = future.result()
                return packed and pa.decompress(*packed, "zstd", asbytes=True)
        return self._answer(question)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _start(answer: Answering) -> None:
    # Ctrl-C is for the first process to handle, and if that is killed, no one else would end this one.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _in_helper.append(answer)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _answered(question: Question) -> _Packed | None:
    answer = _in_helper[0](question)
    return None if answer is None else (pa.compress(answer, "zstd", asbytes=True), len(answer))
