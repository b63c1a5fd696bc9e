"""Hears of a DataLoader's iterations, for loops that we cannot wrap."""

import sys
import threading
from typing import Any, Protocol

from tb_itt._core.patches import RAISED, hook
from tb_itt._core.session import Session
from tb_itt._guard import Guard


class LoaderListener(Protocol):
    def loader_starting(self, loader: Any) -> None: ...

    def batch_wanted(self, iterator: Any) -> None: ...

    def batch_arrived(self, iterator: Any, batch: object) -> None: ...

    def loader_stopped(self) -> None:
        """It is exhausted, or has failed."""


def watch_loaders(session: Session, guard: Guard, listener: LoaderListener) -> None:
    """Only on this thread, and not for a loader that another one reads from. torch is imported."""
    thread, is_fetching = threading.get_ident(), False

    def is_heard() -> bool:
        return not (session.is_worker or is_fetching) and threading.get_ident() == thread

    def starting(loader: Any) -> None:
        if is_heard():
            listener.loader_starting(loader)

    def fetching(iterator: Any) -> Any:
        nonlocal is_fetching
        if not is_heard():
            return None
        listener.batch_wanted(iterator)
        is_fetching = True
        return iterator

    def fetched(iterator: Any, batch: object) -> None:
        nonlocal is_fetching
        is_fetching = False
        listener.loader_stopped() if batch is RAISED else listener.batch_arrived(iterator, batch)

    loaders = sys.modules["torch"].utils.data.dataloader
    hook(guard, loaders.DataLoader, "__iter__", starting)
    hook(guard, loaders._BaseDataLoaderIter, "__next__", fetching, fetched)
