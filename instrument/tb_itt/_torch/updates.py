"""Hears of backward passes and of what optimizers do."""

import functools
import sys
import threading
from typing import Any, Protocol

from tb_itt._core.patches import hook, replace
from tb_itt._guard import Guard
from tb_itt._torch.compiling import compiling_test

_STEP, _ZERO_GRAD = _NAMES = "Optimizer.step#", "Optimizer.zero_grad#"


class UpdateListener(Protocol):
    """An end is told, on the same thread, unless its beginning gave None. It gets what that gave."""

    def backward_began(self, /, *args: object, **kwargs: object) -> Any: ...

    def backward_ended(self, began: Any, result: object) -> None: ...

    def update_began(self, only_zeroes: bool) -> Any: ...

    def update_ended(self, began: Any, optimizer: Any) -> None:
        """The optimizer is None unless it has stepped."""


class _Thread(threading.local):
    stepped: Any = None


def watch_updates(guard: Guard, listener: UpdateListener) -> None:
    _watch_optimizers(guard, listener)
    hook(guard, sys.modules["torch"].autograd, "backward", listener.backward_began, listener.backward_ended)


def _watch_optimizers(guard: Guard, listener: UpdateListener) -> None:
    """An optimizer's own hooks run inside its range, where no step can begin or end, so the range is hooked.

    Every step has several ranges, so their stand-ins are written out: `hook` would add two calls to each.
    """
    torch, thread = sys.modules["torch"], _Thread()
    is_compiling: Any = compiling_test(torch)
    ranges = torch.autograd.profiler.record_function
    enter, leave = ranges.__enter__, ranges.__exit__
    begun: dict[int, Any] = {}  # By the ID of the range.

    @functools.wraps(enter)
    def entering(scope: Any) -> Any:
        try:
            if type(name := scope.name) is str and name.startswith(_NAMES) and guard.is_on:
                begun[id(scope)] = listener.update_began(name.startswith(_ZERO_GRAD))
        except Exception as error:
            guard.fail(error)
        return enter(scope)

    def stepped(optimizer: Any, *call: object) -> None:
        # A compiled optimizer inlines this.
        if not is_compiling() and begun:
            thread.stepped = optimizer

    @functools.wraps(leave)
    def leaving(scope: Any, *exception: object) -> Any:
        try:
            return leave(scope, *exception)
        finally:
            if id(scope) in begun:
                began, optimizer, thread.stepped = begun.pop(id(scope)), thread.stepped, None
                try:
                    if began is not None and guard.is_on:
                        listener.update_ended(began, optimizer)
                except Exception as error:
                    guard.fail(error)

    replace(guard, ranges, "__enter__", entering)
    replace(guard, ranges, "__exit__", leaving)
    guard.on_stop(sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(stepped).remove)
