"""Remembers answers while their runs stay as they are, so that many people looking cost little more than one."""

import threading
from collections import OrderedDict
from concurrent.futures import Future

from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.api.queries import QUERIES
from tb_itt_plugin.api.request import Request

_MOST_BYTES = 64 * 2**20
_MOST_ANSWERS = 4000


class Answers:
    def __init__(self) -> None:
        self._known: OrderedDict[object, Future[bytes]] = OrderedDict()
        self._sizes: dict[object, int] = {}
        self._lock = threading.Lock()

    def get(self, name: str, request: Request) -> bytes:
        folders = {
            run: request.open_folder(run)
            for key, run in request.parameters.items()
            if key in ("run", "base_run")
        }
        key = (
            name,
            tuple(sorted(request.parameters.items())),
            tuple(folder.version for folder in folders.values()),
        )
        with self._lock:
            is_first = key not in self._known
            answer = self._known.setdefault(key, Future())
            self._known.move_to_end(key)
        if not is_first:
            return answer.result()
        try:
            body = to_json(QUERIES[name](Request(request.parameters, folders.__getitem__)))
        except BaseException as error:
            with self._lock:
                self._known.pop(key, None)
            answer.set_exception(error)
            raise
        answer.set_result(body)
        with self._lock:
            self._sizes |= {key: len(body)} if key in self._known else {}
            while len(self._known) > _MOST_ANSWERS or sum(self._sizes.values()) > _MOST_BYTES:
                self._sizes.pop(self._known.popitem(last=False)[0], None)
        return body
