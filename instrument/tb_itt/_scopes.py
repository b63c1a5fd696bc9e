"""Names for parts of a program. They do nothing while no profile is open."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

from tb_itt._backends.tasks import MARK_DOMAIN, SCOPE_DOMAIN, Task
from tb_itt._core import session as sessions
from tb_itt._torch.compiling import compiling_test

Function = TypeVar("Function", bound=Callable[..., Any])

_RANGE = object()


def _open_session() -> sessions.Session | None:
    """None in code that is being compiled, where a task would break the graph."""
    is_compiling = compiling_test(sys.modules.get("torch"))
    return None if is_compiling is not None and is_compiling() else sessions.current


def _begin(name: str, opener: object) -> None:
    session = _open_session()
    if session is not None:
        session.begin(Task(SCOPE_DOMAIN, str(name), opener))


def _end(opener: object) -> None:
    session = _open_session()
    if session is not None:
        session.end_innermost(opener)


class scope:
    """Times a block under a name or, as a decorator, each call of a function."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        if callable(name):
            raise TypeError('scope needs a name: write @tb_itt.scope("name")')
        self._name = name

    def __enter__(self) -> None:
        _begin(self._name, self)

    def __exit__(self, *exception: object) -> None:
        _end(self)

    def __call__(self, function: Function) -> Function:
        # Each call has a scope of its own, because coroutines end in any order.
        name, kind = self._name, scope

        async def timed_coroutine(*args: Any, **kwargs: Any) -> Any:
            with kind(name):
                return await function(*args, **kwargs)

        def timed(*args: Any, **kwargs: Any) -> Any:
            with kind(name):
                return function(*args, **kwargs)

        chosen = timed_coroutine if inspect.iscoroutinefunction(function) else timed
        # TorchScript compiles the wrapped source, and looks its names up in the wrapper's globals.
        names = getattr(function, "__globals__", globals())
        wrapper = FunctionType(chosen.__code__, names, closure=chosen.__closure__)
        return cast(Function, functools.wraps(function)(wrapper))


def range_push(name: str) -> None:
    """Begins a scope that `range_pop` ends. It may reach across steps."""
    _begin(name, _RANGE)


def range_pop() -> None:
    """Ends this thread's latest `range_push`, if there is one."""
    _end(_RANGE)


def mark(name: str) -> None:
    """Notes a moment on the timeline."""
    session = _open_session()
    if session is not None:
        session.end(session.begin(Task(MARK_DOMAIN, str(name))))


class _Scripted:
    """TorchScript compiles the source of what a function says that it wraps. Scripted, these names do nothing."""

    def __init__(self, name: str) -> None:
        pass

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        pass

    def __call__(self, function: Any) -> Any:
        return function


def _takes_a_name(name: str) -> None:
    pass


def _takes_nothing() -> None:
    pass


for _method in ("__init__", "__enter__", "__exit__", "__call__"):
    vars(scope)[_method].__wrapped__ = vars(_Scripted)[_method]
for _function, _stand_in in ((range_push, _takes_a_name), (mark, _takes_a_name), (range_pop, _takes_nothing)):
    vars(_function)["__wrapped__"] = _stand_in
