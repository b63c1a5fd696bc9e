"""Brings spawned processes into the capture, as forked ones are, and names what a DataLoader's worker does."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tb_itt._backend import Options
from tb_itt._patches import Patches
from tb_itt._tasks import LOADER_DOMAIN, Task

if TYPE_CHECKING:
    from tb_itt._session import Session

_TRANSFORMS = ("transform", "transforms", "target_transform")
_PARTS = ("dataset", "datasets", *_TRANSFORMS)
_MOST_PARTS = 200


class _Invitation:
    """Unpickling it joins the capture. That happens before the child imports the main module."""

    def __init__(self, session: "Session", capture: Path) -> None:
        self._arguments = session.run, session.options, capture, session.backend.is_fallback

    def __reduce__(self) -> tuple[Callable[..., None], tuple[object, ...]]:
        return _join, self._arguments


def _join(run: Path, options: Options, capture: Path, is_fallback: bool) -> None:
    from tb_itt._routes import join_backend
    from tb_itt._session import Session

    backend = join_backend(capture, options, is_fallback)
    if backend is not None:
        Session(run, options, backend, is_worker=True)


def invite_spawned_processes(session: "Session", patches: Patches) -> None:
    capture = session.backend.capture
    if capture is None:
        return

    def with_invitation(prepare: Callable[..., dict[str, Any]], *args: Any) -> dict[str, Any]:
        return prepare(*args) | {"tb_itt": _Invitation(session, capture)}

    patches.when_imported(
        "multiprocessing.spawn",
        lambda: patches.wrap(sys.modules["multiprocessing.spawn"], "get_preparation_data", with_invitation),
    )
    processes = sys.modules.get("multiprocessing.process")
    if processes and not session.is_worker and any(child.daemon for child in processes.active_children()):
        session.backend.notice(
            "workers-started-earlier",
            "Worker processes that were running before the profile opened, such as a DataLoader's persistent "
            "ones, are not recorded. Open the profile before the loader is first used.",
            "info",
        )


def name_loader_work(session: "Session", patches: Patches) -> None:
    """In a worker. Its dataset is its own copy, so wrapping that changes nothing for the program."""

    def timed(name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        task = session.begin(Task(LOADER_DOMAIN, name))
        try:
            return function(*args, **kwargs)
        finally:
            session.end(task)

    wrapped: set[object] = set()

    def wrap_method(value: object, method: str, name: str) -> None:
        kind = type(value)
        if (kind, method) not in wrapped and inspect.isfunction(getattr(kind, method, None)):
            wrapped.add((kind, method))
            patches.wrap(kind, method, functools.partial(timed, name))

    def wrap_parts(dataset: object) -> None:
        for _, (owner, key, part) in zip(range(_MOST_PARTS), _parts_of(dataset), strict=False):
            if inspect.isfunction(part):
                owner[key] = functools.partial(timed, part.__name__, part)
            else:
                wrap_method(part, "__getitem__", f"{type(part).__name__}.__getitem__")
                wrap_method(part, "__call__", type(part).__name__)

    def fetch(original: Callable[..., Any], fetcher: Any, *args: Any) -> Any:
        if sys.modules["torch"].utils.data.get_worker_info() is None:
            return original(fetcher, *args)
        if not wrapped:
            wrapped.add(fetch)
            wrap_parts(fetcher.dataset)
        session.backend.follow_parent()
        return timed("DataLoader batch", original, fetcher, *args)

    fetchers = sys.modules.get("torch.utils.data._utils.fetch")
    for kind in ("_MapDatasetFetcher", "_IterableDatasetFetcher"):
        patches.wrap(getattr(fetchers, kind, None), "fetch", fetch)


def _parts_of(dataset: object) -> Iterator[tuple[Any, Any, Any]]:
    """The dataset, those inside it and their transforms, each with the container and key that hold it."""
    waiting: list[tuple[Any, Any]] = [([dataset], 0)]
    while waiting:
        owner, key = waiting.pop()
        part = owner[key]
        if isinstance(part, list):
            waiting += [(part, index) for index in range(min(len(part), _MOST_PARTS))]
        else:
            yield owner, key, part
            fields = getattr(part, "__dict__", {})
            waiting += [(fields, name) for name in _PARTS if name in fields and not isinstance(part, type)]
