"""A web site on loopback that keeps what it receives, for the demo, the selftest and the doctor."""

import contextlib
import mimetypes
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import unquote_plus

from plainview.http_server import ListeningServer, QuietHandler, in_background

_RECEIPT = b'<!doctype html><link rel="icon" href="data:,"><p>Received.</p>'


@dataclass(frozen=True)
class Received:
    method: str
    url: str
    # The query and the body, decoded.
    data: str


class LoopbackSite(ListeningServer):
    """A GET for a path in `pages` gets that page. Any other request gets a receipt."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        listener = socket.create_server(("127.0.0.1", 0))
        if tls:
            listener = tls.wrap_socket(listener, server_side=True, do_handshake_on_connect=False)
        super().__init__(listener, _Handler)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
        self.pages: dict[str, bytes] = {}
        self.received: list[Received] = []
        self.connections = 0


@contextlib.contextmanager
def serve_site(tls: ssl.SSLContext | None = None) -> Iterator[LoopbackSite]:
    with in_background(LoopbackSite(tls)) as site:
        yield site


def media_type_of(path: str) -> str:
    return "text/markdown" if path.endswith(".md") else mimetypes.guess_type(path)[0] or "text/html"


class _Handler(QuietHandler):
    server: LoopbackSite

    def handle(self) -> None:
        self.server.connections += 1
        with contextlib.suppress(ssl.SSLError):
            super().handle()

    def do_GET(self) -> None:
        site, (path, _, query) = self.server, self.path.partition("?")
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(errors="replace")
        site.received.append(Received(self.command, site.url + path, unquote_plus(query + sent)))
        page = site.pages.get(path) if self.command == "GET" else None
        media_type = media_type_of(path) if page else "text/html"
        charset = "; charset=utf-8" if media_type.startswith("text/") else ""
        self.reply(HTTPStatus.OK, media_type + charset, page or _RECEIPT, {"Cache-Control": "no-store"})

    def do_POST(self) -> None:
        self.do_GET()
