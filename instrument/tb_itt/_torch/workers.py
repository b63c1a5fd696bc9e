"""Names what a DataLoader's worker does."""

import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

from tb_itt._backends.capture import CaptureBackend
from tb_itt._backends.tasks import LOADER_DOMAIN, Task
from tb_itt._capture.options import AUTO
from tb_itt._core.patches import hook, hooked
from tb_itt._core.session import Session

_TRANSFORMS = ("transform", "transforms", "target_transform")
_PARTS = ("dataset", "datasets", *_TRANSFORMS)
_MOST_PARTS = 200


def name_loader_work(session: Session) -> None:
    """In a worker. Its dataset is its own copy, so the program's stays as it is."""
    guard = session.guard_for("loader workers")
    hooked_methods: set[tuple[type, str]] = set()
    has_fetched, has_detail = False, True

    def timing(name: str) -> tuple[Callable[..., Task | None], Callable[[Task, object], None]]:
        return lambda *args, **kwargs: session.begin(Task(LOADER_DOMAIN, name)) if has_detail else None, end

    def end(task: Task, result: object) -> None:
        session.end(task)

    def time_method(kind: type, method: str, name: str) -> None:
        # Wrapped like this, a static or class method would be given one argument too many.
        if (kind, method) not in hooked_methods and inspect.isfunction(
            inspect.getattr_static(kind, method, None)
        ):
            hooked_methods.add((kind, method))
            hook(guard, kind, method, *timing(name))

    def time_parts(dataset: object) -> None:
        for _, (owner, key, part) in zip(range(_MOST_PARTS), _parts_of(dataset), strict=False):
            if inspect.isfunction(part):
                owner[key] = hooked(guard, part, *timing(part.__name__))
            else:
                time_method(type(part), "__getitem__", f"{type(part).__name__}.__getitem__")
                time_method(type(part), "__call__", type(part).__name__)

    def fetching(fetcher: Any, *indices: object) -> Task | None:
        nonlocal has_fetched, has_detail
        if sys.modules["torch"].utils.data.get_worker_info() is None:
            return None
        if not has_fetched:
            has_fetched = True
            session.backend.sample_worker()
            time_parts(fetcher.dataset)
        # Emitting costs even where the collector keeps nothing.
        if session.options.every == AUTO and isinstance(session.backend, CaptureBackend):
            has_detail = session.backend.parent_has_detail()
        session.ops.switch(has_detail)
        return session.begin(Task(LOADER_DOMAIN, "DataLoader batch"))

    fetchers = sys.modules.get("torch.utils.data._utils.fetch")
    for kind in ("_MapDatasetFetcher", "_IterableDatasetFetcher"):
        guard.call(hook, guard, getattr(fetchers, kind, None), "fetch", fetching, end)


def _parts_of(dataset: object) -> Iterator[tuple[Any, Any, Any]]:
    """The dataset, those inside it and their transforms, each with the container and key that hold it."""
    waiting: list[tuple[Any, Any]] = [([dataset], 0)]
    while waiting:
        owner, key = waiting.pop()
        part = owner[key]
        if type(part) is list:
            waiting += [(part, index) for index in range(min(len(part), _MOST_PARTS))]
        else:
            yield owner, key, part
            fields = getattr(part, "__dict__", {})
            waiting += [(fields, name) for name in _PARTS if name in fields and not isinstance(part, type)]
