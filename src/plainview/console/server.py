"""The console's HTTP server, and the checks that keep everyone but its owner out."""

import hmac
import socket
from http import HTTPStatus
from importlib.resources import files
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import request_response

from plainview.console.api import Api
from plainview.errors import PlainviewError
from plainview.system.http_server import HttpServer, JsonResponse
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
    with open_owner(state_dir, store_url, "console") as owner:
        console = _Console(listener.getsockname()[1], token, Api(owner, state_dir))
        HttpServer(request_response(console.answer), listener, _HEADERS).serve_forever()


class _Console:
    def __init__(self, port: int, token: str, api: Api) -> None:
        self._api = api
        self._authorization = f"Bearer {token}".encode()
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        static = files("plainview.console") / "static"
        self._assets = {f"/{file.name}": file.read_bytes() for file in static.iterdir()}

    def answer(self, request: Request) -> Response:
        path = "/index.html" if request.scope["path"] == "/" else request.scope["path"]
        if request.headers.get("host") not in self._hosts:  # A name that was rebound to this machine.
            return _refusal(HTTPStatus.FORBIDDEN, "The console answers only on 127.0.0.1.")
        if request.method == "GET" and path in self._assets:
            return Response(self._assets[path], media_type=_MEDIA_TYPES[path.rpartition(".")[2]])
        if not _is_from_own_page(request):
            return _refusal(HTTPStatus.FORBIDDEN, "Only the console's own page may ask this.")
        if not hmac.compare_digest(request.headers.get("authorization", "").encode(), self._authorization):
            return _refusal(HTTPStatus.UNAUTHORIZED, "Open the link that `plainview console` prints.")
        if not (call := self._api.routes.get((request.method, path))):
            return _refusal(HTTPStatus.NOT_FOUND, "There is no such page.")
        try:
            result = call(request.query_params.get("id", ""))
        except (PlainviewError, OSError) as error:
            return _refusal(HTTPStatus.CONFLICT, str(error))
        return JsonResponse(result if request.method == "GET" else {})


def _is_from_own_page(request: Request) -> bool:
    own = f"http://{request.headers['host']}"
    origin = request.headers.get("origin", own if request.method == "GET" else "")
    return origin == own and request.headers.get("sec-fetch-site", "same-origin") == "same-origin"


def _refusal(status: HTTPStatus, reason: str) -> Response:
    return JsonResponse({"error": reason}, status)
