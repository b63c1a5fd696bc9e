"""A stand-in for a proxy that asks for a login. It passes requests to one TensorBoard on 127.0.0.1."""

import secrets
import threading
from contextlib import suppress
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

# How it meets a request without a session: by a redirect to its own form or to that of an identity provider
# on another origin, or with the form itself under one of these statuses.
REFUSALS = ["own form", "provider's form", 200, 401, 403]

_FORM = (
    b'<!doctype html><title>Login</title><form method="post" action="/login"><button>Sign in</button></form>'
)
_HOP_BY_HOP = {"connection", "content-length", "transfer-encoding", "keep-alive"}


class LoginProxy:
    """Cookies do not tell ports apart, so a second port serves as the provider."""

    def __init__(self, upstream, refusal):
        self.upstream, self.refusal, self.sessions = urlsplit(upstream).port, refusal, set()
        self._servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Handler) for _ in range(2)]
        self.url, self.provider = (f"http://127.0.0.1:{own.server_port}/" for own in self._servers)
        for server in self._servers:
            server.proxy = self
            threading.Thread(target=server.serve_forever, daemon=True).start()

    def expire_sessions(self):
        self.sessions.clear()

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy, body = self.server.proxy, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        cookie = SimpleCookie(self.headers.get("Cookie")).get("session")
        page = {"Content-Type": "text/html", "Cache-Control": "no-store"}
        if self.path == "/login" and self.command == "POST":
            proxy.sessions.add(session := secrets.token_hex())
            self._respond(303, {"Location": proxy.url, "Set-Cookie": f"session={session}; HttpOnly"})
        elif self.path == "/login":
            self._respond(200, page, _FORM)
        elif cookie and cookie.value in proxy.sessions:
            self._pass_on(proxy.upstream, body)
        elif isinstance(proxy.refusal, int):
            self._respond(proxy.refusal, page, _FORM)
        else:
            self._respond(
                302, {"Location": f"{proxy.url if proxy.refusal == 'own form' else proxy.provider}login"}
            )

    do_POST = do_GET

    def _pass_on(self, port, body):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request(self.command, self.path, body or None, dict(self.headers))
        response = connection.getresponse()
        headers = {key: value for key, value in response.getheaders() if key.lower() not in _HOP_BY_HOP}
        self._respond(response.status, headers, response.read())
        connection.close()

    def _respond(self, status, headers, body=b""):
        self.send_response_only(status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        with suppress(ConnectionError):  # The browser may have left.
            self.end_headers()
            self.wfile.write(body)
