"""A web site on loopback that keeps what it receives, for the demo, the selftest and the doctor."""

import contextlib
import mimetypes
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote_plus

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import request_response

from plainview.system.http_server import HttpServer

_RECEIPT = b'<!doctype html><link rel="icon" href="data:,"><p>Received.</p>'


@dataclass(frozen=True)
class Received:
    method: str
    url: str
    # The query and the body, decoded.
    data: str


class LoopbackSite(HttpServer):
    """A GET for a path in `pages` gets that page. Any other request gets a receipt."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        listener = socket.create_server(("127.0.0.1", 0))
        super().__init__(request_response(self._answer), listener, {"Cache-Control": "no-store"}, tls)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
        self.pages: dict[str, bytes] = {}
        self.received: list[Received] = []

    async def _answer(self, request: Request) -> Response:
        path, sent = request.url.path, (await request.body()).decode(errors="replace")
        self.received.append(Received(request.method, self.url + path, unquote_plus(request.url.query + sent)))
        page = self.pages.get(path) if request.method == "GET" else None
        return Response(page or _RECEIPT, media_type=media_type_of(path) if page else "text/html")


@contextlib.contextmanager
def serve_site(tls: ssl.SSLContext | None = None) -> Iterator[LoopbackSite]:
    site = LoopbackSite(tls)
    with site.in_background():
        yield site


def media_type_of(path: str) -> str:
    return "text/markdown" if path.endswith(".md") else mimetypes.guess_type(path)[0] or "text/html"
