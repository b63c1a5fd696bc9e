"""Hears of a DataLoader's iterations, for loops that we cannot wrap."""

import sys
import threading
from collections.abc import Callable
from typing import Any, Protocol

from tb_itt._session import Session


class LoaderListener(Protocol):
    def loader_starting(self, loader: Any) -> None: ...

    def batch_wanted(self, iterator: Any) -> None: ...

    def batch_arrived(self, iterator: Any, batch: object) -> None: ...

    def loader_stopped(self) -> None:
        """It is exhausted, or has failed."""


def watch_loaders(session: Session, listener: LoaderListener) -> None:
    """Only on this thread, and not for a loader that another one reads from. torch is imported."""
    thread, is_fetching = threading.get_ident(), False

    def is_heard() -> bool:
        return session.is_open and not (session.is_worker or is_fetching) and threading.get_ident() == thread

    def start(original: Callable[[Any], Any], loader: Any) -> Any:
        if is_heard():
            listener.loader_starting(loader)
        return original(loader)

    def fetch(original: Callable[[Any], Any], iterator: Any) -> Any:
        nonlocal is_fetching
        if not is_heard():
            return original(iterator)
        listener.batch_wanted(iterator)
        is_fetching = True
        try:
            batch = original(iterator)
        except BaseException:
            listener.loader_stopped()
            raise
        finally:
            is_fetching = False
        listener.batch_arrived(iterator, batch)
        return batch

    loaders = sys.modules["torch"].utils.data.dataloader
    session.patches.wrap(loaders.DataLoader, "__iter__", start)
    session.patches.wrap(loaders._BaseDataLoaderIter, "__next__", fetch)
