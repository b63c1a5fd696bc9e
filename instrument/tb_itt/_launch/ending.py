"""Ends this process with status 0, whatever the program does about it.

The program gets a SystemExit, so its `finally` blocks and exit handlers run. If it goes on, or another thread
keeps it alive, the process is ended from here.
"""

import _thread
import atexit
import ctypes
import gc
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from tb_itt._core import session as sessions
from tb_itt._core.reminder import is_in_our_code
from tb_itt._guard import log

# A process that has no handler ignores it, and programs hardly use it.
SIGNAL: int | None = getattr(signal, "SIGURG", None)
# How long the program's own clean-up may take, then its other threads, then ours.
CLEAN_UP_S = 10.0
_THREADS_S = 1.0
_LAST_RESORT_S = 20.0
_POLL_S = 0.05
_SAVING = str(Path("torch", "serialization.py"))


class Ending:
    def __init__(self, last_words: Callable[[], object]) -> None:
        """Make it as the process starts. `last_words` is called when only leaving is left."""
        self._last_words, self._first_pid = last_words, os.getpid()
        self.forget()
        if SIGNAL is not None:
            signal.signal(SIGNAL, self._signalled)
        # These run before Python waits for threads, and also in children of multiprocessing, unlike atexit's.
        threading._register_atexit(self._main_ended)  # type: ignore[attr-defined]
        atexit.register(self._handlers_have_run)

    def forget(self) -> None:
        self._exit = SystemExit(0)
        self._since: float | None = None
        self._status = 0
        self.usual_error: object = None  # A program may do all its work inside an `except` block.
        self._main_was_told = self._main_has_ended = self._is_leaving = False
        self._leaver: int | None = None

    def is_failing(self) -> bool:
        """Whether this thread is handling an error of its own, which a SystemExit would hide."""
        error = sys.exc_info()[1]
        is_new = isinstance(error, Exception) and error is not self.usual_error
        return is_new and not isinstance(error, StopIteration) and self._since is None

    def is_tidying_up(self) -> bool:
        """Whether this is the thread that ends the process. Stopping it again would make it wait for itself."""
        return self._leaver == threading.get_ident()

    def stop_here(self) -> NoReturn:
        """For a place that the program called, where an exception reaches it."""
        if threading.current_thread() is threading.main_thread():
            if self._main_was_told and not self._is_unwinding():
                self._leave()
            self._main_was_told = True
        self._begin()
        raise self._exit

    def stop_when(self, is_time: Callable[[], bool]) -> None:
        """Interrupts the main thread then, unless it has stopped by itself."""
        _beside(lambda: self._interrupt(is_time))

    def _interrupt(self, is_time: Callable[[], bool]) -> None:
        while not (self._main_was_told or self._main_has_ended):
            if is_time():
                self._signal_main()
            time.sleep(_POLL_S)

    def _signal_main(self) -> None:
        if SIGNAL is not None:
            signal.pthread_kill(threading.main_thread().ident or 0, SIGNAL)

    def _signalled(self, number: int, frame: FrameType | None) -> None:
        """Whoever sent the signal sends it again, so a bad moment is let pass."""
        if self._is_leaving or is_in_our_code(frame):
            return
        if self._since is not None and time.monotonic() > self._since + CLEAN_UP_S:
            self._leave()
        if not (self._main_was_told or self._main_has_ended or self.is_failing() or _would_do_harm(frame)):
            self.stop_here()

    def _begin(self) -> None:
        if self._since is not None:
            return
        self._since = time.monotonic()
        # The main thread may have failed by itself, while another went on training.
        self._status = int(self._main_has_ended and hasattr(sys, "last_value"))
        sys.excepthook = lambda kind, error, traceback: _tell_of_failure(error)
        threading.excepthook = lambda failure: _tell_of_failure(failure.exc_value)
        sys.unraisablehook = self._lost
        _beside(self._see_it_through)
        if self._main_has_ended:
            # Python is waiting for this thread, and may wait for others for ever.
            _beside(lambda: _have_threads_ended() or self._leave())

    def _lost(self, unraisable: Any) -> None:
        if unraisable.exc_value is self._exit and threading.current_thread() is threading.main_thread():
            self._main_was_told = False
            self.stop_when(lambda: True)

    def _is_unwinding(self) -> bool:
        error = sys.exc_info()[1]
        while error is not None and error is not self._exit:
            error = error.__context__
        return error is not None

    def _see_it_through(self) -> None:
        time.sleep(CLEAN_UP_S)
        deadline = time.monotonic() + CLEAN_UP_S
        while not self._is_leaving and time.monotonic() < deadline:
            self._signal_main()
            time.sleep(_POLL_S)
        # The main thread is deep in a library's call.
        self._leave()

    def _main_ended(self) -> None:
        self._main_has_ended = True
        if self._since is not None:
            _have_threads_ended()
            self._leave()

    def _handlers_have_run(self) -> None:
        if self._since is not None and not self._is_leaving:
            self._leave(run_handlers=False)

    def _leave(self, run_handlers: bool = True) -> NoReturn:
        while self._is_leaving:
            time.sleep(1)
        self._is_leaving, self._leaver = True, threading.get_ident()
        has_tidied = threading.Event()
        _beside(lambda: has_tidied.wait(_LAST_RESORT_S) or self._exit_now())
        try:
            # A forked child has its parent's handlers, which are not for it to run.
            if run_handlers and os.getpid() == self._first_pid:
                atexit._run_exitfuncs()
            if sessions.current is not None:
                sessions.current.close()
        finally:
            has_tidied.set()
            self._exit_now()

    def _exit_now(self) -> NoReturn:
        try:
            if processes := sys.modules.get("multiprocessing.process"):
                for child in processes.active_children():
                    child.terminate()
            _flush_files()
            self._last_words()
        finally:
            os._exit(self._status)


def _beside(action: Callable[[], object]) -> None:
    """Not through `threading`, where the program would see it. Some Pythons refuse once they are shutting down."""
    with suppress(RuntimeError):
        _thread.start_new_thread(action, ())


def _have_threads_ended() -> bool:
    """Gives them a moment."""
    deadline = time.monotonic() + _THREADS_S
    threads = [own for own in threading.enumerate() if not (own.daemon or own is threading.main_thread())]
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return not any(thread.is_alive() for thread in threads)


def _would_do_harm(frame: FrameType | None) -> bool:
    """A finalizer drops an exception, and half a checkpoint may replace a whole one."""
    while frame is not None:
        if frame.f_code.co_name == "__del__" or frame.f_code.co_filename.endswith(_SAVING):
            return True
        frame = frame.f_back
    return False


def _tell_of_failure(error: BaseException | None) -> None:
    """Being stopped has caused it, as when a `finally` block prints a result that there is not yet."""
    if not isinstance(error, SystemExit):
        log.warning("tb-itt: The program's clean-up after --steps failed: %r", error)


def _flush_files() -> None:
    """As Python would while it takes its objects apart."""
    for file in (sys.stdout, sys.stderr, *(own for own in gc.get_objects() if _is_buffered(type(own)))):
        with suppress(Exception):
            file.flush()
    with suppress(Exception):
        ctypes.CDLL(None).fflush(None)


def _is_buffered(kind: type) -> bool:
    return kind is io.TextIOWrapper or kind is io.BufferedWriter or kind is io.BufferedRandom
