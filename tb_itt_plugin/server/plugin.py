"""The plugin that TensorBoard sees. Nothing heavy is imported until the tab asks for data."""

import threading
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from tensorboard.backend.http_util import Respond
from tensorboard.plugins import base_plugin
from werkzeug import Request, Response

from tb_itt_plugin.server.scanner import Scanner, logdir_roots

if TYPE_CHECKING:
    from tb_itt_plugin.server.routes import Routes


class IttPlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = "itt"

    def __init__(self, context: Any) -> None:
        self._context = context
        self._scanner = Scanner(logdir_roots(context.logdir, getattr(context.flags, "logdir_spec", "")))
        self._routes: Routes | None = None
        self._lock = threading.Lock()

    def is_active(self) -> bool:
        return self._scanner.any_run()

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", tab_name="ITT")

    def get_plugin_apps(self) -> dict[str, Any]:
        return {"/index.js": Request.application(_script), "/v1/*": Request.application(self._query)}

    def _query(self, request: Request) -> Response:
        with self._lock:
            if self._routes is None:
                from tb_itt_plugin.server.routes import Routes

                self._routes = Routes(self._context, self._scanner)
        return self._routes.respond(request)


def _script(request: Request) -> Response:
    script = files("tb_itt_plugin").joinpath("static/index.js").read_bytes()
    response: Response = Respond(request, script, "text/javascript")
    return response
