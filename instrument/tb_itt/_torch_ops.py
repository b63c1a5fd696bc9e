"""Switches torch's `emit_itt`, and gets out of the way of the program's own profiler."""

import threading
from collections.abc import Callable
from typing import Any

from tb_itt._patches import Patches


class _ThreadState(threading.local):
    """torch's profilers belong to one thread."""

    wanted = False
    emitter: Any = None
    switching = False
    follows = False


class _AtThreadEnd:
    """torch prints a warning if a thread ends while it emits."""

    _of_thread = threading.local()

    def __init__(self, torch: Any) -> None:
        self._torch, self._ident, self._get_ident = torch, threading.get_ident(), threading.get_ident
        self._of_thread.guard = self

    def __del__(self) -> None:
        # After a fork, and at exit, another thread clears this one's variables.
        if self._get_ident() == self._ident and self._torch._C._autograd._profiler_enabled():
            self._torch._C._autograd._disable_profiler()


class TorchOps:
    """torch allows one profiler on a thread, and raises at the second.

    Each of its profilers calls one function before it starts and another after it stops. While a profile is
    open those are wrapped, so that ours stops first and comes back afterwards.
    """

    def __init__(self, notice: Callable[[str, str], None]) -> None:
        import torch

        self._torch = torch
        self._notice = notice
        self._thread = _ThreadState()
        self._closed = False
        self._patches = Patches()
        self._followers: list[threading.Thread] = []
        self.interruptions = 0
        # The program's own `emit_itt` takes over from ours, and no op is lost.
        self._wrap(torch.autograd.profiler.emit_itt, "__enter__", before=self._stop)
        self._wrap(torch.autograd.profiler, "_run_on_profiler_start", before=self._give_way)
        self._wrap(torch.autograd.profiler, "_run_on_profiler_stop", after=self._come_back)
        self._wrap(torch.autograd.profiler_legacy, "_enable_profiler_legacy", before=self._give_way)
        self._wrap(torch.autograd.profiler_legacy, "_disable_profiler_legacy", after=self._come_back)

    def switch(self, on: bool) -> bool:
        """Tells whether this thread's ops are being emitted."""
        thread = self._thread
        thread.wanted = on = on and not self._closed
        if not (on or (thread.follows and not self._closed)):
            self._stop()
            return False
        return self._start() and on

    def follow(self) -> None:
        """This thread emits until it ends. No other can stop it."""
        self._thread.follows = True
        _AtThreadEnd(self._torch)
        self._followers = [*filter(threading.Thread.is_alive, self._followers), threading.current_thread()]
        self._start()

    def _start(self) -> bool:
        thread = self._thread
        if thread.emitter is not None:
            return True
        if self._torch._C._autograd._profiler_enabled():
            return self._other_profiler_emits()
        thread.switching = True
        try:
            thread.emitter = self._new_emitter()
        finally:
            thread.switching = False
        return True

    def _new_emitter(self) -> Any:
        # The flag is one for all threads, and says whether compiled code names its graphs.
        profiler = self._torch.autograd.profiler
        was_flagged = getattr(profiler, "_is_profiler_enabled", False)
        emitter = profiler.emit_itt().__enter__()
        if self._thread.follows:
            vars(profiler)["_is_profiler_enabled"] = was_flagged
        return emitter

    def _other_profiler_emits(self) -> bool:
        if self._torch._C._autograd._profiler_type() == self._torch._C._profiler.ActiveProfilerType.ITT:
            return True
        self._tell_of_other_profiler()
        return False

    def _tell_of_other_profiler(self) -> None:
        self._notice(
            "other-profiler",
            "The program ran a torch profiler of its own. torch allows only one at a time, so steps that "
            "overlap it have no op detail. Remove it to record them all.",
        )

    def _stop(self) -> None:
        thread = self._thread
        emitter, thread.emitter = thread.emitter, None
        if emitter is not None:
            thread.switching = True
            try:
                emitter.__exit__(None, None, None)
            finally:
                thread.switching = False

    def _give_way(self) -> None:
        if self._thread.emitter is not None:
            self._stop()
            self.interruptions += 1
            if not self._closed:
                self._tell_of_other_profiler()

    def _come_back(self) -> None:
        self.switch(self._thread.wanted)

    def _wrap(
        self,
        module: object,
        name: str,
        before: Callable[[], None] | None = None,
        after: Callable[[], None] | None = None,
    ) -> None:
        def around(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            if before is not None and not self._thread.switching:
                before()
            result = original(*args, **kwargs)
            if after is not None and not self._thread.switching:
                after()
            return result

        self._patches.wrap(module, name, around)

    def close(self) -> None:
        self._closed = True
        self._stop()
        # A thread that still emits must go on giving way to the program's profiler.
        if not any(map(threading.Thread.is_alive, self._followers)):
            self._patches.undo()
