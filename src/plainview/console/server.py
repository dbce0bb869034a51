"""The console's HTTP server, and the checks that keep everyone but its owner out."""

import hmac
import json
import socket
from http import HTTPStatus
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qsl

from plainview.console.api import Api
from plainview.errors import PlainviewError
from plainview.http_server import ListeningServer, QuietHandler
from plainview.tasks.owner import open_owner

_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def serve(listener: socket.socket, token: str, state_dir: Path, store_url: str | None = None) -> None:
    with open_owner(state_dir, store_url) as owner:
        _Server(listener, token, Api(owner, state_dir)).serve_forever()


class _Server(ListeningServer):
    def __init__(self, listener: socket.socket, token: str, api: Api) -> None:
        super().__init__(listener, _Handler)
        self.api = api
        self.authorization = f"Bearer {token}".encode()
        self.hosts = {f"{name}:{listener.getsockname()[1]}" for name in ("127.0.0.1", "localhost")}
        static = files("plainview.console") / "static"
        self.assets = {f"/{file.name}": file.read_bytes() for file in static.iterdir()}


class _Handler(QuietHandler):
    server: _Server

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        path = "/index.html" if path == "/" else path
        if self.headers["Host"] not in self.server.hosts:  # A name that was rebound to this machine.
            self._refuse(HTTPStatus.FORBIDDEN, "The console answers only on 127.0.0.1.")
        elif self.command == "GET" and path in self.server.assets:
            self._send(HTTPStatus.OK, _MEDIA_TYPES[path.rpartition(".")[2]], self.server.assets[path])
        elif not self._is_from_own_page():
            self._refuse(HTTPStatus.FORBIDDEN, "Only the console's own page may ask this.")
        elif not hmac.compare_digest(self.headers.get("Authorization", "").encode(), self.server.authorization):
            self._refuse(HTTPStatus.UNAUTHORIZED, "Open the link that `plainview console` prints.")
        else:
            self._call(path, dict(parse_qsl(query)))

    def do_POST(self) -> None:
        self.do_GET()

    def _is_from_own_page(self) -> bool:
        own = f"http://{self.headers['Host']}"
        origin = self.headers.get("Origin", own if self.command == "GET" else "")
        return origin == own and self.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"

    def _call(self, path: str, arguments: dict[str, str]) -> None:
        call = self.server.api.routes.get((self.command, path))
        if call is None:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
            return
        try:
            result = call(arguments.get("id", ""))
        except (PlainviewError, OSError) as error:
            self._refuse(HTTPStatus.CONFLICT, str(error))
        else:
            self._send(HTTPStatus.OK, "application/json", json.dumps(result if self.command == "GET" else {}).encode())

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(status, "application/json", json.dumps({"error": reason}).encode())

    def _send(self, status: HTTPStatus, media_type: str, body: bytes) -> None:
        self.reply(status, f"{media_type}; charset=utf-8", body, _HEADERS)
