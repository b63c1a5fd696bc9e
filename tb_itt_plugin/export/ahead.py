"""A second process that answers some of a report's questions while the first is busy with the others."""

import mmap
import multiprocessing
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection

import pyarrow as pa

from tb_itt_plugin.export.questions import Question
from tb_itt_plugin.model.arrays.parallel import become_fork, forks

Answering = Callable[[Question], bytes | None]
# An answer may wait long for its turn, so it is compressed. With its size.
_Packed = tuple[bytes, int] | None

# Who has taken a question. If both do at the same moment, it is answered twice.
_NEITHER, _FIRST, _SECOND = range(3)


class Ahead:
    """It is forked, so that it starts with the runs open.

    Where that is not safe, as in the server, or once it has ended for any reason, each question is answered when it
    is asked.
    """

    def __init__(self, answer: Answering) -> None:
        self._answer, self._closing = answer, ExitStack()
        self._places: dict[Question, int] = {}
        self._answers: dict[int, _Packed] = {}
        self._news, self._has_ended = threading.Condition(), False

    def start(self, questions: Iterable[Question]) -> None:
        """In the order in which they will be asked."""
        if forks() < 2 or not (expected := list(dict.fromkeys(questions))):
            return
        with suppress(OSError):  # No more processes are allowed.
            self._takers = mmap.mmap(-1, len(expected))
            reader, writer = multiprocessing.Pipe(duplex=False)
            # Only the fork may hold this end. Else, if it is killed, the rest of its answer is awaited for ever.
            with writer:
                fork = multiprocessing.get_context("fork").Process(
                    target=self._serve, args=(expected, writer), daemon=True
                )
                fork.start()
            receiver = threading.Thread(target=self._receive, args=(reader,), daemon=True)
            for ending in (receiver.join, fork.join, fork.kill):
                self._closing.callback(ending)
            receiver.start()
            self._places = {question: place for place, question in enumerate(expected)}

    def answer(self, question: Question) -> bytes | None:
        if (place := self._places.pop(question, None)) is not None:
            if self._takers[place] == _SECOND:
                with self._news:
                    self._news.wait_for(lambda: place in self._answers or self._has_ended)
                if place in self._answers:
                    packed = self._answers.pop(place)
                    return packed and pa.decompress(*packed, "zstd", asbytes=True)
            self._takers[place] = _FIRST
        return self._answer(question)

    def close(self) -> None:
        self._closing.close()

    def _serve(self, questions: list[Question], writer: Connection) -> None:
        # The first process meets the same error when it answers that question itself.
        with suppress(BaseException):
            become_fork()
            for place, question in enumerate(questions):
                if self._takers[place] == _NEITHER:
                    self._takers[place] = _SECOND
                    answer = self._answer(question)
                    writer.send((place, answer and (pa.compress(answer, "zstd", asbytes=True), len(answer))))

    def _receive(self, reader: Connection) -> None:
        try:
            with reader, suppress(EOFError, OSError):
                while True:
                    place, packed = reader.recv()
                    with self._news:
                        self._answers[place] = packed
                        self._news.notify()
        finally:
            with self._news:
                self._has_ended = True
                self._news.notify()
