"""Turns requests under /v1/ into queries, and their answers and failures into responses."""

import logging
from typing import Any

from tensorboard.backend.http_util import Respond
from werkzeug import Request, Response

from tb_itt_plugin.api import request as api
from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.api.queries import QUERIES
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.server.library import Library, NoSuchRunError, StillReadingError
from tb_itt_plugin.server.loss import loss_curves
from tb_itt_plugin.server.scanner import Scanner
from tb_itt_plugin.store.cache import CacheDamagedError


class Routes:
    def __init__(self, context: Any, scanner: Scanner) -> None:
        self._context = context
        self._scanner = scanner
        self._library = Library(scanner)

    def respond(self, request: Request) -> Response:
        try:
            status, body = self._answer(request.path.rpartition("/v1/")[2], request)
        except StillReadingError as reading:
            status, body = 202, {"loading": {"fraction": reading.fraction, "text": str(reading)}}
        except CacheDamagedError as error:
            for key, name in request.args.items():
                if key.endswith("run"):
                    self._library.forget(name)
            status, body = 202, {"loading": {"fraction": 0, "text": str(error)}}
        except NoSuchRunError as error:
            status, body = 404, {"error": str(error)}
        except InputError as error:
            status, body = 400, {"error": str(error)}
        except Exception as error:
            logging.getLogger("tb_itt_plugin").exception("%s failed", request.full_path)
            status, body = (
                500,
                {"error": f"This is a fault in tb-itt ({error!r}). TensorBoard's log has more."},
            )
        response: Response = Respond(request, to_json(body), "application/json", status)
        return response

    def _answer(self, name: str, request: Request) -> tuple[int, object]:
        # The tab asks `run` to learn whether anything changed; all else is answered from what that found.
        query = api.Request(request.args, self._library.refresh if name == "run" else self._library.open)
        if name == "runs":
            names, scanning = self._scanner.runs()
            return 200, {"runs": [{"name": name} for name in names], "scanning": scanning}
        if name == "loss":
            return 200, {"curves": loss_curves(self._context.data_provider, request, query.run())}
        if name not in QUERIES:
            return 404, {"error": f"There is no query named '{name}'."}
        return 200, QUERIES[name](query)
