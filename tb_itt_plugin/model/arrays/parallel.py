"""Spreads work over forked processes. Threads would spend their time handing the GIL to one another.

Whatever becomes of a fork, the caller does the work that is left. So it also meets any error itself.
"""

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_Item = TypeVar("_Item")
_State = TypeVar("_State")
_Result = TypeVar("_Result")

# More would wait for their turns, and each takes memory.
MOST_FORKS = 4
# Forks take a while to start, and their memory is all new pages.
_LEAST_WORK_S = 0.2
_PIPE_BYTES = 1 << 20
_PR_SET_PDEATHSIG = 1
_sharing = 0


def allow_forks(sharing: int = 1) -> None:
    """For a process that runs only our code, and is one of so many that work side by side."""
    global _sharing
    _sharing = sharing


def forkable_cores() -> int:
    """Forking is safe only on Linux."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def forks() -> int:
    """How many this process may have now. A fork would keep the locks that other threads hold."""
    is_safe = _sharing and threading.active_count() == 1
    return min(forkable_cores() // _sharing, MOST_FORKS) if is_safe else 0


def in_order(work: Callable[[_Item], _Result], items: Sequence[_Item], work_s: float) -> Iterator[_Result]:
    """As `map`. `work_s` is about how long all of it takes."""
    turns = in_turns(lambda done: (done + 1, items[done]) if done < len(items) else None, work, 0, work_s)
    return (result for _, result in turns)


def in_turns(
    take: Callable[[_State], tuple[_State, _Item] | None],
    work: Callable[[_Item], _Result],
    state: _State,
    work_s: float,
) -> Iterator[tuple[_State, _Result]]:
    """As `in_order`, where each item is taken from the state that the one before left, until there is none.

    Forks pass the state round, and each works on the item that it took. Nothing else comes back from them.
    """
    if work_s >= _LEAST_WORK_S and forks() > 1:
        with suppress(EOFError, OSError), _ring(take, work, state) as pipes:
            for pipe in cycle(pipes):
                state, result = pipe.recv()
                yield state, result
    while taken := take(state):
        state = taken[0]
        yield state, work(taken[1])


@contextmanager
def _ring(
    take: Callable[[_State], tuple[_State, _Item] | None], work: Callable[[_Item], object], first: _State
) -> Iterator[list["Connection"]]:
    """Gives the pipe of each fork's results. One that ends closes its pipes, and so ends the next."""
    import fcntl
    import multiprocessing

    def serve(number: int) -> None:
        before, after, out = states[number - 1][0], states[number][1], results[number][1]
        try:
            become_fork()
            for end in ends - {before, after, out}:
                end.close()
            state = before.recv() if number else first
            while taken := take(state):
                after.send(taken[0])
                out.send((taken[0], work(taken[1])))
                del taken
                state = before.recv()
        finally:
            # At once, since the caller's SIGTERM often comes just now, and would print a traceback.
            os._exit(0)

    context = multiprocessing.get_context("fork")
    states, results = ([context.Pipe(duplex=False) for _ in range(forks())] for _ in range(2))
    ends, readers = {end for pipe in states + results for end in pipe}, [reader for reader, _ in results]
    with ExitStack() as stack:
        for number, reader in enumerate(readers):
            with suppress(OSError):
                fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            fork = context.Process(target=serve, args=(number,), daemon=True)
            fork.start()
            stack.callback(fork.join)
            stack.callback(fork.terminate)
        for end in ends:
            stack.callback(end.close) if end in readers else end.close()
        yield readers


def become_fork() -> None:
    allow_forks(0)
    # As an exception, which removes what is half built.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
