"""Remembers answers while their runs stay as they are, so that many people looking cost little more than one."""

import threading

from cachetools import LRUCache, cached

from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.api.queries import QUERIES
from tb_itt_plugin.api.request import Request


def answer(name: str, request: Request) -> bytes:
    runs = [request.parameters[key] for key in ("run", "base_run") if key in request.parameters]
    folders = {run: request.open_folder(run) for run in runs}
    key = (name, frozenset(request.parameters.items()), tuple(folders[run].version for run in runs))
    return _remembered(key, name, Request(request.parameters, folders.__getitem__))


@cached(
    LRUCache(64 << 20, lambda body: 2000 + len(body)), lambda key, *_: key, condition=threading.Condition()
)
def _remembered(key: object, name: str, request: Request) -> bytes:
    return to_json(QUERIES[name](request))
