"""Turns requests under /v1/ into queries, and their answers and failures into responses."""

import functools
import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from tensorboard.backend.http_util import Respond
from werkzeug import Request, Response

from tb_itt_plugin import remote
from tb_itt_plugin.api import request as api
from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.api.queries import QUERIES
from tb_itt_plugin.export.answers import ExportedRuns
from tb_itt_plugin.export.report import DEFAULT_BYTES, Report, links_of
from tb_itt_plugin.model.dashboards import MAX_BYTES, parse_dashboard
from tb_itt_plugin.model.notices import CacheDamagedError, InputError
from tb_itt_plugin.runs.run import NoSuchLaunchError, RunFolder
from tb_itt_plugin.server import bodies
from tb_itt_plugin.server.answers import answer
from tb_itt_plugin.server.dashboards import FOLDER, ConflictError, Dashboards
from tb_itt_plugin.server.history import Launches
from tb_itt_plugin.server.loss import loss_curves
from tb_itt_plugin.server.open_runs import NoSuchRunError, OpenRuns, StillReadingError
from tb_itt_plugin.server.scanner import Scanner


class _ForbiddenError(Exception):
    pass


class _Export(msgspec.Struct):
    runs: list[str]
    link: dict[str, str]
    dashboard: Any = None
    keep_private: bool = False


_STATUSES = {NoSuchRunError: 404, InputError: 400, _ForbiddenError: 403, ConflictError: 409}


class Routes:
    def __init__(self, context: Any, scanner: Scanner) -> None:
        self._context = context
        self._scanner = scanner
        self._runs = OpenRuns(scanner)
        self._launches = Launches(scanner, self._runs)
        self._logdir = scanner.roots[0][1]
        self._may_save = bool(getattr(context.flags, "itt_allow_save", False)) and isinstance(
            self._logdir, Path
        )

    @property
    def _dashboards(self) -> Dashboards:
        if isinstance(self._logdir, Path):
            return Dashboards(self._logdir / FOLDER)
        return Dashboards(remote.fetch_folder(f"{self._logdir.rstrip('/')}/{FOLDER}"))

    def respond(self, request: Request) -> Response:
        name = request.path.rpartition("/v1/")[2]
        try:
            if name == "export":
                return self._export(request)
            status, body = 200, self._answer(name, request)
        except StillReadingError as reading:
            status, body = (
                202,
                to_json(bodies.Loading(loading={"fraction": reading.fraction, "text": str(reading)})),
            )
        except CacheDamagedError as error:
            self._runs.forget_damaged()
            status, body = 202, to_json(bodies.Loading(loading={"fraction": 0, "text": str(error)}))
        except Exception as error:
            status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
            text = str(error)
            if status == 500:
                logging.getLogger("tb_itt_plugin").exception("%s failed", request.full_path)
                text = f"This is a fault in tb-itt ({error!r}). TensorBoard's log has more."
            body = to_json(bodies.Failure(error=text))
        response: Response = Respond(request, body, "application/json", status)
        return response

    def _answer(self, name: str, request: Request) -> bytes:
        query = api.Request(request.args, self._runs.open)
        if name in QUERIES:
            # The tab asks `run` to learn whether anything changed; all else is answered from what that found,
            # unless it is about a launch that has come since.
            if name != "run":
                with suppress(NoSuchLaunchError):
                    return answer(name, query)
            return answer(name, api.Request(request.args, self._runs.refresh))
        if name == "runs":
            names, scanning = self._scanner.runs()
            return to_json(bodies.Runs(runs=[{"name": name} for name in names], scanning=scanning))
        if name == "history":
            return to_json(self._launches.answer())
        if name == "loss":
            return to_json(bodies.Loss(curves=loss_curves(self._context.data_provider, request, query.run())))
        if name == "dashboards":
            return to_json(
                bodies.DashboardList(
                    dashboards=self._dashboards.listed(), may_save=self._may_save, folder=FOLDER
                )
            )
        if name == "dashboard" and request.method == "POST":
            if not self._may_save:
                raise _ForbiddenError(
                    "Saving is off. It takes --itt_allow_save, and a logdir that is a folder."
                )
            dashboard = parse_dashboard(_posted(request))
            revision = self._dashboards.save(query.text("name"), dashboard, request.args.get("revision"))
            return to_json(bodies.Revision(revision=revision))
        if name == "dashboard":
            return to_json(self._dashboards.read(query.text("name")))
        raise NoSuchRunError(f"There is no query named '{name}'.")

    def _export(self, request: Request) -> Response:
        @functools.cache  # A run that grows meanwhile must stay as it was for the first answer.
        def open_folder(name: str) -> RunFolder:
            try:
                return self._runs.open(name, patience_s=None)
            except NoSuchRunError as error:
                raise InputError(str(error)) from error

        try:
            wish = msgspec.json.decode(_posted(request), type=_Export)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"The request is not valid: {error}.") from error
        loss = functools.partial(loss_curves, self._context.data_provider, request)
        chosen = [
            api.Request(keys, open_folder).run() for keys in (wish.link, *({"run": run} for run in wish.runs))
        ]
        dashboard = wish.dashboard and parse_dashboard(to_json(wish.dashboard))
        runs = ExportedRuns(chosen, links_of(wish.link, dashboard), open_folder, loss, wish.keep_private)
        html, _ = Report(runs, wish.link, dashboard, DEFAULT_BYTES).build()
        # For whoever exports, and not for the report's readers.
        notices = json.dumps(msgspec.to_builtins(runs.privacy.notices() if runs.privacy else []))
        response: Response = Respond(
            request, html, "application/octet-stream", headers=[("Tb-Itt-Notices", notices)]
        )
        return response


def _posted(request: Request) -> bytes:
    """Another site can make a browser post a form here, but not JSON, and cannot forge these headers."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    hosts = (
        request.host,
        request.headers.get("X-Forwarded-Host", "").partition(",")[0].strip() or request.host,
    )
    is_own = site == "same-origin" if site else origin is None or urlsplit(origin).netloc in hosts
    if not (request.method == "POST" and is_own and request.mimetype == "application/json"):
        raise _ForbiddenError(
            "Only TensorBoard's own page may send this, as a POST of JSON. A proxy must pass on the Host header, or "
            "set X-Forwarded-Host."
        )
    content = request.stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"A dashboard may take {MAX_BYTES // 1024:,} kB at most.")
    return content
